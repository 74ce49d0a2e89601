#include "serve/models/folder.h"

#include <charconv>
#include <filesystem>

#include "serve/models/report.h"

namespace anabranch::serve {

namespace fs = std::filesystem;

std::map<int64_t, std::string> VersionFolders(const std::string& base_path) {
  std::map<int64_t, std::string> folders;
  std::error_code error;
  for (fs::directory_iterator entry(base_path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    int64_t number = -1;
    std::error_code ignored;
    if (std::from_chars(name.data(), name.data() + name.size(), number).ptr ==
            name.data() + name.size() &&
        number >= 0 && entry->is_directory(ignored))
      folders[number] = std::max(folders[number], entry->path().string());
  }
  if (error) throw Failure(TF_NOT_FOUND, "cannot read {}: {}", base_path, error.message());
  return folders;
}

Stamp::Stamp(const std::string& path) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    const fs::file_time_type time = entry->last_write_time(ignored);
    hash += std::hash<std::string>()(fmt::format("{} {} {}", entry->path().string(),
                                                 entry->file_size(ignored),
                                                 time.time_since_epoch().count()));
    const auto now = fs::file_time_type::clock::now();
    const auto moment = std::chrono::milliseconds(static_cast<int>(1000 * kFreshSeconds));
    is_fresh = is_fresh || (time > now - moment && time < now + moment);
  }
}

}  // namespace anabranch::serve
