#include "cli/interrupt.h"

#include <atomic>
#include <csignal>

namespace anabranch::cli {
namespace {

std::atomic<bool> is_interrupted{false};

}  // namespace

void CatchInterrupts() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { is_interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

bool IsInterrupted() { return is_interrupted.load(std::memory_order_relaxed); }

}  // namespace anabranch::cli
