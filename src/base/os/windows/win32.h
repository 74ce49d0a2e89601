// Windows' headers, and the translations that every call needs.
#pragma once

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <bit>
#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "base/os/files.h"

namespace os {

inline std::wstring Wide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

inline std::string Narrow(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                  text.data(), static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

// For a function that fills a buffer and gives its length, or a greater one if it needs more room.
template <class F>
std::wstring Fetched(F fill) {
  std::wstring text(MAX_PATH, L'\0');
  while (true) {
    const size_t size = fill(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = size < text.size();
    text.resize(fits ? size : 2 * size);
    if (fits) return text;
  }
}

// Absolute, and in the form that has no limit to its length if it needs that.
std::wstring FullPath(std::string_view path);

// Sets errno if a call has failed.
inline bool Succeeded(bool result) {
  if (result) return true;
  const std::error_condition cause =
      std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  return false;
}

inline HANDLE AsHandle(intptr_t number) { return std::bit_cast<HANDLE>(number); }
inline HANDLE HandleOf(const File& file) { return AsHandle(file.handle()); }

}  // namespace os
