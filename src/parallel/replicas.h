// The library under the parallel device: one op, run on several devices at once.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/fork.h"
#include "base/task_queue.h"
#include "parallel/parallel_tensor.h"
#include "runtime/eager/context.h"

namespace ab {

// A fixed list of component devices, each with a thread and an equal share of the cores. All
// components run ops in the same order, whichever threads ask, so collectives meet their partners.
class Replicas {
 public:
  // One op on its way through the components.
  class StartedOp;
  using Inputs = std::span<const ParallelTensor* const>;
  using Outputs = std::vector<std::unique_ptr<ParallelTensor>>;

  // If `is_async`, Join need not wait.
  explicit Replicas(std::vector<const DeviceName*> devices, bool is_async = false);

  int size() const { return static_cast<int>(devices_.size()); }

  // Puts each of `components` on its device. Throws INVALID_ARGUMENT unless there is one for each.
  std::unique_ptr<ParallelTensor> Pack(Context& context, const Handles& components) const;

  // Runs the op that `operation` names, with its attributes and its cancellation, on `inputs`.
  // The first error cancels the other components, and is thrown with its component's name.
  Outputs Execute(const Operation& operation, Inputs inputs, int most_outputs);

  // The same in two halves. An asynchronous Join returns at once if `expected_shapes` gives a
  // complete shape for every output; an error then comes from the outputs and from AsyncWait.
  std::shared_ptr<StartedOp> StartExecute(const Operation& operation, Inputs inputs,
                                          int most_outputs);
  Outputs Join(StartedOp& started, std::span<const Shape> expected_shapes = {});

  // Waits for all that was started, and throws the first error that no Join has reported.
  void AsyncWait();

 private:
  std::vector<Operation> Split(const Operation& operation, Inputs inputs) const;
  Operation PartOf(const Operation& operation, Inputs inputs, int component) const;
  void RequireAllComponents(const Operation& operation, Inputs inputs) const;
  bool IsSmall(const Operation& operation, Inputs inputs) const;
  Outputs ExecuteInTurn(const Operation& operation, Inputs inputs, int most_outputs) const;
  // With `caller_helps`, the caller runs the first component itself if that one is idle.
  void Launch(const std::shared_ptr<StartedOp>& started, bool caller_helps);
  void RunComponent(const std::shared_ptr<StartedOp>& started, int index);

  const std::vector<const DeviceName*> devices_;
  const bool is_async_;

  Mutex order_;  // Held while an op takes its place in every component's queue.
  std::atomic<int> unfinished_{0};
  Mutex failures_mutex_;
  std::vector<std::shared_ptr<StartedOp>> unreported_failures_;
  std::vector<TaskQueue> queues_;  // Last, so that they finish while the rest is alive.
};

}  // namespace ab
