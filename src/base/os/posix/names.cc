#include "base/os/names.h"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <memory>

namespace os {

constexpr std::string_view kSeparators = "/";
constexpr std::string_view kNotInNames = "/";
constexpr char kListSeparator = ':';
constexpr std::string_view kLibraryEnding = ".so";

std::filesystem::path ToPath(std::string_view text) { return text; }

std::string ToText(const std::filesystem::path& path) { return path.native(); }

std::string_view FolderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::optional<std::filesystem::path> WherePathLeads(const char* path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return std::nullopt;
  // What does not exist is resolved by its spelling, which may end at another link.
  fs::path again = fs::weakly_canonical(real, error);
  return error ? std::nullopt : std::optional(std::move(again));
}

bool StaysInFolder(std::string_view name) {
  return !name.starts_with('/') && name.find('\0') == std::string::npos &&
         ("/" + std::string(name) + "/").find("/../") == std::string::npos;
}

bool MatchesPattern(const std::string& pattern, const std::string& name, bool ignores_case) {
  return fnmatch(pattern.c_str(), name.c_str(), ignores_case ? FNM_CASEFOLD : 0) == 0;
}

std::vector<std::string> PathsMatching(const char* pattern, bool has_braces) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern, GLOB_NOSORT | (has_braces ? GLOB_BRACE : 0), nullptr, &found) != 0) return {};
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace os
