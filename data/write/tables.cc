// CSV and JSON Lines: a line for each row.

#include <charconv>
#include <cmath>

#include "base/os/program.h"
#include "data/common/encoding.h"
#include "data/common/json.h"
#include "data/read/numbers.h"
#include "data/write/sink.h"

namespace anabranch::data {
namespace {

// An output's elements as text. Floats get the fewest digits that read back as the same value.
class Elements {
 public:
  Elements(const Result& output, int64_t rows)
      : name(output.name),
        row(RowShapeOf(output, rows)),
        has_rows_(output.has_rows),
        value_(Plain(output)) {
    row_size = has_rows_ ? value_.size() / std::max<int64_t>(rows, 1) : value_.size();
    if (is_text()) texts_ = value_.strings();
    if (!is_text()) data_ = value_.bytes().data();
  }

  bool is_text() const { return dtype_ == TF_STRING; }
  int64_t FirstOf(int64_t index) const { return has_rows_ ? index * row_size : 0; }
  const std::string& text(int64_t at) const { return texts_[at]; }

  void AppendNumber(int64_t at, std::string& out) const {
    const auto append = [&]<class T>(T /*type*/) {
      char digits[32];
      const T value = reinterpret_cast<const T*>(data_)[at];
      out += std::isnan(value)
                 ? "nan"
                 : std::string_view(digits, std::to_chars(digits, std::end(digits), value).ptr);
    };
    switch (dtype_) {
      case TF_FLOAT:
        return append(float{});
      case TF_DOUBLE:
        return append(double{});
      case TF_INT64:
        return append(int64_t{});
      case TF_UINT64:
        return append(uint64_t{});
      default:
        out += data_[at] == std::byte{0} ? "false" : "true";
    }
  }

  std::string name;
  Shape row;
  int64_t row_size = 0;

 private:
  static Tensor Plain(const Result& output) {
    const TF_DataType dtype = output.value.dtype();
    const std::string_view kind = AB_DataTypeName(dtype);
    if (dtype == TF_DOUBLE || dtype == TF_UINT64 || dtype == TF_BOOL || dtype == TF_STRING)
      return output.value;
    if (!IsFloating(dtype) && !IsInteger(dtype))
      throw BadInput("'{}' is {}, which a table cannot hold. Use --format npy.", output.name, kind);
    return Converted(output.value, IsFloating(dtype) ? TF_FLOAT : TF_INT64);
  }

  bool has_rows_;
  Tensor value_;
  TF_DataType dtype_ = value_.dtype();
  const std::byte* data_ = nullptr;
  std::vector<std::string> texts_;
};

class Lines : public Sink {
 public:
  Lines(const std::string& path, Notes notes) : file_(path), notes_(std::move(notes)) {}

  void Add(const Results& results) final {
    std::vector<Elements> columns;
    for (const Result& output : results.outputs) columns.emplace_back(output, results.rows);
    text_.clear();
    Compose(LeadingColumns(results, notes_), columns, results.rows);
    file_.Write(text_);
    file_.Flush();  // Another program may be waiting for these rows.
    rows_ += results.rows;
  }

  std::vector<Written> Finish() final {
    file_.Commit();
    if (file_.path().empty()) return {};
    return {{file_.path(), fmt::format("{} rows", rows_)}};
  }

 protected:
  virtual void Compose(const std::vector<Kept>& kept, const std::vector<Elements>& columns,
                       int64_t rows) = 0;

  OutputFile file_;
  Notes notes_;
  std::string text_;

 private:
  int64_t rows_ = 0;
};

class Csv final : public Lines {
 public:
  using Lines::Lines;

 private:
  // A spreadsheet would run what starts like a formula, unless an apostrophe comes first.
  void AppendText(std::string cell) {
    const std::string_view start = Trimmed(cell).substr(0, 1);
    if ((start.find_first_of("=+-@") == 0 && !IsNumber(cell)) || cell.find_first_of("\t\r") == 0) {
      notes_.Count(
          "put an apostrophe before # cell(s) that a spreadsheet would run as a formula. --format "
          "jsonl leaves them as they are",
          [&] { return Quoted(cell); });
      cell.insert(0, "'");
    }
    if (is_terminal_) cell = Printable(cell);
    if (cell.find_first_of(",;\"\t\r\n") == std::string::npos && Trimmed(cell) == cell &&
        !cell.empty()) {
      text_ += cell;
      return;
    }
    text_ += '"';
    for (const char c : cell) text_.append(c == '"' ? 2 : 1, c);
    text_ += '"';
  }

