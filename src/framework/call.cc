#include "framework/call.h"

#include "base/cancellation.h"
#include "framework/confinement.h"

namespace ab {

void Environment::CheckAlive() const {
  if (cancellation != nullptr) cancellation->ThrowIfRequested();
  if (deadline != Clock::time_point::max() && Clock::now() > deadline) {
    throw DeadlineExceeded("the run took longer than its timeout");
  }
}

bool Environment::Await(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
                        double seconds, FunctionRef<bool()> is_ready) const {
  for (const Clock::time_point start = Clock::now(); !is_ready();
       changed.wait_for(lock, Cancellation::kPollInterval)) {
    CheckAlive();
    if (std::chrono::duration<double>(Clock::now() - start).count() >= seconds) return false;
  }
  return true;
}

Path Call::PathOf(std::string text) const {
  if (!instance_.op->uses_files) throw Internal("the op must be marked UsesFiles");
  return {std::move(text), WithinConfinement(instance_, environment_.files)};
}

Tensor& Call::Allocate(int index, const Shape& shape) {
  RequireAllocating();
  // A kernel that computes in float finds the widened type in the instance that it is given.
  return output(index) = Tensor(RuntimeType(instance_.output_types[index]), shape);
}

void Call::SetOutput(int index, Tensor value) {
  RequireAllocating();
  output(index) = std::move(value);
}

Tensor Call::TakeInput(int index) {
  RequireAllocating();
  if (index < 64 && (donated_ >> index & 1) != 0) return std::move(*inputs_[index]);
  return input(index);
}

void Call::RequireAllocating() const {
  if (!instance_.op->allocates_outputs) throw Internal("the op must be marked AllocatesOutputs");
}

}  // namespace ab
