#include "runtime/eager/recorder.h"

namespace ab {

void Recorder::Stop() {
  for (Recorder** link = &innermost_; *link != nullptr; link = &(*link)->outer_) {
    if (*link != this) continue;
    *link = outer_;
    return;
  }
}

Handles Recorder::Intercept(const Operation& operation, int most_outputs) {
  struct Outside {
    Recorder* recorder = std::exchange(innermost_, innermost_->outer_);
    ~Outside() { innermost_ = recorder; }
  } const outside;
  return outside.recorder->Record(operation, most_outputs);
}

}  // namespace ab
