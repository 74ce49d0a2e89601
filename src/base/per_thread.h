#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/fork.h"

namespace ab {
namespace detail {

class ThreadValues {
 public:
  virtual ~ThreadValues() = default;
  virtual void Forget(const void* thread) = 0;

  // Tells this thread from every other that is running.
  static const void* ThisThread();
  // Calls Forget when this thread ends, if `values` is still there.
  static void ForgetAtThreadExit(const std::shared_ptr<ThreadValues>& values);
};

}  // namespace detail

// A value for each thread that has set one. It goes when its thread ends or when this object does.
template <class T>
class PerThread {
 public:
  std::optional<T> Get() const {
    const std::lock_guard lock(values_->mutex);
    const auto found = values_->by_thread.find(Values::ThisThread());
    return found == values_->by_thread.end() ? std::nullopt : std::optional(found->second);
  }

  void Set(T value) {
    Values::ForgetAtThreadExit(values_);
    const std::lock_guard lock(values_->mutex);
    std::swap(values_->by_thread[Values::ThisThread()], value);
  }

 private:
  struct Values final : detail::ThreadValues {
    void Forget(const void* thread) override {
      std::unique_lock lock(mutex);
      const auto freed_unlocked = by_thread.extract(thread);
      lock.unlock();
    }

    Mutex mutex;
    std::unordered_map<const void*, T> by_thread;
  };

  std::shared_ptr<Values> values_ = std::make_shared<Values>();
};

}  // namespace ab
