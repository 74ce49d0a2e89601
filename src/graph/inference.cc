#include "graph/inference.h"

#include <algorithm>
#include <unordered_map>

#include "base/cpu.h"
#include "framework/prepared.h"
#include "graph/order.h"
#include "graph/partial_shape.h"

namespace ab {
namespace {

// Shape arithmetic is evaluated, so that a later Reshape knows its shape. Nothing bigger is.
constexpr int64_t kMostEvaluatedElements = 256;

bool IsInferred(const Node& node) { return std::ssize(node.facts) == node.num_outputs(); }

Fact Dereferenced(Output output) {
  if (!IsInferred(*output.node)) return {WithoutRef(output.dtype())};  // It closes a loop.
  const Fact& fact = output.node->facts[output.index];
  if (!IsRef(output.dtype())) return fact;
  return {WithoutRef(output.dtype()), fact.contents ? fact.contents->shape : Shape::UnknownRank()};
}

bool IsSmall(const Fact& fact) {
  return IsPlain(fact.dtype) && fact.shape.is_complete() &&
         fact.shape.num_elements() <= kMostEvaluatedElements;
}

// The compiler turns these into a program's structure.
bool IsControlFlow(const Node& node) {
  const auto names_function = [](const Attrs::Entry& attr) {
    return KindOf(attr.second) == AttrKind::kFunction ||
           KindOf(attr.second) == AttrKind::kFunctionList;
  };
  return node.Is("Switch") || node.Is("Merge") || node.Is("Enter") || node.Is("LoopCond") ||
         node.Is("NextIteration") || node.Is("Exit") ||
         std::ranges::any_of(node.attrs(), names_function);
}

// Whether running its kernel on its inputs is all there is to it.
bool IsPure(const Node& node) {
  const OpDef* op = node.instance->op;
  return op != nullptr && op->effect == Effect::kNone && !op->stateful && !node.HasPlaceholders() &&
         !node.op_name.starts_with("Placeholder") && !IsControlFlow(node);
}

void TryToEvaluate(const Node& node, std::span<const Fact> inputs, std::vector<Fact>& outputs) {
  const auto is_known = [](const Fact& fact) { return fact.value && IsSmall(fact); };
  if (!IsPure(node) || inputs.empty() || !std::ranges::all_of(inputs, is_known) ||
      !std::ranges::all_of(outputs, IsSmall)) {
    return;
  }
  std::vector<Tensor> values(inputs.size());
  std::ranges::transform(inputs, values.begin(), &Fact::value);
  try {
    const ScopedFloatMode float_mode;
    values = RunOnce(node.instance, std::move(values));
  } catch (const Error&) {
    return;  // The run will report it.
  }
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].value = std::move(values[i]);
}

std::vector<Fact> UnknownOutputs(const Node& node) {
  std::vector<Fact> facts;
  facts.reserve(node.num_outputs());
  for (const DType type : node.instance->output_types) facts.push_back({RuntimeType(type)});
  return facts;
}

// A form of an op that we lack, like a whole op that we lack, fails only the runs that need it.
std::vector<Fact> OutputsByRule(const Node& node, std::span<const Fact* const> inputs) try {
  return Infer(*node.instance, inputs).outputs;
} catch (const Error& error) {
  if (error.code() != Code::kUnimplemented) throw;
  return UnknownOutputs(node);
}

std::vector<Fact> ApplyRule(const Node& node) {
  if (node.instance->op == nullptr || node.HasPlaceholders()) return UnknownOutputs(node);
  std::vector<Fact> inputs(node.inputs.size());
  std::vector<const Fact*> addresses(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Output source = node.inputs[i];
    const bool wants_reference = IsRef(node.instance->input_types[i]) && IsInferred(*source.node);
    inputs[i] = wants_reference ? source.node->facts[source.index] : Dereferenced(source);
    addresses[i] = &inputs[i];
  }
  std::vector<Fact> outputs = OutputsByRule(node, addresses);
  if (!outputs.empty() && !outputs[0].shape.is_complete()) {
    const Shape sized = ShapeFromSizes(node);
    if (Compatible(outputs[0].shape, sized)) outputs[0].shape = Merge(outputs[0].shape, sized);
  }
  TryToEvaluate(node, inputs, outputs);
  return outputs;
}

// Exporters record the shapes that they knew, which covers calls and ops that we lack.
void MergeRecordedShapes(const Node& node, std::vector<Fact>& facts) {
  const auto* shapes = std::get_if<std::vector<Shape>>(node.attrs().Find("_output_shapes"));
  if (shapes == nullptr || shapes->size() != facts.size()) return;
  for (size_t i = 0; i < facts.size(); ++i) {
    if (!IsRef(node.instance->output_types[i]) && Compatible(facts[i].shape, (*shapes)[i])) {
      facts[i].shape = Merge(facts[i].shape, (*shapes)[i]);
    }
  }
}

void MergeDeclared(const Node& node, std::vector<Fact>& facts) {
  for (size_t i = 0; i < std::min(facts.size(), node.declared.size()); ++i) {
    const Fact& declared = node.declared[i];
    if (Compatible(facts[i].shape, declared.shape))
      facts[i].shape = Merge(facts[i].shape, declared.shape);
    if (declared.contents) facts[i].contents = declared.contents;
  }
}

Fact& DeclaredFact(Output output) {
  output.node->declared.resize(output.node->num_outputs());
  return output.node->declared[output.index];
}

void InferWithAncestors(Node& root) {
  if (IsInferred(root)) return;
  Node* const roots[] = {&root};
  const auto uninferred_inputs = [](const Node& node, std::vector<Node*>& before) {
    for (const Output& input : node.inputs) {
      if (!IsInferred(*input.node) && !input.node->Is("NextIteration"))
        before.push_back(input.node);
    }
  };
  for (Node* node : TopologicalOrder(roots, uninferred_inputs)) {
    std::vector<Fact> facts;
    try {
      facts = ApplyRule(*node);
    } catch (const Error&) {
      facts = UnknownOutputs(*node);
    }
    MergeRecordedShapes(*node, facts);
    MergeDeclared(*node, facts);
    node->facts = std::move(facts);
  }
}

}  // namespace

