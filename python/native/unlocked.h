// Work without the GIL that Ctrl-C can still stop.
#pragma once

#include <ctime>

#include "arrays.h"

namespace anabranch::python {

using Names = std::vector<std::string>;

class Unlocked {
 public:
  Unlocked() { State() = {Now() + kMillisecondsBetweenChecks, false}; }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { State() = {}; }

  // Runs Python's signal handlers now and then. If one raises, its exception stays set.
  static bool IsInterrupted(void* /*argument*/ = nullptr) {
    Watch& watch = State();
    if (!watch.has_raised && Now() >= watch.next_check) {
      const py::gil_scoped_acquire locked;
      const bool has_raised = PyErr_CheckSignals() != 0;
      watch = {Now() + kMillisecondsBetweenChecks, has_raised};
    }
    return watch.has_raised;
  }

 private:
  static constexpr int64_t kMillisecondsBetweenChecks = 50;

  struct Watch {
    int64_t next_check = INT64_MAX;
    bool has_raised = false;
  };

  static Watch& State() {
    thread_local Watch watch;
    return watch;
  }

  static int64_t Now() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  }

  py::gil_scoped_release released_;
};

template <class F>
auto WithoutGil(const F& work) {
  auto result = [&] {
    const Unlocked unlocked;
    return work();
  }();
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  CollectGarbage();
  return result;
}

void BindModels(py::module_& module);
void BindTraining(py::module_& module);
void BindEager(py::module_& module);

}  // namespace anabranch::python
