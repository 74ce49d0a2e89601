#include "base/os/service.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <tuple>

namespace os {
namespace {

std::atomic<bool> is_stop_requested{false};
std::array<int, 2> stop_pipe{-1, -1};

}  // namespace

// A handler, and no sigwait, as a plugin may have started threads that do not block signals.
void CatchStopRequests() {
  std::ignore = pipe(stop_pipe.data());
  for (const int end : stop_pipe) fcntl(end, F_SETFD, FD_CLOEXEC);
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int signal) {
    if (!is_stop_requested.exchange(true)) {
      std::ignore = write(stop_pipe[1], "", 1);
    } else if (signal == SIGINT) {
      _exit(128 + signal);
    }
  };
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

bool AwaitStopRequest(std::chrono::milliseconds longest) {
  pollfd watched{stop_pipe[0], POLLIN, 0};
  if (longest.count() > 0) poll(&watched, 1, static_cast<int>(longest.count()));
  return is_stop_requested;
}

void AllowMoreOpenFiles() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Elsewhere `nice` is for the whole process.
void LowerThisThreadsPriority() {
#ifdef __linux__
  constexpr int kYielding = 5;
  std::ignore = nice(kYielding);
#endif
}

bool HasHungUp(int socket) {
#ifdef POLLRDHUP
  pollfd watched{socket, POLLRDHUP, 0};
#else
  pollfd watched{socket, POLLHUP, 0};
#endif
  return poll(&watched, 1, 0) > 0;
}

}  // namespace os
