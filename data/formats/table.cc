// CSV and TSV: which records are rows, and their cells as values.
#include <algorithm>

#include "data/formats/formats.h"
#include "data/formats/layout.h"
#include "data/read/fitting.h"
#include "data/read/row_source.h"

namespace anabranch::data {
namespace {

class Table final : public RowSource {
 public:
  Table(ByteStream bytes, const Specs& inputs, const SourceOptions& options)
      : RowSource(options, bytes.path() + ", line"), records_(std::move(bytes), options.notes) {
    const std::vector<Record> sample = FindLayout(inputs);
    place_ = std::max<int64_t>(start_.line, 1);
    try {
      UseColumns(inputs, std::move(start_.names), /*are_flat=*/true);
      for (Feed& feed : feeds_)
        feed.row = RowShapeFor(feed.input, std::ssize(feed.columns)).value();
    } catch (const Error& error) {
      throw BadInput("{}: {}{}", place(), error.what(),
                     inputs.size() == 1 && inputs[0].dtype == TF_STRING && names_.size() > 1
                         ? " If each line is one text, add --delimiter none."
                         : "");
    }
    LearnDecimalMark(sample);
    has_texts_ = !kept_.empty() || std::ranges::any_of(feeds_, &Values::takes_text, &Feed::values);
    feeds_numbers_ = !feeds_only_text();
    if (TrimsByGuess()) {
      options_.notes.Say(fmt::format(
          "{}: a space follows every '{}', so spaces around cells are dropped. To keep them, add "
          "--delimiter '{}'.",
          path(), delimiter_.mark, delimiter_.mark));
    }
  }

  double progress() const override { return records_.bytes().progress(); }

 private:
  const std::string& path() const { return records_.bytes().path(); }
  bool TrimsByGuess() const {
    return delimiter_.is_padded && has_texts_ && !told_ && delimiter_.mark != ' ';
  }

  // Returns the first records.
  std::vector<Record> FindLayout(const Specs& inputs) {
    Sample& sample = records_.sample();
    // Excel's way to say it.
    if (!sample.lines.empty() && sample.lines[0].text.size() == 5 &&
        Lowered(sample.lines[0].text).starts_with("sep=") &&
        told_.value_or(Delimiter()).mark != Delimiter::kNone) {
      told_ = told_.value_or(Delimiter{sample.lines[0].text.back()});
      sample.lines.pop_front();
    }
    std::vector<Record> records;
    do {
      delimiter_ = told_ ? *told_ : ChooseDelimiter(sample, inputs, options_);
      records = sample.Records(delimiter_);
      if (const auto wide = std::ranges::find(records, Record::Fault::kTooWide, &Record::fault);
          wide != records.end())
        throw BadLine(path(), wide->line(), "{}", wide->DescribeFault());
      if (std::optional<TableStart> start = FindTableStart(records, inputs, options_, path())) {
        start_ = std::move(*start);
        return records;
      }
    } while (records_.ExtendSample());
    if (sample.lines.empty() || (records.empty() && inputs[0].dtype != TF_STRING))
      throw BadInput("{} has no rows", path());
    if (!records.empty()) {
      throw BadLine(path(), records[0].line(),
                    "no column is named after an input, and there are no rows of numbers here or "
                    "below. The inputs are: {}. Pair them with --column INPUT=COLUMN.",
                    NamesOf(inputs));
    }
    start_.names = {"1"};
    return records;
  }

  void LearnDecimalMark(const std::vector<Record>& sample) {
    numbers_ = NumberReader(delimiter_.mark == ';' || delimiter_.mark == Delimiter::kNone);
    for (const Record& record : sample) {
      for (const Feed& feed : feeds_) {
        if (IsAboveRows(record) || feed.values.takes_text()) continue;
        for (const Feed::Column& column : feed.columns) {
          if (column.index < record.size()) numbers_.Learn(record[column.index]);
        }
      }
    }
  }

