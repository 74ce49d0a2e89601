// Windows' own patterns lack sets and braces, and its shells expand none. A backslash is no escape.
#include <algorithm>

#include "base/os/names.h"
#include "base/os/windows/win32.h"

namespace os {
namespace {

// The length of the pattern's first item if that matches the character, and otherwise 0.
size_t MatchOne(std::wstring_view pattern, wchar_t c) {
  if (pattern.empty()) return 0;
  const bool is_negated = pattern.starts_with(L"[!") || pattern.starts_with(L"[^");
  const size_t first = is_negated ? 2 : 1;
  const size_t close = pattern[0] == L'[' ? pattern.find(L']', first + 1) : pattern.npos;
  if (close == pattern.npos) return pattern[0] == L'?' || pattern[0] == c ? 1 : 0;
  bool is_in = false;
  for (size_t i = first; i < close; ++i) {
    const wchar_t least = pattern[i];
    if (i + 2 < close && pattern[i + 1] == L'-') i += 2;
    is_in |= least <= c && c <= pattern[i];
  }
  return is_in != is_negated ? close + 1 : 0;
}

// Only the last star need ever take more.
bool Matches(std::wstring_view pattern, std::wstring_view name) {
  std::optional<std::pair<std::wstring_view, std::wstring_view>> after_star;
  while (!name.empty() || pattern.starts_with(L'*')) {
    if (pattern.starts_with(L'*')) {
      pattern.remove_prefix(1);
      after_star.emplace(pattern, name);
    } else if (const size_t length = MatchOne(pattern, name[0]); length > 0) {
      pattern.remove_prefix(length);
      name.remove_prefix(1);
    } else if (after_star) {
      after_star->second.remove_prefix(1);
      std::tie(pattern, name) = *after_star;
    } else {
      return false;
    }
  }
  return pattern.empty();
}

void AddMatches(const std::string& done, const std::string& rest, std::vector<std::string>& paths) {
  const size_t wild = rest.find_first_of("*?[");
  if (wild == std::string::npos) {
    if (StatusOf((done + rest).c_str())) paths.push_back(done + rest);
    return;
  }
  const size_t begin = rest.find_last_of(kSeparators, wild) + 1;
  const size_t end = std::min(rest.find_first_of(kSeparators, wild), rest.size());
  const std::string folder = done + rest.substr(0, begin);
  const std::string pattern = rest.substr(begin, end - begin);
  for (const std::string& name :
       NamesIn((folder + ".").c_str()).value_or(std::vector<std::string>())) {
    if ((!name.starts_with('.') || pattern.starts_with('.')) && MatchesPattern(pattern, name, true))
      AddMatches(folder + name, rest.substr(end), paths);
  }
}

void AddAlternatives(const std::string& pattern, std::vector<std::string>& paths) {
  const size_t close = pattern.find('}');
  const size_t open = close == std::string::npos ? close : pattern.rfind('{', close);
  if (open == std::string::npos) return AddMatches("", pattern, paths);
  for (size_t at = open + 1, end = 0; at <= close; at = end + 1) {
    end = std::min(pattern.find(',', at), close);
    AddAlternatives(
        pattern.substr(0, open) + pattern.substr(at, end - at) + pattern.substr(close + 1), paths);
  }
}

}  // namespace

bool MatchesPattern(const std::string& pattern, const std::string& name, bool ignores_case) {
  const auto prepared = [&](const std::string& text) {
    std::wstring wide = Wide(text);
    if (ignores_case) CharLowerBuffW(wide.data(), static_cast<DWORD>(wide.size()));
    return wide;
  };
  return Matches(prepared(pattern), prepared(name));
}

std::vector<std::string> PathsMatching(const char* pattern, bool has_braces) {
  std::vector<std::string> paths;
  has_braces ? AddAlternatives(pattern, paths) : AddMatches("", pattern, paths);
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

}  // namespace os
