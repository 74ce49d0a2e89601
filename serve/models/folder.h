// A model's versions on disk.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace anabranch::serve {

// The sub-folders whose names are numbers. Throws if the folder cannot be read.
std::map<int64_t, std::string> VersionFolders(const std::string& base_path);

// It changes when a file under the path does.
struct Stamp {
  explicit Stamp(const std::string& path);
  bool operator==(const Stamp& other) const { return hash == other.hash; }

  size_t hash = 0;
  bool is_fresh = false;  // Something was written a moment ago, so more may be on its way.
};

inline constexpr double kFreshSeconds = 0.25;

}  // namespace anabranch::serve