  bool IsAboveRows(const Record& record) const {
    return record.line() < start_.line + (start_.has_header ? 1 : 0);
  }

  bool IsBlank() const {
    if (record_.width() > 0) return false;
    if (record_.size() < names_.size()) return true;
    const bool has_spaces = !record_[0].empty() || !record_[record_.size() - 1].empty();
    if (record_.size() == 1) return !record_.has_quotes() && (!has_spaces || feeds_numbers_);
    // It is separators alone, unless texts are wanted and it may have some.
    if (!options_.missing.empty()) return false;
    return feeds_numbers_ || (!record_.has_quotes() && !has_spaces);
  }

  bool EqualsHeader() const {
    return start_.has_header && names_.size() > 1 && record_.size() >= names_.size() &&
           Trimmed(record_[1]) == names_[1] && record_.names() == names_;
  }

  // What to call the record, if it is no row.
  std::string_view WhyNoRow() const {
    if (IsBlank()) return "skipped # blank line(s)";
    if (IsAboveRows(record_)) return "skipped # line(s) above the table";
    if (record_.size() == 1 && record_[0].starts_with("```") &&
        (feeds_numbers_ || names_.size() > 1))
      return "skipped # Markdown fence(s)";
    if (record_.size() == 1 && record_.width() == 0 && !record_.has_quotes())
      options_.notes.Count("took # line(s) of spaces alone as data", [&] { return place(); });
    if (!EqualsHeader()) return "";
    // Files that were joined repeat their header, but texts may be anything.
    const auto is_name = [&](const Feed& feed) {
      return !feed.values.takes_text() && !IsNumber(names_[feed.columns[0].index]);
    };
    if (std::ranges::any_of(feeds_, is_name)) return "skipped # repeated header(s)";
    options_.notes.Count("took # line(s) equal to the header as data", [&] { return place(); });
    return "";
  }

  bool HasArrived() override { return records_.HasArrived(); }

  Step ReadRow() override {
    if (!records_.Next(delimiter_, record_)) return Step::kEnd;
    place_ = record_.line();
    // Such a record has swallowed the rows after it, so there is no going on.
    if (record_.fault() != Record::Fault::kNone)
      throw BadInput("{}: {}", place(), record_.DescribeFault());
    if (start_.has_header && place_ == start_.line) return Step::kNoRow;
    if (const std::string_view why = WhyNoRow(); !why.empty()) {
      options_.notes.Count(why, [&] { return place(); });
      return Step::kNoRow;
    }
    if (!record_.is_padded() && TrimsByGuess()) {
      throw BadInput(
          "{0}: a space followed every '{1}' until here. Add --delimiter '{1}' if spaces belong to "
          "the cells, or --delimiter '{1} ' if not.",
          place(), delimiter_.mark);
    }
    if (record_.width() > names_.size() || record_.size() < names_.size())
      Refuse(BadInput("it has {} cells, but the table has {} columns", record_.width(),
                      names_.size()));
    for (Feed& feed : feeds_) {
      for (const Feed::Column& column : feed.columns) {
        try {
          AddCell(feed, column, record_[column.index]);
        } catch (const Error& error) {
          Refuse({error.code(),
                  fmt::format("in column '{}', {}", names_[column.index], error.what())});
        }
      }
    }
    for (size_t i = 0; i < kept_.size(); ++i)
      sidecar_.kept[i].cells.push_back({std::string(record_[kept_[i]])});
    return Step::kRow;
  }

  RecordStream records_;
  std::optional<Delimiter> told_ = options_.delimiter;
  Delimiter delimiter_;
  TableStart start_;
  Record record_;
  bool has_texts_ = false;
  bool feeds_numbers_ = false;
};

}  // namespace

SourcePtr OpenTable(ByteStream bytes, const Specs& inputs, const SourceOptions& options) {
  return std::make_unique<Table>(std::move(bytes), inputs, options);
}

}  // namespace anabranch::data
