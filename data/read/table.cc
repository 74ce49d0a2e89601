// CSV and TSV: where the table starts, and which of its columns feed which input.
#include <algorithm>

#include "data/read/fitting.h"
#include "data/read/numbers.h"
#include "data/read/records.h"

namespace anabranch::data {
namespace {

size_t CountNumbers(const Record& record) {
  return std::ranges::count_if(record.cells, NumberReader::Recognizes);
}

// Whether its cells count up from `first`, as pandas names columns that have no names.
bool CountsUp(const Record& record, size_t first) {
  const size_t skipped = record.cells.front().empty() ? 1 : 0;
  for (size_t i = skipped; i < record.width(); ++i) {
    if (record.cells[i] != std::to_string(first + i - skipped)) return false;
  }
  return true;
}

class Table final : public Source {
 public:
  Table(ByteStream bytes, const Specs& inputs, const SourceOptions& options)
      : records_(std::move(bytes), inputs.size() == 1 && inputs[0].dtype != TF_STRING &&
                                       RowShapeFor(inputs[0], 1) &&
                                       (inputs[0].name == "label" || !RowShapeFor(inputs[0], 2))),
        numbers_(records_.delimiter() == ';' || records_.delimiter() == '\n') {
    constexpr size_t kSampleRecords = 100;
    while (ahead_.size() < kSampleRecords && records_.Next(record_)) ahead_.push_back(record_);
    if (ahead_.empty()) throw BadInput("{} has no rows", path());
    try {
      if (options.has_header == false || !FindNamedColumns(inputs))
        FindOnlyInput(inputs, options.has_header);
    } catch (const Error& error) {
      throw BadLine(path(), line_, "{}", error.what());
    }
    for (const Record& record : ahead_) {
      for (const Feed& feed : feeds_) {
        for (const size_t column : feed.columns) {
          if (column < record.cells.size() && !feed.values.takes_text())
            numbers_.Learn(record.cells[column]);
        }
      }
    }
  }

  std::optional<Batch> Next(int64_t most) override {
    int64_t rows = 0;
    while (rows < most && NextRecord()) {
      // Files that were joined repeat their header.
      if (has_header_ &&
          std::ranges::equal(std::span(record_.cells).first(record_.width()), names_))
        continue;
      AddRow();
      ++rows;
    }
    if (rows == 0) return std::nullopt;
    Batch batch;
    for (Feed& feed : feeds_)
      batch.tensors.emplace(feed.input.name, feed.values.Take(WithRows(rows, feed.row)));
    return batch;
  }

  double progress() const override { return records_.bytes().progress(); }
  bool is_unbatched() const override {
    return std::ranges::any_of(feeds_, IsUnbatched, &Feed::input);
  }

 private:
  struct Feed {
    TensorSpec input;
    std::vector<size_t> columns;
    Shape row;
    Values values;
  };

  const std::string& path() const { return records_.bytes().path(); }

  void AddFeed(const TensorSpec& input, const std::vector<size_t>& columns) {
    const std::optional<Shape> row = RowShapeFor(input, std::ssize(columns));
    if (!row)
      throw BadInput("{} columns are named after '{}', which do not make a row of {}",
                     columns.size(), input.name, ToString(input));
    feeds_.push_back({input, columns, *row, Values(input.dtype)});
  }

  void TakeHeader(size_t index) {
    has_header_ = true;
    names_ = ahead_[index].cells;
    names_.resize(ahead_[index].width());
    ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<ptrdiff_t>(index) + 1);
  }

