#include "base/os/process.h"

#include <locale.h>

#include <array>
#include <cstdlib>

#include "base/os/windows/win32.h"

namespace os {
namespace {

_locale_t PlainLocale() {
  static const _locale_t locale = _create_locale(LC_ALL, "C");
  return locale;
}

}  // namespace

int64_t ProcessId() { return GetCurrentProcessId(); }

std::string HostName() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size);
  return Narrow(name.data());
}

// The C runtime's copy misses what hosts in other languages have set.
std::optional<std::string> Variable(const char* name) {
  const std::wstring key = Wide(name);
  if (GetEnvironmentVariableW(key.c_str(), nullptr, 0) == 0) return std::nullopt;
  return Narrow(Fetched(
      [&](wchar_t* to, DWORD room) { return GetEnvironmentVariableW(key.c_str(), to, room); }));
}

double ParseDouble(const char* text, char** end) { return _strtod_l(text, end, PlainLocale()); }

float ParseFloat(const char* text, char** end) { return _strtof_l(text, end, PlainLocale()); }

}  // namespace os
