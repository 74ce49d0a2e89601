#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "base/os/files.h"

namespace anabranch::data {

// A file that gets its name when it is complete. An empty path is the standard output. If the
// process is killed, the next write to the path removes what is left.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view bytes);
  void Flush();
  void Rewind();
  void Commit();
  const std::string& path() const { return path_; }

 private:
  os::File OpenTemporary();
  void Check(bool succeeded) const;

  std::string path_;
  std::string temporary_;
  os::File held_;
  FILE* file_ = stdout;
};

}  // namespace anabranch::data
