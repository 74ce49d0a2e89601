// Parquet, through its module: a column for each output, of lists if its rows have a shape.
#include <algorithm>
#include <deque>

#include "data/common/encoding.h"
#include "data/common/parquet_module.h"
#include "data/read/numbers.h"
#include "data/write/sink.h"

namespace anabranch::data {
namespace {

class ParquetFile final : public Sink {
 public:
  ParquetFile(const std::string& path, Notes notes)
      : file_(path),
        writer_(LoadParquetModule().create([this](std::string_view bytes) { file_.Write(bytes); })),
        notes_(std::move(notes)) {}

  void Add(const Results& results) override {
    std::deque<Contents> contents;
    std::vector<ParquetColumn> columns;
    for (const Kept& kept : LeadingColumns(results, notes_))
      columns.push_back(ColumnOf(kept, contents.emplace_back()));
    for (const Result& output : results.outputs)
      columns.push_back(ColumnOf(output, results.rows, contents.emplace_back()));
    Guarded([&] { writer_->Add(results.rows, columns); });
    rows_ += results.rows;
  }

  std::vector<Written> Finish() override {
    Guarded([&] { writer_->Finish(); });
    file_.Commit();
    if (file_.path().empty()) return {};
    return {{file_.path(), fmt::format("{} rows", rows_)}};
  }

 private:
  // What a column points to.
  struct Contents {
    std::optional<Tensor> numbers;
    std::vector<std::string> texts;
    std::vector<uint8_t> is_valid;
  };

  void Guarded(const std::function<void()>& work) const try {
    work();
  } catch (const std::runtime_error& error) {
    throw BadInput("cannot write {} as Parquet: {}", file_.path(), error.what());
  }

  // The first batch decides, as a file has one schema.
  std::string_view TypeOfTexts(const std::string& name, const std::vector<std::string>& texts) {
    const bool are_utf8 = std::ranges::all_of(texts, IsUtf8);
    if (rows_ == 0 && !are_utf8) binary_.insert(name);
    if (!are_utf8 && !binary_.contains(name))
      throw BadInput("'{}' began as text, but now has bytes that are no UTF-8. Use --format npy.",
                     name);
    return binary_.contains(name) ? "bytes" : "string";
  }

  ParquetColumn ColumnOf(const Kept& kept, Contents& held) {
    if (kept.dtype != TF_STRING) held.numbers = Tensor::Zeros(kept.dtype, {std::ssize(kept.cells)});
    for (size_t i = 0; const Cell& cell : kept.cells) {
      held.is_valid.push_back(cell.is_literal && cell.text == "null" ? 0 : 1);
      if (kept.dtype == TF_STRING) held.texts.push_back(cell.text);
      if (kept.dtype == TF_INT64) ParseWhole(cell.text, held.numbers->values<int64_t>()[i++]);
      if (kept.dtype == TF_DOUBLE) ParseWhole(cell.text, held.numbers->values<double>()[i++]);
    }
    if (!held.numbers)
      return {kept.name,    TypeOfTexts(kept.name, held.texts), {}, nullptr, held.texts,
              held.is_valid};
    return {kept.name,    AB_DataTypeName(kept.dtype), {}, held.numbers->bytes().data(), {},
            held.is_valid};
  }

  ParquetColumn ColumnOf(const Result& output, int64_t rows, Contents& held) {
    Tensor value = output.value;
    if (!output.has_rows)
      value = GatherRows(Reshaped(value, WithRows(1, value.shape())), std::vector<int64_t>(rows));
    if (value.dtype() == TF_STRING) {
      held.texts = value.strings();
      return {output.name, TypeOfTexts(output.name, held.texts), RowShapeOf(output, rows), nullptr,
              held.texts};
    }
    const bool is_narrow = value.dtype() == TF_HALF || value.dtype() == TF_BFLOAT16;
    held.numbers = is_narrow ? Converted(value, TF_FLOAT) : value;
    return {output.name, AB_DataTypeName(held.numbers->dtype()), RowShapeOf(output, rows),
            held.numbers->bytes().data()};
  }

  OutputFile file_;
  std::unique_ptr<ParquetWriter> writer_;
  Notes notes_;
  std::set<std::string> binary_;
  int64_t rows_ = 0;
};

}  // namespace

SinkPtr ParquetSink(const std::string& path, const Notes& notes) {
  return std::make_unique<ParquetFile>(path, notes);
}

}  // namespace anabranch::data
