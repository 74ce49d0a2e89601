#include "data/formats/records.h"

#include <algorithm>

#include "data/read/columns.h"

namespace anabranch::data {
namespace {

constexpr size_t kNowhere = std::string::npos;

}  // namespace

bool Record::Read(Delimiter delimiter, const std::function<bool(Line&)>& next) {
  if (!next(line_)) return false;
  cells_.clear();
  has_quotes_ = false;
  is_padded_ = true;
  fault_ = Fault::kNone;
  std::string& text = line_.text;
  const bool runs_of_spaces = delimiter.mark == ' ';
  if (runs_of_spaces) text = std::string(Trimmed(text));
  for (size_t at = 0; fault_ == Fault::kNone; ++at) {
    size_t first = at;
    while (text[first] == ' ') ++first;
    if (runs_of_spaces) at = first;
    at = text[first] == '"' ? AddQuotedCell(at, first, delimiter, next)
                            : AddPlainCell(at, at, delimiter);
    if (at == text.size()) break;
    is_padded_ =
        is_padded_ && (at + 1 == text.size() || text[at + 1] == ' ' || text[at + 1] == '"');
    if (cells_.size() == kMostColumns) fault_ = Fault::kTooWide;
  }
  // NumPy writes its header as a comment.
  if (runs_of_spaces && size() > 1 && (*this)[0] == "#") cells_.erase(cells_.begin());
  return true;
}

size_t Record::AddPlainCell(size_t begin, size_t search_from, Delimiter delimiter) {
  const std::string_view text = line_.text;
  const size_t end =
      std::find(text.begin() + search_from, text.end(), delimiter.mark) - text.begin();
  std::string_view cell = text.substr(begin, end - begin);
  if (delimiter.is_padded) cell = Trimmed(cell);
  cells_.emplace_back(cell.data() - text.data(), cell.size());
  return end;
}

size_t Record::AddQuotedCell(size_t begin, size_t quote, Delimiter delimiter,
                             const std::function<bool(Line&)>& next) {
  std::string& text = line_.text;
  bool has_breaks = false;
  size_t close = quote + 1;
  for (Line more; (close = text.find('"', close)) == kNowhere || text[close + 1] == '"';) {
    if (close != kNowhere) {
      close += 2;
      continue;
    }
    if (quote != begin && !delimiter.is_padded) return AddPlainCell(begin, begin, delimiter);
    if (text.size() > kLongestRow || !next(more)) {
      fault_ = Fault::kOpenQuote;
      return AddPlainCell(begin, text.size(), delimiter);
    }
    close = text.size();
    text.append(std::exchange(line_.ending, more.ending)).append(more.text);
    has_breaks = true;
  }
  size_t end = close + 1;
  while (delimiter.mark != ' ' && text[end] == ' ') ++end;
  if (end < text.size() && text[end] != delimiter.mark) {
    // The cell merely starts with a quotation, unless that has swallowed other rows.
    if (has_breaks) fault_ = Fault::kStrayQuote;
    return AddPlainCell(begin, close, delimiter);
  }
  size_t size = 0;
  for (size_t from = quote + 1; from < close; from += text[from] == '"' ? 2 : 1)
    text[quote + size++] = text[from];
  cells_.emplace_back(quote, size);
  has_quotes_ = true;
  return end;
}

size_t Record::width() const {
  size_t count = size();
  while (count > 0 && Trimmed((*this)[count - 1]).empty()) --count;
  return count;
}

size_t Record::filled() const {
  size_t count = 0;
  for (size_t i = 0; i < size(); ++i) count += Trimmed((*this)[i]).empty() ? 0 : 1;
  return count;
}

std::vector<std::string> Record::names() const {
  std::vector<std::string> all(width());
  for (size_t i = 0; i < all.size(); ++i) all[i] = Trimmed((*this)[i]);
  return all;
}

std::string Record::DescribeFault() const {
  if (fault_ == Fault::kTooWide)
    return fmt::format("a table may have at most {} columns. Save wider ones as .npy.",
                       kMostColumns);
  return "a quotation mark is never closed. Put a cell that has one in quotes, and double it "
         "there.";
}

std::vector<Record> Sample::Records(Delimiter delimiter) const {
  size_t taken = 0;
  const auto next = [&](Line& line) {
    if (taken < lines.size()) line = lines[taken];
    return taken++ < lines.size();
  };
  std::vector<Record> records;
  for (Record record; record.Read(delimiter, next);) {
    if (record.width() > 0 && (is_all || record.fault() != Record::Fault::kOpenQuote))
      records.push_back(record);
  }
  return records;
}

RecordStream::RecordStream(ByteStream bytes, const Notes& notes) : lines_(std::move(bytes), notes) {
  constexpr size_t kUsualLines = 200;
  constexpr size_t kUsualBytes = 1 << 18;
  while (AddToSample() && sample_.lines.size() < kUsualLines &&
         (sample_.bytes < kUsualBytes || sample_.lines.size() < 3) && lines_.HasArrived())
    continue;
}

bool RecordStream::AddToSample() {
  constexpr size_t kMostLines = 1 << 16;
  if (sample_.is_all || sample_.bytes > kLongestRow / 4 || sample_.lines.size() >= kMostLines)
    return false;
  Line line;
  sample_.is_all = !lines_.Next(line);
  sample_.bytes += line.text.size();
  if (!sample_.is_all) sample_.lines.push_back(std::move(line));
  return true;
}

bool RecordStream::ExtendSample() {
  // It doubles, as each try reads all of it again.
  const size_t wanted = 2 * sample_.lines.size();
  if (!AddToSample()) return false;
  while (sample_.lines.size() < wanted && lines_.HasArrived() && AddToSample()) continue;
  return true;
}

bool RecordStream::Next(Delimiter delimiter, Record& record) {
  return record.Read(delimiter, [this](Line& line) {
    if (sample_.lines.empty()) return lines_.Next(line);
    line = std::move(sample_.lines.front());
    sample_.lines.pop_front();
    return true;
  });
}

}  // namespace anabranch::data
