// The compiler's one representation: a list of steps in the order in which they run. Each value is
// set once. Control edges are gone, since the order honours them; a pass must not move a step that
// has an effect past another.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "framework/site.h"

namespace ab {

using ValueId = int32_t;
using Values = SmallVector<ValueId, 4>;
inline constexpr ValueId kNoValue = -1;

struct Step;

struct Program {
  // A value whose fact holds a tensor is a constant. No step sets it.
  std::vector<Fact> values;
  std::vector<Step> steps;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  ValueId Add(Fact fact) {
    values.push_back(std::move(fact));
    return static_cast<ValueId>(values.size()) - 1;
  }
  ValueId AddConstant(const Tensor& tensor) { return Add(Fact::OfConstant(tensor)); }
  ValueId AddInput(DType type) { return inputs.emplace_back(Add({type})); }
  bool IsConstant(ValueId value) const { return static_cast<bool>(values[value].value); }

  // Valid until a value is added.
  SmallVector<const Fact*, 4> FactsOf(std::span<const ValueId> ids) const;
};

struct Step {
  enum class Kind : uint8_t {
    kOp,
    kIf,         // Input 0 picks bodies[0] if true, else bodies[1]. The others are its inputs.
    kCase,       // Input 0 is the index of the body; out of range means the last.
    kWhile,      // bodies[0] is the condition, bodies[1] maps the inputs to their next values.
    kFirstLive,  // Inputs are pairs of a condition and a value. Gives the first whose is true.
    kMissing,    // An op that we lack, named by `instance->name`. Lowering leaves none.
  };

  // Beyond kOp it only names the step, and its types need not match the inputs and outputs.
  InstancePtr instance;
  Values inputs{};
  Values outputs{};
  Kind kind = Kind::kOp;
  std::vector<Program> bodies{};
  // A bool scalar: the step is skipped if it is false. This is how TF1's dead tensors are run.
  ValueId guard = kNoValue;
  bool is_target = false;                       // It runs even if nothing uses it.
  std::shared_ptr<const std::string> device{};  // Where its node asks to run, if anywhere.

  // Set by specialising.
  bool will_fail = false;     // Its shapes or constants are wrong.
  bool is_static = false;     // It can be prepared ahead of time.
  std::vector<View> views{};  // If not empty, it only gives new shapes to its inputs' elements.

  bool Is(std::string_view op) const { return kind == Kind::kOp && instance->op->name() == op; }
};

// An instance that serves only to name a step that is no op.
InstancePtr StepName(std::string_view op, std::string name);

// Visits the program, then each body inside it at any depth.
void ForEachProgram(Program& program, FunctionRef<void(Program&)> visit);
void ForEachProgram(const Program& program, FunctionRef<void(const Program&)> visit);

// Whether running it can matter apart from its outputs.
bool HasSideEffects(const Step& step);

// Which of a loop's variables its body passes on unchanged, perhaps through inner loops.
std::vector<bool> Invariants(const Program& body);

// Adds a variable to a loop in `outer`, and returns its number. The body passes it on unchanged.
size_t AddLoopVariable(Program& outer, Step& loop, ValueId initial);

// Each appends steps, another program's or one op, and returns their outputs.
std::vector<ValueId> Append(Program& program, Program callee, std::span<const ValueId> inputs,
                            ValueId guard = kNoValue);
std::vector<ValueId> Append(Program& program, const InstancePtr& instance,
                            std::span<const ValueId> inputs);

// The branch that an If or a Case takes, and whether a While goes on.
size_t ChosenBranch(Step::Kind kind, const Tensor& selector, size_t branches);
bool IsTrue(const Tensor& condition);

// "MatMul", or the kind of a step that is no op.
std::string_view OpNameOf(const Step& step);

// One line a step, for people.
std::string ToString(const Program& program);

}  // namespace ab
