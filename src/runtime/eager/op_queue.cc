#include "runtime/eager/op_queue.h"

namespace ab {

void OpQueue::Enqueue(std::function<std::vector<Tensor>()> run, Handles outputs) {
  ThrowIfFailed();
  auto task = [this, run = std::move(run), outputs = std::move(outputs)] {
    try {
      ThrowIfFailed();
      std::vector<Tensor> results = run();
      for (int i = 0; i < outputs.size(); ++i) outputs[i].Fulfil(std::move(results[i]));
    } catch (...) {
      const std::lock_guard lock(mutex_);
      error_ = CurrentError();
      for (Handle* output : outputs) output->Fail(*error_);
    }
  };
  queue_.Add(std::move(task), most_pending_);
}

void OpQueue::Wait() {
  queue_.Drain();
  ThrowIfFailed();
}

void OpQueue::ClearError() {
  {
    const std::lock_guard lock(mutex_);
    if (!error_) return;
  }
  queue_.Drain();  // What was queued behind the failure must fail too.
  const std::lock_guard lock(mutex_);
  error_.reset();
}

void OpQueue::ThrowIfFailed() {
  const std::lock_guard lock(mutex_);
  if (error_) throw Error(*error_);
}

}  // namespace ab
