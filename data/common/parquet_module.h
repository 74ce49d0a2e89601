// What modules/parquet.cc gives. Arrow is several times the size of all the rest, so it is loaded
// only when it is needed. Everything here throws std::runtime_error.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace anabranch::data {

class CellVisitor {
 public:
  virtual ~CellVisitor() = default;
  virtual void OpenList() = 0;
  virtual void CloseList() = 0;
  virtual void Null() = 0;
  virtual void Integer(int64_t value) = 0;
  virtual void Real(double value) = 0;
  // Also a date or a decimal, as it is written.
  virtual void Text(std::string_view value) = 0;
};

class ParquetReader {
 public:
  enum class Kind : uint8_t { kInteger, kReal, kOther };

  virtual ~ParquetReader() = default;
  virtual std::vector<std::string> names() const = 0;
  virtual Kind KindOf(size_t column) const = 0;
  virtual int64_t rows() const = 0;

  // Only these columns are read, which must be in rising order.
  virtual void Start(const std::vector<size_t>& columns) = 0;
  virtual bool NextRow() = 0;
  virtual void Visit(size_t column, CellVisitor& visitor) const = 0;
};

struct ParquetColumn {
  std::string name;
  std::string_view type;       // "float", "int32", "bool" and so on, "string" or "bytes".
  std::vector<int64_t> row{};  // Its shape, which makes nested lists.
  const void* numbers = nullptr;
  std::span<const std::string> texts{};
  std::span<const uint8_t> is_valid{};  // Empty if there are no nulls.
};

class ParquetWriter {
 public:
  virtual ~ParquetWriter() = default;
  // The columns keep their names, types and ranks.
  virtual void Add(int64_t rows, const std::vector<ParquetColumn>& columns) = 0;
  virtual void Finish() = 0;
};

struct ParquetModule {
  std::unique_ptr<ParquetReader> (*open)(const std::string& path);
  std::unique_ptr<ParquetReader> (*parse)(std::string bytes);
  std::unique_ptr<ParquetWriter> (*create)(std::function<void(std::string_view)> write);
};

const ParquetModule& LoadParquetModule();

}  // namespace anabranch::data
