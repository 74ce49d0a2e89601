#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/fork.h"
#include "base/task_queue.h"
#include "runtime/eager/handle.h"

namespace ab {

// Says when eager ops run: at once on the caller, or in order on a thread of its own.
//
// After an asynchronous op fails, the ops queued behind it fail with the same error, and so do new
// ones until ClearError.
class OpQueue {
 public:
  // `most_pending`, if positive, makes a caller wait while that many ops are unfinished.
  explicit OpQueue(bool is_async, int most_pending = 0)
      : is_async_(is_async), most_pending_(most_pending) {}

  bool is_async() const { return is_async_; }

  // Queues `run`, whose results or error will settle the pending handles `outputs`.
  void Enqueue(std::function<std::vector<Tensor>()> run, Handles outputs);

  // Waits for the queued ops, and throws the error if there is one.
  void Wait();
  void ClearError();

 private:
  void ThrowIfFailed();

  const bool is_async_;
  const int most_pending_;
  Mutex mutex_;
  std::optional<Error> error_;
  TaskQueue queue_;  // Last, so that it finishes its tasks while the rest is alive.
};

}  // namespace ab