  // The header is the record that names the most inputs, and what stands above it is a title.
  bool FindNamedColumns(const Specs& inputs) {
    size_t header = 0;
    std::vector<std::vector<size_t>> best;
    std::pair<size_t, size_t> best_score;
    for (size_t i = 0; i < ahead_.size() &&
                       (best_score.first < inputs.size() || ahead_[i].filled() > best_score.second);
         ++i) {
      line_ = ahead_[i].line;
      std::vector<std::vector<size_t>> columns = ColumnsNamedLike(inputs, ahead_[i].cells);
      const std::pair<size_t, size_t> score(
          std::ranges::count_if(columns, [](const auto& c) { return !c.empty(); }),
          ahead_[i].filled());
      if (score.first > 0 && score > best_score &&
          (best.empty() || score.second > best_score.second))
        std::tie(header, best, best_score) = std::tuple(i, std::move(columns), score);
      // A text that happens to be an input's name is no header.
      if (ahead_[i].filled() > 1 && 2 * CountNumbers(ahead_[i]) >= ahead_[i].filled()) break;
    }
    if (best.empty() || (inputs.size() == 1 && !RowShapeFor(inputs[0], std::ssize(best[0]))))
      return false;
    line_ = ahead_[header].line;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!best[i].empty()) AddFeed(inputs[i], best[i]);
    }
    TakeHeader(header);
    return true;
  }

  bool IsHeader(size_t index) const {
    const Record& record = ahead_[index];
    if (CountNumbers(record) == 0) return true;
    constexpr size_t kUnlikelyAsData = 8;
    const bool is_continued =
        index + 1 == ahead_.size() || CountsUp(ahead_[index + 1], record.filled());
    return CountsUp(record, 0) &&
           (record.cells.front().empty() || (record.width() >= kUnlikelyAsData && !is_continued));
  }

  void FindOnlyInput(const Specs& inputs, std::optional<bool> has_header) {
    line_ = ahead_.front().line;
    if (inputs.size() != 1)
      throw BadInput("no column is named after an input. The inputs are: {}.", NamesOf(inputs));
    const TensorSpec& input = inputs.front();
    size_t first = 0;
    if (input.dtype != TF_STRING) {
      // The rows start with the first that is mostly numbers, and is no short
      // title.
      const auto is_data = [&](size_t i) {
        const size_t numbers = CountNumbers(ahead_[i]);
        const size_t filled = ahead_[i].filled();
        if (2 * numbers < filled) return false;
        if (i + 1 == ahead_.size() || 2 * filled > ahead_[i + 1].filled()) return true;
        return numbers == filled && CountNumbers(ahead_[i + 1]) > 0;
      };
      while (first < ahead_.size() && !is_data(first)) ++first;
      if (first == ahead_.size())
        throw BadInput("there are no rows of numbers for '{}' here or below", input.name);
      // What stands just above, if it is about as wide, is the header or a row with a slip in it.
      if (first > 0 && (ahead_[first - 1].filled() > 1 || ahead_[first].width() == 1) &&
          2 * ahead_[first - 1].width() > ahead_[first].width())
        --first;
    }
    line_ = ahead_[first].line;
    const bool names_text =
        ahead_[first].width() > 1 || Normalized(ahead_[first].cells[0]) == "text";
    if (has_header.value_or(
            input.dtype == TF_STRING
                ? names_text && !RowShapeFor(input, std::max<int64_t>(2, ahead_[first].width()))
                : IsHeader(first))) {
      TakeHeader(first);
    } else {
      ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<ptrdiff_t>(first));
      // An empty column at the left has no name, and is then left out.
      for (size_t i = 0; i < ahead_.front().width(); ++i)
        names_.push_back(i == 0 && ahead_.front().cells[0].empty() ? "" : std::to_string(i + 1));
    }
    AddFeed(input, AllColumnsFor(input, names_));
  }

  bool NextRecord() {
    if (ahead_.empty()) return records_.Next(record_);
    record_ = std::move(ahead_.front());
    ahead_.pop_front();
    return true;
  }

  void AddRow() {
    if (record_.width() > names_.size() || record_.cells.size() < names_.size())
      throw BadLine(path(), record_.line, "it has {} cells, but the table has {} columns",
                    record_.width(), names_.size());
    for (Feed& feed : feeds_) {
      for (const size_t column : feed.columns) {
        const std::string& cell = record_.cells[column];
        try {
          feed.values.takes_text() ? feed.values.AddText(cell)
                                   : feed.values.AddNumber(numbers_.Read(cell));
        } catch (const Error& error) {
          throw BadLine(path(), record_.line, "in column '{}', {}", names_[column], error.what());
        }
      }
    }
  }

  RecordStream records_;
  NumberReader numbers_;
  std::deque<Record> ahead_;
  Record record_;
  int64_t line_ = 0;  // The one that is being taken for the header.
  bool has_header_ = false;
  std::vector<std::string> names_;
  std::vector<Feed> feeds_;
};

}  // namespace

SourcePtr OpenTable(ByteStream bytes, const Specs& inputs, const SourceOptions& options) {
  return std::make_unique<Table>(std::move(bytes), inputs, options);
}

}  // namespace anabranch::data
