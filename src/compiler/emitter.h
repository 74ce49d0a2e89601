// Appends ops to a program, inlining the functions that they call. Part of lowering.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/guards.h"
#include "compiler/program.h"
#include "graph/graph.h"

namespace ab {

// A tensor of the graph, as the program has it.
struct Operand {
  ValueId value = kNoValue;
  ValueId guard = kNoValue;  // When it is alive.
  // If valid, `value` is a handle to a TF1 variable of this type, to be read when it is used.
  DType referent = DType::kInvalid;
};

using Operands = std::vector<Operand>;

class Emitter {
 public:
  // `calls` names the functions that are being inlined, the outermost first.
  Emitter(std::shared_ptr<FunctionLibrary> functions, std::vector<std::string>& calls)
      : functions_(std::move(functions)), calls_(calls), guards_(program_) {}

  // For the body of a step of this program.
  Emitter Nested() const { return {functions_, calls_}; }

  Program& program() { return program_; }
  Guards& guards() { return guards_; }

  Operand AddInput(DType type, DType referent = DType::kInvalid);
  Program Finish(std::span<const Operand> outputs);

  // The value itself: a reference is read here and now.
  ValueId Read(const Operand& operand, ValueId guard);

  Operands EmitOp(const InstancePtr& instance, std::span<const Operand> inputs, ValueId guard);
  Operands EmitCall(const FunctionName& function, std::span<const Operand> inputs,
                    std::span<const DType> output_types, ValueId guard);
  // Appends `step`, given new outputs of these types.
  Operands Emit(Step step, std::span<const DType> output_types, ValueId guard);

  // A program of its own for a function or an op.
  Program LowerNamed(const FunctionName& function) const;

 private:
  Operands EmitControl(const InstancePtr& instance, std::span<const Operand> inputs, ValueId guard);
  Operands EmitExpansion(const InstancePtr& instance, std::span<const Operand> inputs,
                         ValueId guard);
  Program MakeBody(const FunctionName& function, std::span<const DType> input_types,
                   std::span<const DType> output_types) const;

  std::shared_ptr<FunctionLibrary> functions_;
  std::vector<std::string>& calls_;
  Program program_;
  Guards guards_;
};

// The program pruned, unless it needs an op that we lack or a feed. Defined in lower.cc.
Program Checked(Program program);

// Emits the nodes that `fetches` and `targets` need, and returns the fetches. Every step is also
// guarded by `guard`. Defined in lower_graph.cc.
Operands EmitGraph(Emitter& emitter, std::span<const std::pair<Output, Operand>> feeds,
                   std::span<const Output> fetches, std::span<Node* const> targets, ValueId guard);

}  // namespace ab
