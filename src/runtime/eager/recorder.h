// Tapes and tracers see the ops that a client runs on their thread, the innermost first.
#pragma once

#include "runtime/eager/context.h"

namespace ab {

class Recorder {
 public:
  // Runs an op as the client's own: through this thread's recorders, if it has any.
  static Handles Execute(const Operation& operation, int most_outputs) {
    if (innermost_ == nullptr) [[likely]]
      return operation.context().Execute(operation, most_outputs);
    return Intercept(operation, most_outputs);
  }

  // It records from when it is made until it is stopped, on that thread.
  Recorder() : outer_(std::exchange(innermost_, this)) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() { Stop(); }

  void Stop();

 protected:
  // Calls of Execute from here go to the next recorder out.
  virtual Handles Record(const Operation& operation, int most_outputs) = 0;

 private:
  static Handles Intercept(const Operation& operation, int most_outputs);

  static inline constinit thread_local Recorder* innermost_ = nullptr;
  Recorder* outer_;
};

}  // namespace ab
