// What lets a forked child go on with its parent's models. The child has only the thread that
// forked, so no other may hold a lock, or be building something, at that moment.
#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>

namespace ab {

// How many forks lie between the first process and this one.
int ForkDepth();

// A fork waits for these scopes to end, and new ones wait for the fork. They nest. Do not enter one
// with a Mutex locked.
class ScopedForkDelay {
 public:
  ScopedForkDelay();
  ScopedForkDelay(const ScopedForkDelay&) = delete;
  ScopedForkDelay& operator=(const ScopedForkDelay&) = delete;
  ~ScopedForkDelay();
};

namespace detail {

// An entry in the list of all that a fork locks.
class ForkLock {
 public:
  struct Methods {
    bool (*try_lock)(void* mutex);
    void (*unlock)(void* mutex);
    void (*reset)(void* mutex);
  };

  ForkLock(void* mutex, const Methods& methods);
  ForkLock(const ForkLock&) = delete;
  ForkLock& operator=(const ForkLock&) = delete;
  ~ForkLock();

 private:
  friend class ForkLocks;

  void* mutex_;
  const Methods& methods_;
  ForkLock* previous_ = nullptr;
  ForkLock* next_ = nullptr;
};

template <class Base>
class ForkSafe : public Base {
  static constexpr ForkLock::Methods kMethods = {
      [](void* mutex) { return static_cast<Base*>(mutex)->try_lock(); },
      [](void* mutex) { static_cast<Base*>(mutex)->unlock(); },
      // In the child the thread has another id, and so cannot unlock what knows its owner.
      [](void* mutex) { std::construct_at(static_cast<Base*>(mutex)); }};

  ForkLock entry_{static_cast<Base*>(this), kMethods};
};

}  // namespace detail

// The standard mutexes, but never locked in a child. Only making one costs more. Hold one briefly,
// and never while waiting for the host.
using Mutex = detail::ForkSafe<std::mutex>;
using RecursiveMutex = detail::ForkSafe<std::recursive_mutex>;
using SharedMutex = detail::ForkSafe<std::shared_mutex>;

}  // namespace ab
