// Work without the GIL that Ctrl-C can still stop.
#pragma once

#include <chrono>
#include <thread>

#include "object.h"

namespace anabranch::python {

// Takes the GIL on any thread.
class Locked {
 public:
  Locked() = default;
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

class Unlocked {
 public:
  Unlocked() { State() = {Clock::now() + kBetweenChecks, false}; }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    State() = {};
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // Python is ending, and ends this daemon thread by unwinding, which would abort the process.
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

  // Runs Python's signal handlers now and then. If one raises, its exception stays set.
  static bool IsInterrupted(void* /*argument*/ = nullptr) {
    Watch& watch = State();
    if (!watch.has_raised && Clock::now() >= watch.next_check && Py_IsInitialized() != 0) {
      const Locked locked;
      const bool has_raised = PyErr_CheckSignals() != 0;
      watch = {Clock::now() + kBetweenChecks, has_raised};
    }
    return watch.has_raised;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenChecks{50};

  struct Watch {
    Clock::time_point next_check = Clock::time_point::max();
    bool has_raised = false;
  };

  static Watch& State() {
    thread_local Watch watch;
    return watch;
  }

  PyThreadState* thread_ = PyEval_SaveThread();
};

template <class F>
auto WithoutGil(const F& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    WithoutGil([&] { return work(), true; });
  } else {
    auto result = [&] {
      const Unlocked unlocked;
      return work();
    }();
    if (PyErr_Occurred() != nullptr) throw Raised();
    return result;
  }
}

}  // namespace anabranch::python
