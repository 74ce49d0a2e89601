#include <algorithm>

#include "data/formats/layout.h"
#include "data/read/columns.h"
#include "data/read/fitting.h"
#include "data/read/numbers.h"

namespace anabranch::data {
namespace {

// Whether its cells count up from `first`, as pandas names columns that have no names.
bool CountsUp(const Record& record, size_t first) {
  const size_t skipped = record.width() > 1 && !IsNumber(record[0]) ? 1 : 0;
  for (size_t i = skipped; i < record.width(); ++i) {
    if (record[i] != std::to_string(first + i - skipped)) return false;
  }
  return true;
}

bool HasFractions(const Record& record) {
  return std::ranges::any_of(record.names(), [](const std::string& cell) {
    return cell.find_first_of(".,") != std::string::npos;
  });
}

size_t CountWords(std::string_view text) { return 1 + std::ranges::count(Trimmed(text), ' '); }

// Whether the first of a column of texts is rather its name.
bool LooksLikeName(std::span<const Record> records) {
  constexpr std::string_view kUsual[] = {
      "0",        "abstract",  "answer",  "body",  "caption",  "category",    "city",
      "comment",  "content",   "country", "data",  "document", "description", "email",
      "feedback", "headline",  "input",   "label", "line",     "message",     "name",
      "phrase",   "post",      "prompt",  "query", "question", "review",      "sentence",
      "string",   "subject",   "summary", "text",  "title",    "token",       "tweet",
      "url",      "utterance", "value",   "word"};
  const std::string first(Trimmed(records[0][0]));
  std::string words = Lowered(first);
  std::ranges::replace(words, '_', ' ');
  if (words.size() > 40 || CountWords(words) > 2 ||
      words.find_first_of(",.!?") != std::string::npos)
    return false;
  const std::string last = words.substr(words.rfind(' ') + 1);
  if (std::ranges::any_of(kUsual, [&](std::string_view usual) {
        return last == usual || last == std::string(usual) + "s";
      }))
    return true;
  const auto differs = [&](const Record& row) {
    const auto starts = [](std::string_view text, char from) {
      return !text.empty() && text[0] >= from && text[0] < from + 26;
    };
    return CountWords(first) == 1 &&
           (CountWords(row[0]) > 2 || (starts(first, 'a') && starts(Trimmed(row[0]), 'A')));
  };
  return 4 * std::ranges::count_if(records.subspan(1), differs) > 3 * (std::ssize(records) - 1);
}

class StartFinder {
 public:
  StartFinder(const std::vector<Record>& records, const Specs& inputs, const SourceOptions& options,
              const std::string& path)
      : records_(records),
        inputs_(inputs),
        options_(options),
        path_(path),
        are_all_texts_(std::ranges::count(inputs, TF_STRING, &TensorSpec::dtype) ==
                       std::ssize(inputs)) {}

  std::optional<TableStart> Find() const {
    if (records_.empty()) return std::nullopt;
    if (const std::optional<size_t> named =
            options_.has_header == false ? std::nullopt : FindNamed())
      return HeaderAt(*named);
    if (are_all_texts_) return StartOfTexts();
    if (inputs_.size() == 1) return StartOfNumbers();
    // Unless the header is yet to come, its names are wrong, and choosing columns will say so.
    if (std::ranges::all_of(records_, [](const Record& r) { return r.filled() == 1; }))
      return std::nullopt;
    const size_t widest =
        std::ranges::max_element(records_, {}, &Record::filled) - records_.begin();
    return options_.has_header == false ? RowsFrom(0) : HeaderAt(widest);
  }

 private:
  TableStart HeaderAt(size_t index) const {
    return {records_[index].line(), true, records_[index].names()};
  }

  TableStart RowsFrom(size_t index) const {
    const Record& first = records_[index];
    TableStart start{first.line()};
    size_t width = 0;
    bool has_left_margin = true;
    for (const Record& record : std::span(records_).subspan(index)) {
      if (record.size() == first.size()) width = std::max(width, record.width());
      has_left_margin = has_left_margin && record[0].empty();
    }
    for (size_t i = 0; i < width; ++i) start.names.push_back(std::to_string(i + 1));
    // An empty column at the left has no name, and is then left out.
    if (has_left_margin && options_.missing.empty()) start.names[0].clear();
    return start;
  }

  Error Doubt(size_t index, std::string_view why) const {
    return BadLine(path_, records_[index].line(),
                   "{}. If it is the header, add --header yes. If it is a row, add --header no.",
                   why);
  }

  void Tell(size_t index, bool is_header) const {
    options_.notes.Say(fmt::format("{} is taken for {}. If it is not, add --header {}.",
                                   PlaceOfLine(path_, records_[index].line()),
                                   is_header ? "the header" : "a row", is_header ? "no" : "yes"));
  }

