#include "runtime/plan/plan.h"

#include <chrono>

#include "base/cancellation.h"

namespace ab {
namespace {

using Clock = Environment::Clock;

// Environment::CheckAlive, with the usual case inline.
void CheckAlive(const Environment& environment) {
  if (environment.deadline != Clock::time_point::max() ||
      (environment.cancellation != nullptr && environment.cancellation->requested())) [[unlikely]] {
    environment.CheckAlive();
  }
}

Tensor Take(std::span<Tensor* const> inputs, size_t index, uint64_t donated) {
  if (index < 64 && (donated >> index & 1) != 0) return std::move(*inputs[index]);
  return *inputs[index];
}

Tensor FirstLive(std::span<Tensor* const> inputs, uint64_t donated) {
  for (size_t i = 0; i < inputs.size(); i += 2) {
    Require(inputs[i]->rank() == 0, "the predicate must be a scalar, but is {}", *inputs[i]);
    if (IsTrue(*inputs[i])) return Take(inputs, i + 1, donated);
  }
  throw InvalidArgument("the tensor has no value, because it lies in a branch that was not taken");
}

}  // namespace

void Plan::Run(Frame& frame, std::span<const Tensor> inputs, std::span<Tensor> outputs,
               const Environment& environment, Profile* profile) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] != kNoValue) frame.slots_[inputs_[i]] = inputs[i];
  }
  RunSteps(frame, outputs, environment, profile);
}

void Plan::RunAsBody(Frame& frame, std::span<Tensor> arguments, const Environment& environment,
                     Profile* profile) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] == kNoValue) {
      arguments[i].Reset();
    } else {
      frame.slots_[inputs_[i]] = std::move(arguments[i]);
    }
  }
  RunSteps(frame, arguments, environment, profile);
}

void Plan::RunSteps(Frame& frame, std::span<Tensor> outputs, const Environment& environment,
                    Profile* profile) const {
  CheckAlive(environment);
  for (const Instruction& instruction : instructions_) {
    if (instruction.guard == kNoValue || IsTrue(*frame.locations_[instruction.guard])) {
      if (instruction.kind == Step::Kind::kOp) {
        RunOp(instruction, frame, environment, profile);
      } else {
        RunControl(instruction, frame, environment, profile);
      }
    }
    for (Tensor* dead : instruction.releases.In(frame.operands_)) dead->Reset();
    CheckAlive(environment);
  }
  for (size_t i = 0; i < results_.size(); ++i) {
    Tensor& result = *frame.locations_[results_[i].id];
    if (results_[i].is_moved) {
      outputs[i] = std::move(result);
    } else {
      outputs[i] = result;
    }
  }
}

void Plan::RunOp(const Instruction& instruction, Frame& frame, const Environment& environment,
                 Profile* profile) const {
  const std::span<Tensor*> inputs = instruction.inputs.In(frame.operands_);
  const Clock::time_point start = profile == nullptr ? Clock::time_point() : Clock::now();
  const PreparedOp& op = instruction.prepared
                             ? *instruction.prepared
                             : frame.dynamic_ops_[instruction.dynamic_op].PrepareFor(inputs);
  op.Run(inputs, instruction.outputs.In(frame.operands_), environment, instruction.donated);
  if (profile != nullptr) {
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    profile->Add(instruction.instance, elapsed.count(), op.flops());
  }
}

void Plan::RunControl(const Instruction& instruction, Frame& frame, const Environment& environment,
                      Profile* profile) const {
  const std::span<Tensor*> inputs = instruction.inputs.In(frame.operands_);
  const std::span<Tensor*> outputs = instruction.outputs.In(frame.operands_);
  const std::span<const Plan> bodies = instruction.bodies.In(bodies_);
  const std::span<Frame> frames = instruction.bodies.In(frame.bodies_);
  const std::span<Tensor> arguments = frame.arguments_;
  try {
    if (instruction.kind == Step::Kind::kFirstLive) {
      *outputs[0] = FirstLive(inputs, instruction.donated);
      return;
    }
    const size_t first = instruction.kind == Step::Kind::kWhile ? 0 : 1;
    for (size_t i = first; i < inputs.size(); ++i) {
      arguments[i - first] = Take(inputs, i, instruction.donated);
    }
    if (instruction.kind == Step::Kind::kWhile) {
      for (Tensor condition;;) {
        bodies[0].Run(frames[0], arguments, {&condition, 1}, environment, profile);
        if (!IsTrue(condition)) break;
        bodies[1].RunAsBody(frames[1], arguments, environment, profile);
      }
    } else {
      const size_t branch = ChosenBranch(instruction.kind, *inputs[0], bodies.size());
      bodies[branch].RunAsBody(frames[branch], arguments, environment, profile);
    }
    for (size_t i = 0; i < outputs.size(); ++i) *outputs[i] = std::move(arguments[i]);
  } catch (const Error& error) {
    throw error.Within(instruction.instance->Describe());
  }
}

}  // namespace ab
