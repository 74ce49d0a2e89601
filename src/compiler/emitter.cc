#include "compiler/emitter.h"

#include <algorithm>

#include "base/limits.h"
#include "compiler/differentiate.h"
#include "compiler/expansion.h"
#include "compiler/lower.h"
#include "graph/optimizers.h"

namespace ab {
namespace {

// Stands for any type where one is expected, as for a loop's condition.
constexpr DType kAnyType[] = {DType::kInvalid};

bool OnlyForwards(std::string_view op) {
  return op == "Identity" || op == "IdentityN" || op == "Snapshot" ||
         op == "PlaceholderWithDefault";
}

// A function's stateful nodes run even if nothing in it waits for them.
std::vector<Node*> NodesWithEffects(const FunctionBody& body) {
  std::vector<Node*> nodes = body.control_results;
  for (const auto& node : body.graph->nodes()) {
    const OpDef* op = node->instance->op;
    if (op != nullptr ? op->effect >= Effect::kWrites
                      : node->function && node->function->signature().is_stateful) {
      nodes.push_back(node.get());
    }
  }
  return nodes;
}

// An optimizer must keep what is fetched, so that is an Identity and not the function's last op.
FunctionBody OptimizedBody(const FunctionBody& body) {
  std::vector<Output> results = body.results;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].node->signature() == nullptr) continue;
    results[i] = {
        &body.graph->AddNode({fmt::format("result>{}", i), "Identity"}, {&body.results[i], 1}), 0};
  }
  return Optimized(*body.graph, body.arguments, results, NodesWithEffects(body));
}

}  // namespace

Operand Emitter::AddInput(DType type, DType referent) {
  program_.inputs.push_back(program_.Add({type}));
  return {program_.inputs.back(), kNoValue, referent};
}

Program Emitter::Finish(std::span<const Operand> outputs) {
  for (const Operand& output : outputs) {
    ValueId value = Read(output, output.guard);
    if (output.guard != kNoValue) {
      const Guards::Guarded only[] = {{output.guard, value}};
      value = guards_.FirstLive(only, kNoValue, StepName("Merge", "fetch"));
      program_.steps.back().is_target = true;  // Even a constant cannot be fetched if it is dead.
    }
    program_.outputs.push_back(value);
  }
  return std::move(program_);
}

ValueId Emitter::Read(const Operand& operand, ValueId guard) {
  if (operand.referent == DType::kInvalid) return operand.value;
  const InstancePtr read = Instantiate(GetOp("ReadVariableOp"), {{"dtype", operand.referent}});
  return Emit({read, {operand.value}}, read->output_types, guard).front().value;
}

Operands Emitter::Emit(Step step, std::span<const DType> output_types, ValueId guard) {
  Operands outputs;
  outputs.reserve(output_types.size());
  for (const DType type : output_types) {
    step.outputs.push_back(program_.Add({RuntimeType(type)}));
    outputs.push_back(
        {step.outputs.back(), guard, IsRef(type) ? WithoutRef(type) : DType::kInvalid});
  }
  step.guard = guard;
  program_.steps.push_back(std::move(step));
  return outputs;
}

Operands Emitter::EmitOp(const InstancePtr& instance, std::span<const Operand> inputs,
                         ValueId guard) {
  const std::string_view op = instance->op->name();
  if (op == "NoOp" || op == "ControlTrigger") return {};
  if (op == "Const") {
    return {{program_.Add(std::move(Infer(*instance, {}).outputs.front())), guard}};
  }
  if (OnlyForwards(op)) {
    Operands outputs;
    for (const Operand& input : inputs) outputs.push_back({Read(input, guard), guard});
    return outputs;
  }
  if (CallsFunctions(*instance->op)) return EmitControl(instance, inputs, guard);

  Step step{instance};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool wants_reference = IsRef(instance->input_types[i]);
    if (wants_reference && inputs[i].referent == DType::kInvalid) {
      throw InvalidArgument("{} needs a variable as input {}, not a value", instance->Describe(),
                            i);
    }
    step.inputs.push_back(wants_reference ? inputs[i].value : Read(inputs[i], guard));
  }
  Operands outputs = Emit(std::move(step), instance->output_types, guard);
  // An op that takes a reference and gives one gives the same.
  if (!inputs.empty() && !outputs.empty() && IsRef(instance->input_types.front()) &&
      instance->output_types.front() == instance->input_types.front()) {
    outputs.front().value = inputs.front().value;
  }
  return outputs;
}

