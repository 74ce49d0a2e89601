// Where the results of a run go, a batch at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/common/batch.h"
#include "data/common/notes.h"
#include "data/common/text.h"
#include "data/write/output_file.h"

namespace anabranch::data {

struct Result {
  std::string name;
  Tensor value;
  bool has_rows;  // If not, it is the same for every batch, like a table of class names.
  std::optional<AB_Quantization> quantization{};
};

struct Results {
  int64_t rows;
  std::vector<Result> outputs;
  Sidecar sidecar{};
};

struct Written {
  std::string path;
  std::string contents;  // For people.
};

// An output's shape over all batches. Its rows must keep theirs.
class Growth {
 public:
  void Add(const Result& output);
  bool has_begun() const { return shape_.has_value(); }
  const Shape& shape() const { return *shape_; }

 private:
  std::optional<Shape> shape_;
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void Add(const Results& results) = 0;
  // Files appear only now, so a run that fails leaves the old ones.
  virtual std::vector<Written> Finish() = 0;
};

using SinkPtr = std::unique_ptr<Sink>;

SinkPtr NpySink(const std::string& folder, const Notes& notes);
// An empty path is the standard output.
SinkPtr CsvSink(const std::string& path, const Notes& notes);
SinkPtr JsonLinesSink(const std::string& path, const Notes& notes);
SinkPtr ParquetSink(const std::string& path, const Notes& notes);

// What stands before the outputs in a table: each row's file, and the kept columns. None has an
// output's name.
std::vector<Kept> LeadingColumns(const Results& results, const Notes& notes);
// The shape of what the output gives for one of so many rows.
Shape RowShapeOf(const Result& output, int64_t rows);

// An output's name may hold slashes, but its file must lie in the folder.
std::string FileStem(std::string name);

}  // namespace anabranch::data
