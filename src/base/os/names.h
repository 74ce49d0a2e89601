// How the system spells paths. All text is UTF-8.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace os {

// Any of these ends a folder's name. "/" is one everywhere.
extern const std::string_view kSeparators;
// What a file's name cannot hold, besides control characters.
extern const std::string_view kNotInNames;
// Between the paths of a list such as PATH.
extern const char kListSeparator;
// Of a shared library's file.
extern const std::string_view kLibraryEnding;

// std::filesystem would take a plain string to be in the code page of a Windows program.
std::filesystem::path ToPath(std::string_view text);
std::string ToText(const std::filesystem::path& path);

// "." if the path names no folder. A root is its own.
std::string_view FolderOf(std::string_view path);
inline std::string_view NameOf(std::string_view path) {
  return path.substr(path.find_last_of(kSeparators) + 1);
}

// Absolute and without links, even if its end does not exist yet.
std::optional<std::filesystem::path> WherePathLeads(const char* path);

// Whether a name from a file, put after a folder's path, stays in that folder.
bool StaysInFolder(std::string_view name);

// For a shell's `*`, `?` and `[...]`.
bool MatchesPattern(const std::string& pattern, const std::string& name, bool ignores_case = false);
// Sorted. With `has_braces`, {a,b} stands for either.
std::vector<std::string> PathsMatching(const char* pattern, bool has_braces = false);

}  // namespace os
