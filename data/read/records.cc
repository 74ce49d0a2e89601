#include "data/read/records.h"

#include <algorithm>
#include <map>

#include "data/read/numbers.h"

namespace anabranch::data {
namespace {

constexpr char kNoDelimiter = '\n';

// Adds a line's cells, from cell `count` on. False if a quoted cell goes on in the next line.
bool SplitCells(std::string_view line, char delimiter, bool is_quoted,
                std::vector<std::string>& cells, size_t& count) {
  if (delimiter == ' ' && !is_quoted) line = Trimmed(line);
  for (size_t at = 0;; ++at) {
    if (!is_quoted) {
      while (at < line.size() && line[at] == ' ') ++at;
      if (count == cells.size()) cells.emplace_back();
      cells[count++].clear();
      is_quoted = at < line.size() && line[at] == '"';
      at += is_quoted ? 1 : 0;
    }
    std::string& cell = cells[count - 1];
    while (is_quoted) {
      const size_t quote = line.find('"', at);
      cell += line.substr(at, quote - at);
      if (quote == std::string_view::npos) return false;
      is_quoted = line.substr(quote, 2) == "\"\"";
      if (is_quoted) cell += '"';
      at = quote + (is_quoted ? 2 : 1);
    }
    const size_t end = line.find(delimiter, at);
    cell += Trimmed(line.substr(at, end - at));
    if (end == std::string_view::npos) return true;
    at = end;
  }
}

// The most frequent count of cells, and how many lines have it.
std::pair<size_t, size_t> UsualWidth(const std::deque<std::string>& lines, char delimiter) {
  std::map<size_t, size_t> frequencies;
  std::vector<std::string> cells;
  size_t count = 0;
  for (bool is_whole = true; const std::string& line : lines) {
    if (is_whole && Trimmed(line).empty()) continue;
    if (is_whole) count = 0;
    is_whole = SplitCells(line, delimiter, !is_whole, cells, count);
    if (is_whole && count > 1) ++frequencies[count];
  }
  std::pair<size_t, size_t> usual;
  for (const auto& entry : frequencies)
    usual = entry.second >= usual.second ? std::pair<size_t, size_t>(entry) : usual;
  return usual;
}

}  // namespace

size_t Record::width() const {
  size_t count = cells.size();
  while (count > 0 && Trimmed(cells[count - 1]).empty()) --count;
  return count;
}

size_t Record::filled() const {
  return std::ranges::count_if(cells,
                               [](const std::string& cell) { return !Trimmed(cell).empty(); });
}

RecordStream::RecordStream(ByteStream bytes, bool expects_one_number) : lines_(std::move(bytes)) {
  constexpr size_t kSampleLines = 200;
  while (ahead_.size() < kSampleLines && lines_.Next(line_)) ahead_.push_back(line_);
  ChooseDelimiter(expects_one_number);
}

void RecordStream::ChooseDelimiter(bool expects_one_number) {
  // Excel's way to say it.
  if (!ahead_.empty() && ahead_[0].size() == 5 && Lowered(ahead_[0]).starts_with("sep=")) {
    delimiter_ = ahead_[0].back();
    return ahead_[0].clear();
  }
  const auto lines = static_cast<size_t>(std::ranges::count_if(
      ahead_, [](const std::string& line) { return !Trimmed(line).empty(); }));
  // Commas come after the others and must do better, as they may be decimal ones.
  size_t best = 0;
  for (const char candidate : {'\t', ';', '|', ','}) {
    const size_t agreeing = UsualWidth(ahead_, candidate).second;
    if (agreeing > best + (candidate == ',' ? best / 2 : 0) &&
        (candidate == ',' || 3 * agreeing >= lines)) {
      best = agreeing;
      delimiter_ = candidate;
    }
  }
  if (delimiter_ != ',') return;

  const auto holds_numbers = [&](char delimiter, size_t least) {
    return std::ranges::count_if(ahead_, [&](const std::string& line) {
      std::vector<std::string> cells;
      size_t count = 0;
      return SplitCells(line, delimiter, false, cells, count) && count >= least &&
             std::ranges::all_of(cells, NumberReader::Recognizes);
    });
  };
  // Under a title or a header of one cell, and with no other comma, "1,5" is one number.
  const auto single_numbers = static_cast<size_t>(holds_numbers(kNoDelimiter, 1));
  const bool has_other_commas = std::ranges::any_of(ahead_, [](const std::string& line) {
    return line.find(',') != std::string::npos && !NumberReader::Recognizes(line);
  });
  if (expects_one_number && single_numbers > 0 && single_numbers < lines && !has_other_commas) {
    delimiter_ = kNoDelimiter;
  } else if (!expects_one_number && 3 * best < lines && holds_numbers(' ', 2) > 0) {
    delimiter_ = ' ';
  }
}

bool RecordStream::NextLine(std::string& line) {
  ++number_;
  if (ahead_.empty()) return lines_.Next(line);
  line = std::move(ahead_.front());
  ahead_.pop_front();
  return true;
}

bool RecordStream::Next(Record& record) {
  constexpr size_t kLongestCell = size_t{1} << 26;
  do {
    if (!NextLine(line_)) return false;
    record.line = number_;
    size_t count = 0;
    for (bool is_quoted = false; !SplitCells(line_, delimiter_, is_quoted, record.cells, count);
         is_quoted = true) {
      record.cells[count - 1] += '\n';
      if (record.cells[count - 1].size() > kLongestCell || !NextLine(line_))
        throw BadLine(bytes().path(), record.line, "a quotation mark is never closed");
    }
    record.cells.resize(count);
    // NumPy writes its header as a comment.
    if (delimiter_ == ' ' && record.cells[0] == "#") record.cells.erase(record.cells.begin());
  } while (record.width() == 0 || (record.width() == 1 && record.cells[0].starts_with("```")));
  return true;
}

}  // namespace anabranch::data
