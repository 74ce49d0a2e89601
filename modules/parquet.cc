// data/common/parquet_module.h on Apache Arrow.
#include <arrow/api.h>
#include <arrow/io/api.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/os/export.h"
#include "data/common/parquet_module.h"

namespace anabranch::data {
namespace {

using arrow::Type;

void Check(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T Checked(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

void VisitCell(const arrow::Array& array, int64_t at, CellVisitor& visitor);

template <class Array>
auto ValueAt(const arrow::Array& array, int64_t at) {
  return static_cast<const Array&>(array).GetView(at);
}

template <class Array>
void VisitList(const arrow::Array& array, int64_t at, CellVisitor& visitor) {
  const auto& list = static_cast<const Array&>(array);
  visitor.OpenList();
  for (int64_t i = 0; i < list.value_length(at); ++i)
    VisitCell(*list.values(), list.value_offset(at) + i, visitor);
  visitor.CloseList();
}

void VisitCell(const arrow::Array& array, int64_t at, CellVisitor& visitor) {
  if (array.IsNull(at)) return visitor.Null();
  switch (array.type_id()) {
    case Type::FLOAT:
      return visitor.Real(ValueAt<arrow::FloatArray>(array, at));
    case Type::DOUBLE:
      return visitor.Real(ValueAt<arrow::DoubleArray>(array, at));
    case Type::INT8:
      return visitor.Integer(ValueAt<arrow::Int8Array>(array, at));
    case Type::INT16:
      return visitor.Integer(ValueAt<arrow::Int16Array>(array, at));
    case Type::INT32:
      return visitor.Integer(ValueAt<arrow::Int32Array>(array, at));
    case Type::INT64:
      return visitor.Integer(ValueAt<arrow::Int64Array>(array, at));
    case Type::UINT8:
      return visitor.Integer(ValueAt<arrow::UInt8Array>(array, at));
    case Type::UINT16:
      return visitor.Integer(ValueAt<arrow::UInt16Array>(array, at));
    case Type::UINT32:
      return visitor.Integer(ValueAt<arrow::UInt32Array>(array, at));
    case Type::STRING:
    case Type::BINARY:
      return visitor.Text(ValueAt<arrow::BinaryArray>(array, at));
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return visitor.Text(ValueAt<arrow::LargeBinaryArray>(array, at));
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return visitor.Text(ValueAt<arrow::BinaryViewArray>(array, at));
    case Type::LIST:
      return VisitList<arrow::ListArray>(array, at, visitor);
    case Type::LARGE_LIST:
      return VisitList<arrow::LargeListArray>(array, at, visitor);
    case Type::FIXED_SIZE_LIST:
      return VisitList<arrow::FixedSizeListArray>(array, at, visitor);
    case Type::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
      return VisitCell(*coded.dictionary(), coded.GetValueIndex(at), visitor);
    }
    case Type::EXTENSION:
      return VisitCell(*static_cast<const arrow::ExtensionArray&>(array).storage(), at, visitor);
    default:
      return visitor.Text(Checked(array.GetScalar(at))->ToString());
  }
}

void AddLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) AddLeaves(child, leaves);
}

class Reader final : public ParquetReader {
 public:
  explicit Reader(std::shared_ptr<arrow::io::RandomAccessFile> file) {
    // Pages are read as they are needed, and not a whole row group at once.
    parquet::ReaderProperties pages(arrow::system_memory_pool());
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties rows;
    rows.set_pre_buffer(false);
    rows.set_batch_size(kRowsAtATime);
    parquet::arrow::FileReaderBuilder builder;
    Check(builder.Open(std::move(file), pages));
    Check(builder.memory_pool(arrow::system_memory_pool())->properties(rows)->Build(&file_));
    Check(file_->GetSchema(&schema_));
  }

  std::vector<std::string> names() const override { return schema_->field_names(); }
  int64_t rows() const override { return file_->parquet_reader()->metadata()->num_rows(); }
  Kind KindOf(size_t column) const override {
    const Type::type id = schema_->field(static_cast<int>(column))->type()->id();
    return arrow::is_integer(id) && id != Type::UINT64 ? Kind::kInteger
           : id == Type::FLOAT || id == Type::DOUBLE   ? Kind::kReal
                                                       : Kind::kOther;
  }

