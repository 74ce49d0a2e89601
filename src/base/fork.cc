#include "base/fork.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>
#include "base/os/threading.h"

namespace ab {
namespace {

using ForkClock = std::chrono::steady_clock;

// A host that forks from one of its callbacks may itself be what we wait for. The parent then goes
// on after this long, and its child should only exec.
constexpr std::chrono::seconds kLongestForkWait{20};

// A mutex that stays locked for this long may have a holder that waits for one of those taken.
constexpr std::chrono::milliseconds kLongestLockWait{20};

std::atomic<int> fork_depth{0};
std::atomic<int> forks_waiting{0};
std::atomic<int> threads_delaying{0};
thread_local int own_delays = 0;

template <class F>
bool PollUntil(ForkClock::time_point deadline, F is_done) {
  while (!is_done()) {
    if (ForkClock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

}  // namespace

namespace detail {

// The mutexes have no order, so a fork that cannot get one lets all go and starts again.
class ForkLocks {
 public:
  static void Add(ForkLock& entry) {
    const std::lock_guard lock(list_mutex_);
    entry.next_ = std::exchange(first_, &entry);
    if (entry.next_ != nullptr) entry.next_->previous_ = &entry;
  }

  static void Remove(ForkLock& entry) {
    const std::lock_guard lock(list_mutex_);
    (entry.previous_ == nullptr ? first_ : entry.previous_->next_) = entry.next_;
    if (entry.next_ != nullptr) entry.next_->previous_ = entry.previous_;
  }

  static void BeforeFork() {
    ++forks_waiting;
    const ForkClock::time_point deadline = ForkClock::now() + kLongestForkWait;
    if (own_delays == 0) PollUntil(deadline, [] { return threads_delaying == 0; });
    if (PollUntil(deadline, TryLockAll)) return;
    list_mutex_.lock();
    holds_all_ = false;
  }

  static void InParent() {
    if (holds_all_) UnlockUpTo(nullptr);
    list_mutex_.unlock();
    --forks_waiting;
  }

  static void InChild() {
    ++fork_depth;
    forks_waiting = 0;
    threads_delaying = own_delays > 0 ? 1 : 0;
    for (ForkLock* at = first_; holds_all_ && at != nullptr; at = at->next_)
      at->methods_.reset(at->mutex_);
    list_mutex_.unlock();
  }

 private:
  static bool TryLockAll() {
    list_mutex_.lock();
    for (ForkLock* at = first_; at != nullptr; at = at->next_) {
      const auto try_lock = [at] { return at->methods_.try_lock(at->mutex_); };
      if (try_lock() || PollUntil(ForkClock::now() + kLongestLockWait, try_lock)) continue;
      UnlockUpTo(at);
      list_mutex_.unlock();
      return false;
    }
    return holds_all_ = true;
  }

  static void UnlockUpTo(const ForkLock* end) {
    for (ForkLock* at = first_; at != end; at = at->next_) at->methods_.unlock(at->mutex_);
  }

  static inline constinit std::mutex list_mutex_;
  static inline constinit ForkLock* first_ = nullptr;
  static inline constinit bool holds_all_ = false;
};

ForkLock::ForkLock(void* mutex, const Methods& methods) : mutex_(mutex), methods_(methods) {
  ForkLocks::Add(*this);
}

ForkLock::~ForkLock() { ForkLocks::Remove(*this); }

[[maybe_unused]] const bool kForkHandlers =
    os::OnFork(ForkLocks::BeforeFork, ForkLocks::InParent, ForkLocks::InChild);

}  // namespace detail

int ForkDepth() { return fork_depth.load(std::memory_order_relaxed); }

ScopedForkDelay::ScopedForkDelay() {
  if (own_delays++ > 0) return;
  PollUntil(ForkClock::time_point::max(), [] {
    ++threads_delaying;
    if (forks_waiting == 0) return true;
    --threads_delaying;
    return false;
  });
}

ScopedForkDelay::~ScopedForkDelay() {
  if (--own_delays == 0) --threads_delaying;
}

}  // namespace ab
