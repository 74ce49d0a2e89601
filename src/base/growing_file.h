#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace ab {

// A log: readers see each piece as soon as it is appended. It is made if it does not exist.
class GrowingFile {
 public:
  explicit GrowingFile(const Path& path);

  void Append(std::string_view bytes);

 private:
  std::string path_;
  os::File file_;
};

// "host.pid", for a name that no other writer in a shared folder has.
std::string HostAndProcess();

}  // namespace ab