Fact FactOf(Output output) {
  InferWithAncestors(*output.node);
  return Dereferenced(output);
}

void CheckShapes(Node& node) {
  for (const Output& input : node.inputs) InferWithAncestors(*input.node);
  node.facts = ApplyRule(node);
  MergeRecordedShapes(node, node.facts);
}

void RefineShape(Output output, const Shape& shape) {
  const Fact known = FactOf(output);
  const Shape merged = Merge(known.shape, shape);
  if (IsRef(output.dtype())) return DeclareContents(output, {known.dtype, merged});
  DeclaredFact(output).shape = merged;
  MergeDeclared(*output.node, output.node->facts);
}

void DeclareContents(Output output, const Contents& contents) {
  DeclaredFact(output).contents = std::make_shared<const Contents>(contents);
  MergeDeclared(*output.node, output.node->facts);
}

void ForgetFacts(Node& node) {
  Node* const roots[] = {&node};
  const auto inferred_consumers = [](const Node& producer, std::vector<Node*>& after) {
    for (const Input& use : producer.consumers) {
      if (!use.node->facts.empty()) after.push_back(use.node);
    }
  };
  for (Node* each : Reachable(roots, inferred_consumers)) each->facts.clear();
}

std::optional<Tensor> EvaluateConstant(Output output) {
  if (Tensor value = FactOf(output).value) return value;
  Node* const roots[] = {output.node};
  const auto unknown_inputs = [](const Node& node, std::vector<Node*>& before) {
    for (const Output& input : node.inputs) {
      if (!FactOf(input).value) before.push_back(input.node);
    }
  };
  const auto can_run = [](const Node* node) { return IsPure(*node); };
  if (!std::ranges::all_of(Reachable(roots, unknown_inputs), can_run)) return std::nullopt;

  const ScopedFloatMode float_mode;
  std::unordered_map<const Node*, std::vector<Tensor>> values;
  for (const Node* node : TopologicalOrder(roots, unknown_inputs)) {
    std::vector<Tensor> inputs;
    for (const Output& input : node->inputs) {
      const Tensor known = FactOf(input).value;
      inputs.push_back(known ? known : values.at(input.node)[input.index]);
    }
    values[node] = RunOnce(node->instance, std::move(inputs));
  }
  return values.at(output.node)[output.index];
}

}  // namespace ab
