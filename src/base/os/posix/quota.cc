// Linux's control groups. Other systems lack the files, and so have no quota.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/os/threading.h"

namespace os {
namespace {

bool ListHas(const std::string& commas, const std::string& item) {
  return ("," + commas + ",").find("," + item + ",") != std::string::npos;
}

// This process's group in the unified hierarchy, or in version 1's that has the CPU controller.
std::string OwnGroup(const std::string& root, bool is_unified) {
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (is_unified ? controllers.empty() : ListHas(controllers, "cpu")) return group;
  }
  return "";
}

int64_t QuotaIn(const std::string& folder, bool is_unified) {
  int64_t quota = 0;  // "max" fails to parse and leaves it so.
  int64_t period = 0;
  if (is_unified) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : INT64_MAX;
}

}  // namespace

std::optional<int64_t> QuotaCores(const std::string& root) {
  int64_t cores = INT64_MAX;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped, top, mount_point, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount_point;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    const bool is_unified = type == "cgroup2";
    if (!is_unified && !ListHas(options, "cpu")) continue;
    // A container may see only the part of the hierarchy from `top` down.
    std::string group = OwnGroup(root, is_unified);
    if (top != "/") group = (group + "/").starts_with(top + "/") ? group.substr(top.size()) : "";
    for (;; group.resize(group.rfind('/'))) {
      cores = std::min(cores, QuotaIn(root + mount_point + group, is_unified));
      if (!group.starts_with('/')) break;
    }
  }
  return cores == INT64_MAX ? std::nullopt : std::optional(cores);
}

}  // namespace os