Operands Emitter::EmitControl(const InstancePtr& instance, std::span<const Operand> inputs,
                              ValueId guard) {
  const Attrs& attrs = instance->attrs;
  const std::string_view op = instance->op->name();
  const std::span<const DType> in = instance->input_types;
  const std::span<const DType> out = instance->output_types;
  if (instance->op->expand != nullptr) return EmitExpansion(instance, inputs, guard);
  if (op.ends_with("Call")) return EmitCall(attrs.GetFunction("f"), inputs, out, guard);

  Step step{instance};
  for (const Operand& input : inputs) step.inputs.push_back(Read(input, guard));
  if (op == "SymbolicGradient") {
    Program gradient = LowerSymbolicGradient(*instance, LowerNamed(attrs.GetFunction("f")));
    Operands outputs;
    for (const ValueId id : Append(program_, std::move(gradient), step.inputs, guard))
      outputs.push_back({id, guard});
    return outputs;
  }
  if (op.ends_with("While")) {
    step.kind = Step::Kind::kWhile;
    step.bodies.push_back(MakeBody(attrs.GetFunction("cond"), in, kAnyType));
    step.bodies.push_back(MakeBody(attrs.GetFunction("body"), in, out));
  } else if (op.ends_with("If")) {
    step.kind = Step::Kind::kIf;
    step.bodies.push_back(MakeBody(attrs.GetFunction("then_branch"), in.subspan(1), out));
    step.bodies.push_back(MakeBody(attrs.GetFunction("else_branch"), in.subspan(1), out));
  } else {
    step.kind = Step::Kind::kCase;
    for (const FunctionName& branch : attrs.GetFunctions("branches")) {
      step.bodies.push_back(MakeBody(branch, in.subspan(1), out));
    }
  }
  return Emit(std::move(step), out, guard);
}

Operands Emitter::EmitExpansion(const InstancePtr& instance, std::span<const Operand> inputs,
                                ValueId guard) try {
  const auto lower = [&](const FunctionName& function) { return LowerNamed(function); };
  Expansion expansion{instance, {}, lower};
  Values arguments;
  for (const Operand& input : inputs) {
    arguments.push_back(Read(input, guard));
    expansion.constants.push_back(program_.values[arguments.back()].value);
  }
  instance->op->expand(expansion);
  const Program& made = expansion.program;
  Require(std::ranges::equal(made.outputs, instance->output_types, {},
                             [&](ValueId id) { return made.values[id].dtype; }),
          "what it gives does not have the types that it is said to");
  Operands outputs;
  for (const ValueId id : Append(program_, std::move(expansion.program), arguments, guard))
    outputs.push_back({id, guard});
  return outputs;
} catch (const Error& error) {
  throw error.Within(instance->Describe());
}

Program Emitter::LowerNamed(const FunctionName& function) const {
  const OpDef* op = FindOp(function.name);
  const FunctionPtr found = op == nullptr ? functions_->Get(function.name) : nullptr;
  const Signature& signature = op == nullptr ? found->signature() : op->signature();
  Attrs attrs = function.attrs ? *function.attrs : Attrs();
  CompleteAttrs(signature, attrs);
  Emitter body = Nested();
  Operands inputs;
  for (const DType type : TypesOf(signature.inputs, attrs)) inputs.push_back(body.AddInput(type));
  return Checked(body.Finish(
      op != nullptr
          ? body.EmitOp(Instantiate(*op, attrs), inputs, kNoValue)
          : body.EmitCall(function, inputs, TypesOf(signature.outputs, attrs), kNoValue)));
}

Program Emitter::MakeBody(const FunctionName& function, std::span<const DType> input_types,
                          std::span<const DType> output_types) const {
  Emitter body = Nested();
  Operands inputs;
  for (const DType type : input_types) inputs.push_back(body.AddInput(type));
  return body.Finish(body.EmitCall(function, inputs, output_types, kNoValue));
}

Operands Emitter::EmitCall(const FunctionName& function, std::span<const Operand> inputs,
                           std::span<const DType> output_types, ValueId guard) {
  if (std::ranges::count(calls_, function.name) != 0) {
    throw Unimplemented("the function '{}' calls itself, and recursion is not supported",
                        function.name);
  }
  Require(calls_.size() < kMaxFunctionDepth, "calls are nested more than {} deep",
          kMaxFunctionDepth);
  FunctionBody body = MakeFunctionBody(functions_, function);
  if (!Optimizers().empty()) body = OptimizedBody(body);
  Require(inputs.size() == body.arguments.size() && output_types.size() == body.results.size(),
          "the function '{}' takes {} tensors and gives {}, but is called with {} for {}",
          function.name, body.arguments.size(), body.results.size(), inputs.size(),
          output_types.size());
  const auto check_type = [&](std::string_view role, size_t i, DType declared, DType given) {
    Require(declared == given || declared == DType::kInvalid || given == DType::kInvalid,
            "{} {} of the function '{}' is {}, but the call has {}", role, i, function.name,
            declared, given);
  };

  std::vector<std::pair<Output, Operand>> feeds;
  feeds.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId value = Read(inputs[i], guard);
    check_type("input", i, body.arguments[i].dtype(), program_.values[value].dtype);
    feeds.emplace_back(body.arguments[i], Operand{value, guard});
  }
  calls_.push_back(function.name);
  Operands results = EmitGraph(*this, feeds, body.results, NodesWithEffects(body), guard);
  calls_.pop_back();
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = {Read(results[i], results[i].guard), results[i].guard};
    check_type("output", i, program_.values[results[i].value].dtype, output_types[i]);
  }
  return results;
}

}  // namespace ab
