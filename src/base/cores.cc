#include "base/cores.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/limits.h"

namespace ab {

const Cores& AvailableCores() {
  using Clock = std::chrono::steady_clock;
  // Asking the system takes as long as a small kernel.
  constexpr std::chrono::milliseconds kRemembered{10};
  thread_local Cores cores{};
  thread_local Clock::time_point valid_until{};
  // Not a guarded static, which a fork could catch half made.
  static constinit std::atomic<int> quota{0};

  const Clock::time_point now = Clock::now();
  if (now < valid_until && cores.count > 1) return cores;
  valid_until = now + kRemembered;
  if (quota.load(std::memory_order_relaxed) == 0)
    quota =
        static_cast<int>(std::min<int64_t>(os::QuotaCores().value_or(kMaxThreads), kMaxThreads));
  cores.mask = os::OwnCores();
  cores.count = std::clamp(static_cast<int>(cores.mask.count()), 1, quota.load());
  return cores;
}

}  // namespace ab
