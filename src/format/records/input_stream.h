#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

struct z_stream_s;

namespace ab {

enum class Compression : uint8_t { kNone, kZlib, kGzip };

// From TensorFlow's name for it: "", "ZLIB" or "GZIP".
Compression ParseCompression(std::string_view name);

// A file's bytes from first to last, inflated if need be. It holds only what has been asked for and
// one block more, so a size that a file claims allocates nothing.
//
// Each method throws DATA_LOSS for damaged compression, and RESOURCE_EXHAUSTED rather than hold
// more than 2 GiB.
class InputStream {
 public:
  InputStream(const Path& path, Compression compression);
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;
  ~InputStream();

  const std::string& path() const { return file_.path(); }

  // Each of these stops short at the end of the file.
  int64_t LookAhead(int64_t count);  // How many of the next `count` bytes there are.
  std::string Read(int64_t count);
  std::string ReadThrough(char last);
  void Skip(int64_t count);

 private:
  int64_t held() const { return std::ssize(buffer_) - start_; }
  bool HoldMore();  // False at the end.
  std::string NextBlockOfFile();
  std::string NextInflatedBlock();

  InputFile file_;
  int64_t offset_ = 0;
  std::string buffer_;
  int64_t start_ = 0;  // Of what has not been read in `buffer_`.

  std::unique_ptr<z_stream_s> inflater_;  // Null without compression.
  std::string deflated_;
  bool is_inside_member_ = false;
};

}  // namespace ab