  void Start(const std::vector<size_t>& columns) override {
    std::vector<int> leaves;
    for (const size_t column : columns) AddLeaves(file_->manifest().schema_fields[column], leaves);
    std::vector<int> groups(file_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    batches_ = Checked(file_->GetRecordBatchReader(groups, leaves));
    columns_ = columns;
    arrays_.resize(schema_->num_fields());
  }

  bool NextRow() override {
    for (++row_; row_ >= batch_rows_; row_ = 0) {
      const std::shared_ptr<arrow::RecordBatch> batch = Checked(batches_->Next());
      if (!batch) return false;
      batch_rows_ = batch->num_rows();
      for (int i = 0; const size_t column : columns_) arrays_[column] = batch->column(i++);
    }
    return true;
  }

  void Visit(size_t column, CellVisitor& visitor) const override {
    VisitCell(*arrays_[column], row_, visitor);
  }

 private:
  static constexpr int64_t kRowsAtATime = 256;

  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::vector<size_t> columns_;
  arrow::ArrayVector arrays_;  // By column.
  int64_t batch_rows_ = 0;
  int64_t row_ = 0;
};

class CallbackStream final : public arrow::io::OutputStream {
 public:
  explicit CallbackStream(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override try {
    if (!is_closed_) write_({static_cast<const char*>(data), static_cast<size_t>(size)});
    written_ += size;
    return arrow::Status::OK();
  } catch (const std::exception& error) {
    return arrow::Status::IOError(error.what());
  }
  arrow::Status Close() override {
    is_closed_ = true;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return written_; }
  bool closed() const override { return is_closed_; }

 private:
  std::function<void(std::string_view)> write_;
  int64_t written_ = 0;
  bool is_closed_ = false;
};

std::shared_ptr<arrow::Array> ElementsOf(const ParquetColumn& column, int64_t count) {
  const uint8_t* is_valid = column.is_valid.empty() ? nullptr : column.is_valid.data();
  if (column.type == "string" || column.type == "bytes") {
    arrow::BinaryBuilder builder;
    for (int64_t i = 0; i < count; ++i)
      Check(is_valid == nullptr || is_valid[i] != 0 ? builder.Append(column.texts[i])
                                                    : builder.AppendNull());
    return Checked(
        Checked(builder.Finish())->View(column.type == "string" ? arrow::utf8() : arrow::binary()));
  }
  if (column.type == "bool") {
    arrow::BooleanBuilder builder;
    Check(builder.AppendValues(static_cast<const uint8_t*>(column.numbers), count));
    return Checked(builder.Finish());
  }
  const auto type = std::ranges::find(arrow::NumericTypes(), column.type, &arrow::DataType::name);
  if (type == arrow::NumericTypes().end())
    throw std::runtime_error("Parquet cannot hold " + std::string(column.type));
  arrow::TypedBufferBuilder<bool> validity;
  if (is_valid != nullptr) Check(validity.Append(is_valid, count));
  const auto values = std::make_shared<arrow::Buffer>(static_cast<const uint8_t*>(column.numbers),
                                                      count * (*type)->byte_width());
  return arrow::MakeArray(arrow::ArrayData::Make(
      *type, count, {is_valid == nullptr ? nullptr : Checked(validity.Finish()), values}));
}

// `row` is what is left of the column's shape, inside `count` lists.
std::shared_ptr<arrow::Array> ListsOf(const ParquetColumn& column, std::span<const int64_t> row,
                                      int64_t count) {
  if (row.empty()) return ElementsOf(column, count);
  if (count * row[0] > INT32_MAX)
    throw std::runtime_error("a batch is too large. Lower --batch-size.");
  arrow::Int32Builder offsets;
  for (int64_t i = 0; i <= count; ++i) Check(offsets.Append(static_cast<int32_t>(i * row[0])));
  return Checked(arrow::ListArray::FromArrays(*Checked(offsets.Finish()),
                                              *ListsOf(column, row.subspan(1), count * row[0])));
}

class Writer final : public ParquetWriter {
 public:
  explicit Writer(std::function<void(std::string_view)> write)
      : stream_(std::make_shared<CallbackStream>(std::move(write))) {}
  // A run that failed must not leave what looks like a whole file.
  ~Writer() override { std::ignore = stream_->Close(); }

  void Add(int64_t rows, const std::vector<ParquetColumn>& columns) override {
    arrow::ArrayVector arrays;
    arrow::FieldVector fields;
    for (const ParquetColumn& column : columns) {
      arrays.push_back(ListsOf(column, column.row, rows));
      fields.push_back(arrow::field(column.name, arrays.back()->type()));
    }
    const auto batch = arrow::RecordBatch::Make(arrow::schema(fields), rows, arrays);
    if (!file_) {
      file_ = Checked(parquet::arrow::FileWriter::Open(
          *batch->schema(), arrow::system_memory_pool(), stream_,
          parquet::WriterProperties::Builder().compression(parquet::Compression::SNAPPY)->build()));
    }
    if (!batch->schema()->Equals(*file_->schema()))
      throw std::runtime_error("the columns' types change from one batch to the next");
    if (buffered_ > kRowGroupBytes) {
      Check(file_->NewBufferedRowGroup());
      buffered_ = 0;
    }
    Check(file_->WriteRecordBatch(*batch));
    buffered_ += arrow::util::TotalBufferSize(*batch);
  }

  void Finish() override {
    if (file_) Check(file_->Close());
  }

 private:
  static constexpr int64_t kRowGroupBytes = int64_t{64} << 20;

  std::shared_ptr<CallbackStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
  int64_t buffered_ = 0;
};

}  // namespace

extern "C" AB_EXPORT const ParquetModule anabranch_parquet_1 = {
    [](const std::string& path) -> std::unique_ptr<ParquetReader> {
      return std::make_unique<Reader>(Checked(arrow::io::ReadableFile::Open(path)));
    },
    [](std::string bytes) -> std::unique_ptr<ParquetReader> {
      return std::make_unique<Reader>(
          std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes))));
    },
    [](std::function<void(std::string_view)> write) -> std::unique_ptr<ParquetWriter> {
      return std::make_unique<Writer>(std::move(write));
    }};

}  // namespace anabranch::data
