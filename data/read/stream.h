// Files read from front to back, in bounded memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/common/encoding.h"
#include "data/common/text.h"

struct gzFile_s;

namespace anabranch::data {

// A file, which may be compressed with gzip, or "-" for the standard input.
class ByteStream {
 public:
  explicit ByteStream(std::string path);

  // Each gives fewer bytes only at the end. The view lasts until the next call.
  std::string_view Peek(size_t count);
  std::string Read(size_t count);
  void Skip(size_t peeked) { start_ += peeked; }
  std::string ReadAll() { return Read(SIZE_MAX); }

  const std::string& path() const { return path_; }
  // From 0 to 1, or 0 if the size is not known.
  double progress() const;

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  double size_ = 0;
  std::string buffer_;
  size_t start_ = 0;
};

// Lines as UTF-8, however they end. The file may be in UTF-8, UTF-16 or Windows-1252.
class LineStream {
 public:
  explicit LineStream(ByteStream bytes);

  bool Next(std::string& line);
  int64_t number() const { return number_; }  // Of the last line, from 1.
  const ByteStream& bytes() const { return bytes_; }

 private:
  bool Refill();
  void AppendUtf16();

  ByteStream bytes_;
  std::optional<Recoder> utf16_;
  std::string text_;
  size_t start_ = 0;
  int64_t number_ = 0;
};

template <class... Args>
Error BadLine(const std::string& path, int64_t line, fmt::format_string<Args...> format,
              Args&&... args) {
  return BadInput("{}, line {}: {}", path, line, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace anabranch::data