  // The record that names the most columns, and of those the widest.
  std::optional<size_t> FindNamed() const {
    std::optional<size_t> header;
    std::pair<size_t, size_t> best;
    size_t widest_above = 0;
    for (size_t i = 0; i < records_.size(); ++i) {
      const size_t filled = records_[i].filled();
      const size_t width = records_[i].width();
      // Among texts, one that is an input's name makes no header of a row like those above it.
      if (filled > best.second && (!are_all_texts_ || width > widest_above || width == 1)) {
        const std::pair score(CountNamed(records_[i], inputs_, options_), filled);
        if (score.first > 0 && score > best) std::tie(header, best) = std::pair(i, score);
      }
      widest_above = std::max(widest_above, width);
      if (filled > 1 && 2 * CountNumbers(records_[i]) >= filled) break;
    }
    if (header > 0 && best.second == 1 && are_all_texts_ && !options_.has_header) {
      constexpr size_t kLongestTitle = 3;
      const bool stands_apart = records_[*header].line() > records_[*header - 1].line() + 1;
      if (!stands_apart || *header > kLongestTitle)
        throw Doubt(*header, "it names the input, but there are lines above it");
    }
    // Columns that are kept by their numbers are no sign of a header.
    if (header && 2 * CountNumbers(records_[*header]) > best.second &&
        !CountsUp(records_[*header], 0))
      return std::nullopt;
    return header;
  }

  TableStart StartOfTexts() const {
    const Record& first = records_[0];
    if (options_.has_header == true) return HeaderAt(0);
    if (!options_.has_header) {
      const size_t width = first.width();
      if (width > 1 &&
          (inputs_.size() > 1 || !RowShapeFor(inputs_[0], static_cast<int64_t>(width))))
        return HeaderAt(0);
      const bool is_text = width == 1 && Normalized(first[0]) == "text";
      if (!is_text && LooksLikeName(records_))
        throw Doubt(0, Quoted(first[0]) + " looks like a column's name, but is no input's");
      Tell(0, is_text);
      if (is_text) return HeaderAt(0);
    }
    TableStart start = RowsFrom(0);
    start.line = 0;  // Blank texts above it are rows too.
    return start;
  }

  // The rows start with the first that is mostly numbers, and is no short title.
  bool IsData(size_t i) const {
    const size_t numbers = CountNumbers(records_[i]);
    const size_t filled = records_[i].filled();
    if (2 * numbers < filled) return false;
    if (i + 1 == records_.size() || 2 * filled > records_[i + 1].filled()) return true;
    return numbers == filled && CountNumbers(records_[i + 1]) > 0;
  }

  bool IsHeaderOfNumbers(size_t index) const {
    const Record& record = records_[index];
    if (CountNumbers(record) == 0) return true;
    if (!CountsUp(record, 0)) return false;
    if (!IsNumber(record[0])) return true;
    if (index + 1 == records_.size() || CountsUp(records_[index + 1], record.filled()))
      return false;
    constexpr size_t kUnlikelyAsData = 8;
    const bool is_wide = record.width() >= kUnlikelyAsData;
    const bool stands_out = HasFractions(records_[index + 1]);
    if (!is_wide && stands_out && record.width() > 2)
      throw Doubt(index, "it counts up from 0, as pandas names columns");
    if (is_wide || stands_out || record.width() > 1) Tell(index, is_wide);
    return is_wide;
  }

  std::optional<TableStart> StartOfNumbers() const {
    size_t first = 0;
    while (first < records_.size() && !IsData(first)) ++first;
    if (first == records_.size()) return std::nullopt;
    // What stands just above, if it is about as wide, is the header or a row with a slip in it.
    if (first > 0 && (records_[first - 1].filled() > 1 || records_[first].width() == 1) &&
        2 * records_[first - 1].width() > records_[first].width() &&
        !records_[first - 1][0].starts_with("```"))
      --first;
    const bool has_header = options_.has_header ? *options_.has_header : IsHeaderOfNumbers(first);
    if (has_header) return HeaderAt(first);
    TableStart start = RowsFrom(first);
    if (first == 0) start.line = 0;  // Rows of missing values may come before it.
    return start;
  }

  const std::vector<Record>& records_;
  const Specs& inputs_;
  const SourceOptions& options_;
  const std::string& path_;
  bool are_all_texts_;
};

}  // namespace

size_t CountNumbers(const Record& record) {
  size_t count = 0;
  for (size_t i = 0; i < record.size(); ++i) {
    const std::string_view cell = Trimmed(record[i]);
    count += !cell.empty() && (IsMissing(cell) || NumberReader::Recognizes(cell)) ? 1 : 0;
  }
  return count;
}

size_t CountNamed(const Record& record, const Specs& inputs, const SourceOptions& options) try {
  if (record.fault() != Record::Fault::kNone) return 0;
  const std::vector<std::string> names = record.names();
  const std::vector<Columns> named = NamedColumns(inputs, names, options);
  // A pattern such as * matches any record.
  const auto is_telling = [&](const std::string& pattern) {
    return !Normalized(pattern).empty() && !IsNumber(pattern) &&
           !ColumnsMatching(pattern, names).empty();
  };
  size_t count = std::ranges::count_if(options.keep, is_telling);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto chosen = options.columns.find(inputs[i].name);
    if (chosen != options.columns.end()) {
      count += std::ranges::any_of(chosen->second, is_telling) ? 1 : 0;
    } else if (!named[i].empty()) {
      count += inputs.size() > 1 || RowShapeFor(inputs[i], std::ssize(named[i])) ? 1 : 0;
    }
  }
  return count;
} catch (const Error&) {
  return 1;  // It has a name twice, and choosing columns will say so.
}

std::optional<TableStart> FindTableStart(const std::vector<Record>& records, const Specs& inputs,
                                         const SourceOptions& options, const std::string& path) {
  return StartFinder(records, inputs, options, path).Find();
}

}  // namespace anabranch::data