  // Ends each cell with a comma, and then makes the last of those the line's end.
  void AppendLine(const std::vector<Kept>& kept, const auto& append_kept,
                  const std::vector<Elements>& columns, const auto& append_cell) {
    const size_t start = text_.size();
    for (const Kept& column : kept) {
      append_kept(column);
      text_ += ',';
    }
    for (const Elements& column : columns) {
      for (int64_t i = 0; i < column.row_size; ++i) {
        append_cell(column, i);
        text_ += ',';
      }
    }
    if (text_.size() > start) text_.back() = '\n';
  }

  void Compose(const std::vector<Kept>& kept, const std::vector<Elements>& columns,
               int64_t rows) override {
    if (!std::exchange(has_header_, true)) {
      for (const Elements& column : columns) sizes_.push_back(column.row_size);
      const auto append_name = [&](const Kept& column) { AppendText(column.name); };
      AppendLine(kept, append_name, columns, [&](const Elements& column, int64_t i) {
        AppendText(column.row_size == 1 ? column.name : fmt::format("{}_{}", column.name, i));
      });
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].row_size != sizes_[i])
        throw BadInput("the rows of '{}' differ in size: {} after {}. Use --format jsonl.",
                       columns[i].name, columns[i].row_size, sizes_[i]);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const auto append_kept = [&](const Kept& column) {
        const Cell& cell = column.cells[row];
        AppendText(cell.is_literal && cell.text == "null" ? "" : cell.text);
      };
      AppendLine(kept, append_kept, columns, [&](const Elements& column, int64_t i) {
        column.is_text() ? AppendText(column.text(column.FirstOf(row) + i))
                         : column.AppendNumber(column.FirstOf(row) + i, text_);
      });
    }
  }

  const bool is_terminal_ = file_.path().empty() && os::IsTerminal(stdout);
  bool has_header_ = false;
  std::vector<int64_t> sizes_;
};

class JsonRows final : public Lines {
 public:
  using Lines::Lines;

 private:
  void AppendString(const std::string& text) {
    if (!IsUtf8(text))
      notes_.Count(
          "wrote U+FFFD for bytes that are no UTF-8, in # text(s). --format npy keeps them");
    text_ += Dump(text);
    text_.pop_back();
  }

  void AppendValue(const Elements& column, std::span<const int64_t> shape, int64_t& at) {
    if (!shape.empty()) {
      text_ += '[';
      for (int64_t i = 0; i < shape[0]; ++i) {
        if (i > 0) text_ += ',';
        AppendValue(column, shape.subspan(1), at);
      }
      text_ += ']';
    } else if (column.is_text()) {
      AppendString(column.text(at++));
    } else {
      const size_t start = text_.size();
      column.AppendNumber(at++, text_);
      // JSON has no number for these.
      if (text_.ends_with("nan") || text_.ends_with("inf")) {
        text_.replace(start, std::string::npos, "null");
        notes_.Count("wrote null for # number(s) being NaN or infinite");
      }
    }
  }

  void Compose(const std::vector<Kept>& kept, const std::vector<Elements>& columns,
               int64_t rows) override {
    for (int64_t row = 0; row < rows; ++row) {
      text_ += '{';
      for (const Kept& column : kept) {
        AppendString(column.name);
        text_ += ':';
        const Cell& cell = column.cells[row];
        cell.is_literal ? void(text_ += cell.text) : AppendString(cell.text);
        text_ += ',';
      }
      for (const Elements& column : columns) {
        if (&column != columns.data()) text_ += ',';
        AppendString(column.name);
        text_ += ':';
        int64_t at = column.FirstOf(row);
        AppendValue(column, column.row, at);
      }
      text_ += "}\n";
    }
  }
};

}  // namespace

SinkPtr CsvSink(const std::string& path, const Notes& notes) {
  return std::make_unique<Csv>(path, notes);
}

SinkPtr JsonLinesSink(const std::string& path, const Notes& notes) {
  return std::make_unique<JsonRows>(path, notes);
}

}  // namespace anabranch::data
