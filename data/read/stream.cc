#include "data/read/stream.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace anabranch::data {
namespace {

constexpr size_t kChunk = 1 << 16;

std::shared_ptr<z_stream> NewInflater() {
  constexpr int kOnlyGzip = 16;
  std::shared_ptr<z_stream> inflater(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  if (inflateInit2(inflater.get(), MAX_WBITS + kOnlyGzip) != Z_OK) throw std::bad_alloc();
  return inflater;
}

}  // namespace

ByteStream::ByteStream(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? os::File::StandardInput() : os::File(path_.c_str(), os::File::kRead)) {
  const std::optional<os::FileStatus> status = file_ ? file_.Status() : std::nullopt;
  if (!status) throw BadInput("cannot open '{}': {}", path_, std::strerror(errno));
  if (status->kind == os::FileStatus::kRegular) size_ = static_cast<double>(status->size);
  constexpr std::string_view kGzip = "\x1f\x8b\x08";
  while (kGzip.starts_with(buffer_) && ReadFile(buffer_)) continue;
  if (!buffer_.starts_with(kGzip)) return;
  inflater_ = NewInflater();
  compressed_.swap(buffer_);
  is_in_member_ = true;
}

bool ByteStream::ReadFile(std::string& to) {
  const size_t before = to.size();
  to.resize(before + kChunk);
  const int64_t got = file_.Read({to.data() + before, kChunk});
  if (got < 0 && errno == EINTR) throw Error(TF_CANCELLED, "interrupted");
  if (got < 0) throw BadInput("cannot read {}: {}", path_, std::strerror(errno));
  to.resize(before + got);
  done_ += static_cast<double>(got);
  return got > 0;
}

bool ByteStream::ReadPlain(std::string& to) {
  if (!inflater_) return ReadFile(to);
  if (compressed_.empty() && !may_have_more_ && !ReadFile(compressed_)) {
    if (is_in_member_) throw BadInput("cannot read {}: it is cut short", path_);
    return false;
  }
  if (!is_in_member_) {
    // Tape archivers fill a file up with zeros.
    compressed_.erase(0, compressed_.find_first_not_of('\0'));
    if (compressed_.empty()) return true;
    inflateReset(inflater_.get());
  }
  to.resize(to.size() + kChunk);
  z_stream& z = *inflater_;
  z.next_in = reinterpret_cast<Bytef*>(compressed_.data());
  z.avail_in = compressed_.size();
  z.next_out = reinterpret_cast<Bytef*>(to.data() + to.size() - kChunk);
  z.avail_out = kChunk;
  const int status = inflate(&z, Z_SYNC_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
    throw BadInput("cannot read {}: it is damaged", path_);
  is_in_member_ = status != Z_STREAM_END;
  may_have_more_ = is_in_member_ && z.avail_out == 0;
  to.resize(to.size() - z.avail_out);
  compressed_.erase(0, compressed_.size() - z.avail_in);
  return true;
}

void ByteStream::Recode(bool is_last) {
  std::string_view left = encoded_;
  // Half of a surrogate pair is what Windows leaves of a character that it has cut.
  for (; !TakeUtf16(left, *utf16_, buffer_); left.remove_prefix(2)) {
    buffer_ += "\ufffd";
    notes_.Count("replaced # broken UTF-16 character(s) by U+FFFD", [&] { return path_; });
  }
  if (is_last && !left.empty()) throw BadInput("{} ends in the middle of a character", path_);
  encoded_ = std::string(left);
}

bool ByteStream::Fill() {
  if (!file_) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  const bool has_more = ReadPlain(utf16_ ? encoded_ : buffer_);
  if (utf16_) Recode(!has_more);
  if (!has_more) file_ = {};  // A terminal would wait again.
  return has_more;
}

bool ByteStream::IsReady() const {
  return !is_pipe() || !file_ || !compressed_.empty() || may_have_more_ || file_.IsReady();
}

std::string_view ByteStream::Peek(size_t count) {
  while (buffered().size() < count && Fill()) continue;
  return buffered().substr(0, count);
}

std::string ByteStream::Read(size_t count) {
  const std::string_view bytes = Peek(count);
  if (start_ == 0 && bytes.size() == buffer_.size()) return std::exchange(buffer_, {});
  Skip(bytes.size());
  return std::string(bytes);
}

std::string_view ByteStream::PeekStart() {
  constexpr size_t kEnough = 64;
  while (buffered().size() < kEnough && (IsReady() || buffered().find('\n') == std::string::npos) &&
         Fill())
    continue;
  return buffered().substr(0, kEnough);
}

void ByteStream::StartText(const Notes& notes) {
  notes_ = notes;
  const std::string_view start = PeekStart();
  // Without a byte-order mark, UTF-16 shows in the zero beside an ASCII character.
  const auto is_zero = [&](size_t at) {
    return start.size() >= 2 && start[at] == '\0' && start[1 - at] != '\0';
  };
  if (start.starts_with({"\xff\xfe\0\0", 4}) || start.starts_with({"\0\0\xfe\xff", 4}))
    throw BadInput("{} is in UTF-32. Save it as UTF-8.", path_);
  if (start.starts_with("\xff\xfe") || is_zero(1)) utf16_ = std::endian::little;
  if (start.starts_with("\xfe\xff") || is_zero(0)) utf16_ = std::endian::big;
  if (utf16_) {
    encoded_ = Read(buffered().size());
    Recode(!file_);
  }
  while (buffered().starts_with("\ufeff")) Skip(3);
}

void ByteStream::MakeUtf8(std::string& text, int64_t line) const {
  if (IsUtf8(text)) return;
  text = FromWindows1252(text);
  notes_.Count("read # line(s) as Windows-1252, not being UTF-8",
               [&] { return PlaceOfLine(path_, line); });
}

LineStream::LineStream(ByteStream bytes, const Notes& notes) : bytes_(std::move(bytes)) {
  bytes_.StartText(notes);
}

bool LineStream::HasWholeLine() {
  const std::string_view text = bytes_.buffered();
  // In steps, so that a file with only one kind of ending is not searched for the other each time.
  constexpr size_t kStep = 1024;
  for (size_t found = kStep; found == kStep; length_ += found) {
    const std::string_view step = text.substr(length_, kStep);
    found = std::min(step.size(), step.find('\n'));
    found = std::min(found, step.substr(0, found).find('\r'));
  }
  if (length_ > kLongestRow) throw RowTooLong(bytes_.path(), number_ + 1);
  // One character more shows whether "\n" follows "\r".
  return length_ + 1 < text.size() || text.substr(length_) == "\n";
}

bool LineStream::HasArrived() {
  while (!HasWholeLine()) {
    if (!bytes_.IsReady()) return false;
    if (!bytes_.Fill()) break;
  }
  return true;
}

bool LineStream::Next(Line& line) {
  while (!HasWholeLine() && bytes_.Fill()) continue;
  const std::string_view text = bytes_.buffered();
  // DOS ends a file with Ctrl-Z.
  if (text.empty() || text == "\x1a") return false;
  const std::string_view rest = text.substr(length_);
  line.ending = rest.starts_with("\r\n") ? "\r\n"
                : rest.empty()           ? ""
                : rest[0] == '\r'        ? "\r"
                                         : "\n";
  line.text = text.substr(0, length_);
  line.number = ++number_;
  bytes_.Skip(std::exchange(length_, 0) + line.ending.size());
  bytes_.MakeUtf8(line.text, number_);
  return true;
}

Error RowTooLong(const std::string& path, int64_t line) {
  return BadLine(path, line, "a row of text may have at most {} MiB. Save larger ones as .npy.",
                 kLongestRow >> 20);
}

}  // namespace anabranch::data
