#include "data/read/stream.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace anabranch::data {
namespace {

constexpr size_t kChunk = 1 << 16;
constexpr size_t kLongestLine = size_t{1} << 28;

}  // namespace

ByteStream::ByteStream(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path_.c_str(), "rbe"),
            gzclose) {
  if (!file_) throw BadInput("cannot open '{}': {}", path_, std::strerror(errno));
  std::error_code error;
  const auto size = std::filesystem::file_size(path_, error);
  if (!error) size_ = static_cast<double>(size);
}

std::string_view ByteStream::Peek(size_t count) {
  while (buffer_.size() - start_ < count) {
    buffer_.erase(0, std::exchange(start_, 0));
    const size_t before = buffer_.size();
    buffer_.resize(before + kChunk);
    const int got = gzread(file_.get(), buffer_.data() + before, kChunk);
    buffer_.resize(before + std::max(got, 0));
    int code = Z_OK;
    const char* problem = gzerror(file_.get(), &code);
    if (code != Z_OK) throw BadInput("cannot read {}", problem);
    if (got == 0) break;
  }
  return std::string_view(buffer_).substr(start_, count);
}

std::string ByteStream::Read(size_t count) {
  std::string bytes(Peek(count));
  start_ += bytes.size();
  return bytes;
}

double ByteStream::progress() const {
  return size_ == 0 ? 0 : static_cast<double>(gzoffset(file_.get())) / size_;
}

LineStream::LineStream(ByteStream bytes) : bytes_(std::move(bytes)) {
  const std::string start(bytes_.Peek(4));
  // Without a byte-order mark, UTF-16 shows in the zero beside an ASCII character.
  const auto is_zero = [&](size_t at) {
    return start.size() >= 2 && start[at] == '\0' && start[1 - at] != '\0';
  };
  if (start == std::string("\xff\xfe\0\0", 4) || start == std::string("\0\0\xfe\xff", 4))
    throw BadInput("{} is in UTF-32. Save it as UTF-8.", bytes_.path());
  if (start.starts_with("\xff\xfe") || is_zero(1)) utf16_.emplace("UTF-16LE", "UTF-8");
  if (start.starts_with("\xfe\xff") || is_zero(0)) utf16_.emplace("UTF-16BE", "UTF-8");
}

void LineStream::AppendUtf16() {
  std::string_view bytes = bytes_.Peek(kChunk);
  const size_t size = bytes.size();
  // Half of a surrogate pair is what Windows leaves of a character that it has cut.
  for (; !utf16_->Convert(bytes, text_); bytes.remove_prefix(2)) text_ += "\ufffd";
  if (size < kChunk && !bytes.empty())
    throw BadInput("{} ends in the middle of a character", bytes_.path());
  bytes_.Skip(size - bytes.size());
}

bool LineStream::Refill() {
  text_.erase(0, std::exchange(start_, 0));
  const size_t before = text_.size();
  if (before > kLongestLine)
    throw BadLine(bytes_.path(), number_ + 1, "it has more than {} bytes", kLongestLine);
  if (!utf16_) {
    text_ += bytes_.Read(kChunk);
  } else {
    AppendUtf16();
  }
  return text_.size() > before;
}

bool LineStream::Next(std::string& line) {
  const auto is_end = [](char c) { return c == '\n' || c == '\r'; };
  size_t length = 0;
  // One character more is needed, to see whether "\n" follows "\r".
  do
    length = std::find_if(text_.data() + start_ + length, text_.data() + text_.size(), is_end) -
             (text_.data() + start_);
  while (start_ + length + 1 >= text_.size() && Refill());
  if (start_ == text_.size()) return false;
  line.assign(text_, start_, length);
  start_ += length;
  start_ = std::min(text_.size(), start_ + (text_.compare(start_, 2, "\r\n") == 0 ? 2 : 1));
  ++number_;

  // Files that were joined have a mark in the middle, and DOS ends a file with Ctrl-Z.
  while (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
  if (line == "\x1a") line.clear();
  if (!IsUtf8(line)) line = FromWindows1252(line);
  return true;
}

}  // namespace anabranch::data
