#include "base/os/names.h"

#include <algorithm>
#include <ranges>

#include "base/os/windows/win32.h"

namespace os {

constexpr std::string_view kSeparators = "/\\";
constexpr std::string_view kNotInNames = R"(/\:*?"<>|)";
constexpr char kListSeparator = ';';
constexpr std::string_view kLibraryEnding = ".dll";

std::wstring FullPath(std::string_view path) {
  const std::wstring given = Wide(path);
  std::wstring full = Fetched(
      [&](wchar_t* to, DWORD room) { return GetFullPathNameW(given.c_str(), room, to, nullptr); });
  constexpr size_t kLongestPlainFolder = MAX_PATH - 13;
  if (full.size() <= kLongestPlainFolder || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::filesystem::path ToPath(std::string_view text) { return Wide(text); }

std::string ToText(const std::filesystem::path& path) { return Narrow(path.native()); }

std::string_view FolderOf(std::string_view path) {
  const size_t root = ToText(ToPath(path).root_path()).size();
  const size_t last = path.find_last_of(kSeparators);
  if (last == std::string_view::npos) return root == 0 ? "." : path.substr(0, root);
  return path.substr(0, std::max(last, root));
}

// Windows resolves ".." by its spelling before it looks at any link.
std::optional<std::filesystem::path> WherePathLeads(const char* path) {
  std::string start = Narrow(FullPath(path));
  std::string rest;
  while (true) {
    if (const std::optional<std::string> real = RealPath(start.c_str()))
      return ToPath(*real + rest);
    const size_t last = start.rfind('\\');
    if (errno != ENOENT || last == std::string::npos) return std::nullopt;
    rest.insert(0, start, last);
    start.resize(last);
  }
}

// A colon names a drive or a stream. Windows drops the dots and spaces that end a name, and some
// names stand for devices in any folder.
bool StaysInFolder(std::string_view name) {
  if (name.find_first_of(kSeparators) == 0 || name.find_first_of({":\0", 2}) != std::string::npos)
    return false;
  return std::ranges::none_of(ToPath(name), [](const std::filesystem::path& each) {
    const std::string part = ToText(each);
    return !part.empty() && part != "." &&
           (part.ends_with('.') || part.ends_with(' ') || FullPath(part).starts_with(LR"(\\.\)"));
  });
}

}  // namespace os
