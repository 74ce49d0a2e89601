#include "base/budget.h"

#include <atomic>
#include <cstdlib>

#include "base/arena_pool.h"
#include "base/error.h"
#include "base/os/process.h"

namespace ab {
namespace {

size_t LimitFromEnvironment() {
  return std::strtoull(os::Variable("ANABRANCH_MEMORY_LIMIT").value_or("").c_str(), nullptr, 10);
}

std::atomic<size_t> memory_limit{LimitFromEnvironment()};
std::atomic<size_t> memory_held{0};

}  // namespace

void SetMemoryLimit(size_t bytes) { memory_limit = bytes; }

size_t Charge(size_t bytes) {
  const size_t limit = memory_limit.load(std::memory_order_relaxed);
  if (limit == 0) return 0;
  for (size_t held = memory_held.load(std::memory_order_relaxed);;) {
    if (held <= limit && bytes <= limit - held) {
      if (memory_held.compare_exchange_weak(held, held + bytes, std::memory_order_relaxed))
        return bytes;
    } else if (FreeIdleArenas()) {
      held = memory_held.load(std::memory_order_relaxed);
    } else {
      throw ResourceExhausted(
          "{} more bytes would pass the memory limit of {}, of which {} are in use. Try a smaller "
          "batch or a higher limit.",
          bytes, limit, held);
    }
  }
}

void Refund(size_t charged) noexcept {
  if (charged != 0) memory_held.fetch_sub(charged, std::memory_order_relaxed);
}

void RequireRoom(size_t bytes) {
  constexpr size_t kWorthChecking = size_t{1} << 16;
  if (bytes >= kWorthChecking) Refund(Charge(bytes));
}

}  // namespace ab
