#include "base/os/process.h"

#include <locale.h>

#include <array>
#include <cstdlib>

#include "base/os/windows/win32.h"

// After windows.h.
#include <ws2tcpip.h>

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

int UnusedPort() {
  if (WSADATA about; WSAStartup(MAKEWORD(2, 2), &about) != 0) return -1;
  const SOCKET probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  int size = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  const bool is_bound = bind(probe, general, size) == 0 && getsockname(probe, general, &size) == 0;
  closesocket(probe);
  WSACleanup();
  return is_bound ? ntohs(address.sin_port) : -1;
}

bool IsLoopbackIpv4(const std::string& address) {
  in_addr parsed{};
  return inet_pton(AF_INET, address.c_str(), &parsed) == 1 && ntohl(parsed.s_addr) >> 24 == 127;
}

}  // namespace os
