// A specialised program, ready to run: a flat list of prepared kernels.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "compiler/program.h"
#include "framework/prepared.h"
#include "runtime/plan/profile.h"

namespace ab {

// A plan never changes, so many threads may run it at once, each in a Frame of its own.
class Plan {
 public:
  // The tensors of one run. A frame that a run has thrown through must not be used again.
  class Frame {
   public:
    explicit Frame(const Plan& plan);

    // Points the frame at `arena`, which has the plan's arena_size().
    void Bind(std::byte* arena);

   private:
    friend Plan;

    const Plan* plan_;
    std::byte* arena_ = nullptr;
    std::vector<Tensor> slots_;
    std::vector<Tensor*> locations_;  // Of each value: its slot, or the plan's constant.
    std::vector<Tensor*> operands_;
    std::vector<DynamicOp> dynamic_ops_;
    std::vector<Frame> bodies_;
    std::vector<Tensor> arguments_;  // What a body is given and gives.
  };

  Plan(const Program& program, bool use_arena);

  size_t arena_size() const { return own_arena_size_ + bodies_arena_size_; }

  // `profile` may be null.
  void Run(Frame& frame, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           const Environment& environment, Profile* profile) const;

 private:
  struct Range {
    uint32_t begin = 0;
    uint32_t size = 0;

    template <class T>
    std::span<T> In(std::vector<T>& all) const {
      return {all.data() + begin, size};
    }
    template <class T>
    std::span<const T> In(const std::vector<T>& all) const {
      return {all.data() + begin, size};
    }
  };

  struct Instruction {
    Step::Kind kind;
    InstancePtr instance;
    ValueId guard;
    std::unique_ptr<const PreparedOp> prepared{};  // An op without one is dynamic.
    uint32_t dynamic_op = 0;
    uint64_t donated = 0;
    Range inputs{};    // In operands_.
    Range outputs{};   // In operands_.
    Range releases{};  // In operands_: heap tensors that nothing needs afterwards.
    Range bodies{};
  };

  struct ArenaValue {
    ValueId id;
    int64_t offset;
    DType dtype;
    Shape shape;
  };

  struct Result {
    ValueId id;
    bool is_moved;
  };

  struct DynamicStep {
    InstancePtr instance;
    std::vector<Tensor> constants;
  };

  class Builder;

  void RunSteps(Frame& frame, std::span<Tensor> outputs, const Environment& environment,
                Profile* profile) const;
  void RunOp(const Instruction& instruction, Frame& frame, const Environment& environment,
             Profile* profile) const;
  void RunControl(const Instruction& instruction, Frame& frame, const Environment& environment,
                  Profile* profile) const;
  // Replaces the inputs by the outputs. They are moved, so that a list can be changed in place.
  void RunAsBody(Frame& frame, std::span<Tensor> arguments, const Environment& environment,
                 Profile* profile) const;

  std::vector<Instruction> instructions_;
  std::vector<ValueId> operands_;
  std::vector<ValueId> inputs_;  // kNoValue for one that nothing reads.
  std::vector<Result> results_;
  // By value; no tensor for one that is no constant. Kernels only read them.
  mutable std::vector<Tensor> constants_;
  std::vector<ArenaValue> arena_values_;
  std::vector<DynamicStep> dynamic_steps_;
  std::vector<Plan> bodies_;
  size_t own_arena_size_ = 0;
  size_t bodies_arena_size_ = 0;
};

}  // namespace ab
