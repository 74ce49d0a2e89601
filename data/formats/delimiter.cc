#include <algorithm>
#include <map>

#include "data/formats/layout.h"
#include "data/read/fitting.h"
#include "data/read/numbers.h"

namespace anabranch::data {
namespace {

// Commas come after the others and must do better, as they may be decimal ones.
constexpr std::string_view kMarks = "\t;|,";

class DelimiterChooser {
 public:
  DelimiterChooser(const Sample& sample, const Specs& inputs, const SourceOptions& options)
      : sample_(sample), inputs_(inputs), options_(options) {}

  char Choose() const {
    constexpr size_t kTooLongToTry = 1 << 18;
    if (!sample_.lines.empty() && sample_.lines[0].text.size() > kTooLongToTry &&
        inputs_[0].dtype != TF_STRING)
      return MostFrequent(std::string_view(sample_.lines[0].text).substr(0, kTooLongToTry));
    const char by_header = options_.has_header == false ? '\0' : ByHeader();
    return by_header != '\0' ? by_header : ByRows();
  }

 private:
  static char MostFrequent(std::string_view line) {
    const auto commas = std::ranges::count(line, ',');
    for (const char mark : kMarks) {
      if (2 * std::ranges::count(line, mark) > commas) return mark;
    }
    return ' ';
  }

  // The one under which a record names the most columns.
  char ByHeader() const {
    constexpr size_t kLongestTitle = 10;
    std::tuple<size_t, bool, size_t> best;
    char chosen = '\0';
    for (const char mark : kMarks) {
      const std::vector<Record> records = sample_.Records({mark});
      for (size_t i = 0; i < std::min(kLongestTitle, records.size()); ++i) {
        if (records[i].size() == 1) continue;
        const size_t named = CountNamed(records[i], inputs_, options_);
        const size_t agreeing =
            std::ranges::count(std::span(records).subspan(i + 1), records[i].size(), &Record::size);
        const bool is_likely =
            i == 0 || (agreeing > 0 && 5 * agreeing >= 4 * (records.size() - i - 1));
        if (const std::tuple score(named, is_likely, agreeing); named > 0 && score > best)
          std::tie(best, chosen) = std::pair(score, mark);
      }
    }
    // Under a header of one cell, the rows may hold any of the marks.
    const std::vector<Record> whole = sample_.Records({Delimiter::kNone});
    const bool is_one_column = std::get<0>(best) <= 1 && !std::get<1>(best) && !whole.empty() &&
                               IsOneCell(0) && CountNamed(whole[0], inputs_, options_) > 0;
    return is_one_column ? Delimiter::kNone : chosen;
  }

  bool IsOneCell(size_t index) const {
    return std::ranges::all_of(kMarks, [&](char mark) {
      const std::vector<Record> records = sample_.Records({mark});
      return index < records.size() && records[index].size() == 1;
    });
  }

  // How many records have the most frequent count of cells.
  size_t CountAgreeing(char mark) const {
    std::map<size_t, size_t> frequencies;
    size_t most = 0;
    for (const Record& record : sample_.Records({mark})) {
      if (record.size() > 1) most = std::max(most, ++frequencies[record.size()]);
    }
    return most;
  }

  size_t CountRowsOfNumbers(char mark, size_t least_cells) const {
    return std::ranges::count_if(sample_.Records({mark}), [&](const Record& record) {
      return record.size() >= least_cells && CountNumbers(record) == record.size();
    });
  }

  char ByRows() const {
    const size_t lines = sample_.Records({}).size();
    size_t best = 0;
    char chosen = ',';
    for (const char mark : kMarks) {
      const size_t agreeing = CountAgreeing(mark);
      if (agreeing > best + (mark == ',' ? best / 2 : 0) && (mark == ',' || 3 * agreeing >= lines))
        std::tie(best, chosen) = std::pair(agreeing, mark);
    }
    const TensorSpec& input = inputs_.front();
    const bool takes_one = inputs_.size() == 1 && RowShapeFor(input, 1) && options_.keep.empty() &&
                           (input.name == "label" || !RowShapeFor(input, 2));
    if (takes_one && input.dtype == TF_STRING)
      return IsOneCell(0) && (best < 3 || 5 * best < 4 * lines) ? Delimiter::kNone : chosen;
    if (chosen != ',') return chosen;
    if (!takes_one) return 3 * best < lines && CountRowsOfNumbers(' ', 2) > 0 ? ' ' : ',';
    // Under a title or a header of one cell, and with no other comma, "1,5" is one number.
    const size_t single_numbers = CountRowsOfNumbers(Delimiter::kNone, 1);
    const bool has_other_commas = std::ranges::any_of(sample_.lines, [](const Line& line) {
      return line.text.find(',') != std::string::npos && !NumberReader::Recognizes(line.text);
    });
    return single_numbers > 0 && single_numbers < lines && !has_other_commas ? Delimiter::kNone
                                                                             : ',';
  }

  const Sample& sample_;
  const Specs& inputs_;
  const SourceOptions& options_;
};

}  // namespace

Delimiter ChooseDelimiter(const Sample& sample, const Specs& inputs, const SourceOptions& options) {
  const char mark = DelimiterChooser(sample, inputs, options).Choose();
  const std::vector<Record> records = sample.Records({mark, true});
  const auto first = std::ranges::find_if(records, [](const Record& r) { return r.width() > 1; });
  if (first == records.end()) return {mark};
  const std::string& line = std::ranges::find(sample.lines, first->line(), &Line::number)->text;
  return {mark, line.find(std::string{mark, '"'}) == std::string::npos &&
                    std::ranges::all_of(records, &Record::is_padded)};
}

}  // namespace anabranch::data
