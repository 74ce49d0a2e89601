// Windows has the same calls as the others, but for starting and closing.
#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

#include "base/os/process.h"

namespace os {

int UnusedPort() {
#ifdef _WIN32
  if (WSADATA about; WSAStartup(MAKEWORD(2, 2), &about) != 0) return -1;
#endif
  const auto probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  const bool is_bound = bind(probe, general, size) == 0 && getsockname(probe, general, &size) == 0;
#ifdef _WIN32
  closesocket(probe);
  WSACleanup();
#else
  if (probe >= 0) close(probe);
#endif
  return is_bound ? ntohs(address.sin_port) : -1;
}

bool IsLoopbackIpv4(const std::string& address) {
  in_addr parsed{};
  return inet_pton(AF_INET, address.c_str(), &parsed) == 1 && ntohl(parsed.s_addr) >> 24 == 127;
}

}  // namespace os
