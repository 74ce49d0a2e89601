// Files read from front to back, in bounded memory.
#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/files.h"
#include "data/common/batch.h"
#include "data/common/encoding.h"
#include "data/common/notes.h"
#include "data/common/text.h"

struct z_stream_s;

namespace anabranch::data {

inline constexpr size_t kLongestRow = size_t{64} << 20;  // Of text, in bytes.

// A file, which may be compressed with gzip, or "-" for the standard input. It never waits for more
// of a pipe than it is asked for.
class ByteStream {
 public:
  explicit ByteStream(std::string path);

  // What has been read and not skipped. Like all views here, it lasts until more is read.
  std::string_view buffered() const { return std::string_view(buffer_).substr(start_); }
  void Skip(size_t count) { start_ += count; }
  // Waits for more. False at the end.
  bool Fill();
  // Whether Fill would return at once.
  bool IsReady() const;

  // Each gives fewer bytes only at the end.
  std::string_view Peek(size_t count);
  std::string Read(size_t count);
  std::string ReadAll() { return Read(SIZE_MAX); }
  // Enough to tell the format by: 64 bytes, or a line if no more has arrived.
  std::string_view PeekStart();

  // From here on it is text. If that is in UTF-16, it comes as UTF-8.
  void StartText(const Notes& notes);
  // Text that is no UTF-8 is taken for Windows-1252.
  void MakeUtf8(std::string& text, int64_t line) const;

  const std::string& path() const { return path_; }
  bool is_pipe() const { return size_ < 0; }
  bool is_compressed() const { return inflater_ != nullptr; }
  // From 0 to 1, or 0 if the size is not known.
  double progress() const { return size_ <= 0 ? 0 : done_ / size_; }

 private:
  bool ReadFile(std::string& to);
  bool ReadPlain(std::string& to);
  void Recode(bool is_last);

  std::string path_;
  os::File file_;
  double size_ = -1;
  double done_ = 0;
  std::shared_ptr<z_stream_s> inflater_;
  std::string compressed_;
  bool is_in_member_ = false;   // Joined gzip files are one.
  bool may_have_more_ = false;  // The inflater may hold output that found no room.
  std::optional<std::endian> utf16_;
  std::string encoded_;
  std::string buffer_;
  size_t start_ = 0;
  Notes notes_;
};

struct Line {
  std::string text;
  std::string_view ending;
  int64_t number = 0;  // From 1.
};

// Lines as UTF-8, however they end.
class LineStream {
 public:
  LineStream(ByteStream bytes, const Notes& notes);

  bool Next(Line& line);
  // Whether Next would return without waiting for a pipe.
  bool HasArrived();
  const ByteStream& bytes() const { return bytes_; }

 private:
  bool HasWholeLine();

  ByteStream bytes_;
  size_t length_ = 0;  // So much of the next line has no ending.
  int64_t number_ = 0;
};

inline std::string PlaceOfLine(const std::string& path, int64_t line) {
  return fmt::format("{}, line {}", path, line);
}

template <class... Args>
Error BadLine(const std::string& path, int64_t line, fmt::format_string<Args...> format,
              Args&&... args) {
  return BadInput("{}: {}", PlaceOfLine(path, line),
                  fmt::format(format, std::forward<Args>(args)...));
}

Error RowTooLong(const std::string& path, int64_t line);

}  // namespace anabranch::data
