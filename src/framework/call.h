// What a kernel sees while it runs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string_view>

#include "base/path.h"
#include "framework/instance.h"
#include "tensor/tensor.h"

namespace ab {

class Cancellation;
class Resources;

// Where a kernel runs. Only ops with an Effect may look at it.
struct Environment {
  using Clock = std::chrono::steady_clock;

  // For work that is no part of a run, such as folding constants. It can reach no file.
  static Environment Sealed(Resources* resources = nullptr) {
    return {FileAccess::None(), resources};
  }

  // It has no default, so nothing runs until someone has said what it may do.
  std::reference_wrapper<const FileAccess> files;
  Resources* resources = nullptr;         // The session's, or the eager device's.
  Resources* shared_resources = nullptr;  // Common to all devices of the context.
  std::string_view device{};
  Cancellation* cancellation = nullptr;  // May be null.
  Clock::time_point deadline = Clock::time_point::max();

  // Tells apart the runs that exchange tensors with other tasks.
  static constexpr int64_t kNoStep = -1;
  int64_t step_id = kNoStep;

  // Throws CANCELLED or DEADLINE_EXCEEDED if the run should stop.
  void CheckAlive() const;
  // Waits until `is_ready`, and throws as CheckAlive does. False if `seconds` pass first.
  bool Await(std::unique_lock<std::mutex>& lock, std::condition_variable& changed, double seconds,
             FunctionRef<bool()> is_ready) const;
};

// Inputs are numbered with lists spread out. No output overlaps an input.
class Call {
 public:
  // Bit i of `donated` says that nothing reads input i after this call.
  Call(const OpInstance& instance, std::span<Tensor* const> inputs,
       std::span<Tensor* const> outputs, const Environment& environment, uint64_t donated = 0)
      : instance_(instance),
        inputs_(inputs),
        outputs_(outputs),
        environment_(environment),
        donated_(donated) {}

  const OpInstance& instance() const { return instance_; }
  const Attrs& attrs() const { return instance_.attrs; }
  const Environment& environment() const { return environment_; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }

  const Tensor& input(int index) const { return *inputs_[index]; }
  // Already allocated, with the shape that the rule gave, unless the op AllocatesOutputs.
  Tensor& output(int index) const { return *outputs_[index]; }

  // For an op that is marked UsesFiles: a path with this run's permissions. The second takes it
  // from an input of one string.
  Path PathOf(std::string text) const;
  Path PathIn(int index) const { return PathOf(std::string(input(index).scalar<String>().view())); }

  // The rest is for ops that are marked AllocatesOutputs. Only they may keep an input or pass it
  // on, because other ops' inputs may lie in memory that the plan reuses.

  Tensor& Allocate(int index, const Shape& shape);
  void SetOutput(int index, Tensor value);
  // The input, moved if nothing else needs it, so that it may turn out to be unique.
  Tensor TakeInput(int index);

 private:
  void RequireAllocating() const;

  const OpInstance& instance_;
  std::span<Tensor* const> inputs_;
  std::span<Tensor* const> outputs_;
  const Environment& environment_;
  uint64_t donated_;
};

}  // namespace ab
