#include "data/formats/json_text.h"

#include <algorithm>

#include "data/common/json.h"

namespace anabranch::data {
namespace {

constexpr int kDeepest = 256;

bool IsSpace(int c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
bool EndsWord(int c) {
  return c <= ' ' || c == ',' || c == ']' || c == '}' || c == '[' || c == '{' || c == '"' ||
         c == ':' || c == '/';
}

}  // namespace

JsonStream::JsonStream(ByteStream bytes, size_t list_depth, const Notes& notes)
    : bytes_(std::move(bytes)), list_depth_(list_depth), notes_(notes) {
  bytes_.StartText(notes);
  text_ = bytes_.buffered();
}

int JsonStream::Wait(size_t offset) {
  if (offset > kLongestRow) throw RowTooLong(bytes_.path(), line_);
  bytes_.Peek(offset + 1);
  text_ = bytes_.buffered();
  return offset < text_.size() ? static_cast<uint8_t>(text_[offset]) : kEnd;
}

void JsonStream::Pass(size_t count) {
  line_ += std::ranges::count(text_.substr(0, count), '\n');
  bytes_.Skip(count);
  text_.remove_prefix(count);
}

size_t JsonStream::EndOfLine(size_t offset) {
  while (At(offset) != kEnd && At(offset) != '\n' && At(offset) != '\r') ++offset;
  return offset;
}

// A string that is not closed ends with its line.
size_t JsonStream::EndOfString(size_t offset) {
  for (int c = 0; (c = At(++offset)) != kEnd && c != '\n';) {
    if (c == '"') return offset + 1;
    if (c == '\\' && At(offset + 1) > ' ') ++offset;
  }
  return offset;
}

size_t JsonStream::EndOfValue() {
  const int opener = At(0);
  if (opener == '"') return EndOfString(0);
  size_t end = 1;
  if (opener != '[' && opener != '{') {
    while (!EndsWord(At(end))) ++end;
    // What is no value at all is one bad row, and not one for each word.
    return opener == '-' || (opener >= '0' && opener <= '9') || is_in_list_ ? end : EndOfLine(0);
  }
  for (int depth = 1, last = opener; depth > 0;) {
    const int c = At(end);
    if (c == kEnd) break;
    // A line that was cut short must not take the next rows with it.
    if (c == '\n' && !is_in_list_ && At(end + 1) == opener &&
        (opener == '{' || was_one_line_ || (last != ',' && last != '[')))
      break;
    end = c == '"' ? EndOfString(end) : c == '/' && At(end + 1) == '/' ? EndOfLine(end) : end + 1;
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (depth > kDeepest)
      throw BadLine(bytes_.path(), line_, "it is nested more than {} deep", kDeepest);
    if (!IsSpace(c)) last = c;
  }
  return end;
}

bool JsonStream::StartsList() {
  size_t depth = 0;
  size_t at = 0;
  for (; At(at) == '[' || IsSpace(At(at)); ++at) depth += At(at) == '[' ? 1 : 0;
  return (depth == 1 && At(at) == '{') || depth - (At(at) == ']' ? 1 : 0) >= list_depth_;
}

bool JsonStream::HasArrived() {
  constexpr size_t kSurelyOnItsWay = 1 << 16;
  while (bytes_.is_pipe() && text_.size() < kSurelyOnItsWay) {
    const size_t start = text_.find_first_not_of(" \t\r\n,");
    if (start != std::string_view::npos && text_.find('\n', start) != std::string_view::npos) break;
    if (!bytes_.IsReady()) return false;
    const bool has_more = bytes_.Fill();
    text_ = bytes_.buffered();
    if (!has_more) break;
  }
  return true;
}

bool JsonStream::Next(std::string& text) {
  text.clear();
  const int64_t last_line = line_;
  while (IsSpace(At(0)) || At(0) == ',' || At(0) == '\x1a') Pass(1);
  if (!is_in_list_ && line_ > last_line + 1) {
    notes_.Count(
        "skipped # blank line(s)", [&] { return PlaceOfLine(bytes_.path(), last_line + 1); },
        line_ - last_line - 1);
  }
  first_line_ = line_;
  const int c = At(0);
  if (c == kEnd && is_in_list_)
    throw BadLine(bytes_.path(), line_,
                  "the list of rows is never closed. The file may be cut short.");
  if (c == kEnd) return false;
  if (c == 0xef && At(1) == 0xbb && At(2) == 0xbf) {
    Pass(3);  // Files that were joined have a byte-order mark in the middle.
  } else if ((c == '/' || c == '`') && At(1) == c) {
    notes_.Count("skipped # comment(s)", [&] { return PlaceOfLine(bytes_.path(), line_); });
    Pass(EndOfLine(0));
  } else if (is_in_list_ ? c == ']' : c == '[' && StartsList()) {
    is_in_list_ = !is_in_list_;
    item_ = 0;
    Pass(1);
  } else {
    const size_t end = EndOfValue();
    text = text_.substr(0, end);
    Pass(end);
    bytes_.MakeUtf8(text, first_line_);
    was_one_line_ = line_ == first_line_;
    item_ += is_in_list_ ? 1 : 0;
  }
  return true;
}

Error JsonCursor::Invalid() const {
  return BadInput("it is not valid JSON: {}", all_.substr(0, 60));
}

char JsonCursor::Peek() {
  while (!left_.empty() && (IsSpace(left_[0]) || left_.starts_with("//")))
    left_.remove_prefix(left_[0] == '/' ? std::min(left_.size(), left_.find_first_of("\r\n")) : 1);
  if (left_.empty()) throw Invalid();
  return left_[0];
}

bool JsonCursor::Take(char wanted) {
  const bool is_there = Peek() == wanted;
  if (is_there) left_.remove_prefix(1);
  return is_there;
}

void JsonCursor::TakeList(const std::function<void()>& take_item) {
  if (!Take('[')) throw Invalid();
  while (!Take(']')) {
    take_item();
    if (!Take(',') && Peek() != ']') throw Invalid();
  }
}

void JsonCursor::TakeObject(const std::function<void(std::string_view)>& take_value) {
  if (!Take('{')) throw Invalid();
  while (!Take('}')) {
    const std::string key(TakeString());
    if (!Take(':')) throw Invalid();
    take_value(key);
    if (!Take(',') && Peek() != '}') throw Invalid();
  }
}

std::string_view JsonCursor::TakeQuoted() {
  if (Peek() != '"') throw Invalid();
  size_t end = 1;
  while (end < left_.size() && left_[end] != '"' && left_[end] != '\n')
    end += left_[end] == '\\' ? 2 : 1;
  if (end >= left_.size() || left_[end] != '"') throw Invalid();
  return std::exchange(left_, left_.substr(end + 1)).substr(0, end + 1);
}

std::string_view JsonCursor::TakeString() {
  const std::string_view quoted = TakeQuoted();
  if (quoted.find('\\') == std::string_view::npos) return quoted.substr(1, quoted.size() - 2);
  const Json parsed = Json::parse(quoted, nullptr, false);
  if (!parsed.is_string()) throw Invalid();
  return unescaped_ = parsed.get<std::string>();
}

std::string_view JsonCursor::TakeWord() {
  const char first = Peek();
  size_t end = 0;
  while (end < left_.size() && !EndsWord(static_cast<uint8_t>(left_[end]))) ++end;
  const std::string_view word = std::exchange(left_, left_.substr(end)).substr(0, end);
  if (first == '-' || (first >= '0' && first <= '9')) return word;
  constexpr std::string_view kWords[] = {"true", "false", "null", "NaN", "Infinity"};
  if (std::ranges::count(kWords, word) == 0) throw Invalid();
  return word;
}

std::string_view JsonCursor::TakeRaw() {
  const char first = Peek();
  const char* begin = left_.data();
  if (first == '[') {
    TakeList([this] { TakeRaw(); });
  } else if (first == '{') {
    TakeObject([this](std::string_view) { TakeRaw(); });
  } else {
    first == '"' ? TakeQuoted() : TakeWord();
  }
  return {begin, left_.data()};
}

}  // namespace anabranch::data
