#include "tflite/builder.h"

#include <algorithm>
#include <cctype>

#include "graph/to_function.h"

namespace ab::tflite {

Node& Builder::Add(NodeDef def, const Outputs& inputs, bool follows_effects) {
  def.name = fmt::format("{}{}_{}", scope_, def.op, graph_.nodes().size());
  return graph_.AddNode(std::move(def), inputs,
                        {&last_effect_, follows_effects && last_effect_ != nullptr ? 1U : 0U});
}

Outputs Builder::EmitAll(std::string op, const Outputs& inputs, Attrs attrs) {
  const bool has_state = GetOp(op).stateful;
  Node& node = Add({"", std::move(op), {}, std::move(attrs)}, inputs, has_state);
  if (has_state) last_effect_ = &node;
  Outputs outputs;
  for (int i = 0; i < node.num_outputs(); ++i) outputs.push_back({&node, i});
  return outputs;
}

Output Builder::Variable(Attrs attrs) {
  std::string name;
  for (const char c : attrs.GetString("shared_name")) {
    const bool is_allowed =
        std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '/' || c == '_';
    name += is_allowed ? std::string(1, c) : fmt::format(".{:02x}", static_cast<uint8_t>(c));
  }
  Node* known = graph_.Find(name);
  return {
      known != nullptr ? known : &graph_.AddNode({name, "VarHandleOp", {}, std::move(attrs)}, {}),
      0};
}

Output Builder::Part(Output x, int axis, int64_t begin, int64_t end) {
  // The axes before it are taken whole: as an ellipsis if they are counted from the back.
  const int count = axis < 0 ? 1 - axis : axis + 1;
  const int place = axis < 0 ? 1 : axis;
  Dims begins(count, 0), ends(count, 0);
  begins[place] = begin;
  ends[place] = end;
  const int64_t others = (int64_t{1} << count) - 1 - (int64_t{1} << place);
  return Emit("StridedSlice", {x, Ints(begins), Ints(ends), Ints(Dims(count, 1))},
              {{"end_mask", end == 0 ? others + (int64_t{1} << place) : others},
               {"ellipsis_mask", int64_t{axis < 0 ? 1 : 0}}});
}

Output Builder::Join(Outputs parts, int axis) {
  if (parts.size() == 1) return parts.front();
  parts.push_back(Int(axis));
  return Emit("ConcatV2", parts);
}

Output Builder::Clip(Output x, double least, double greatest) {
  const auto bound = [&](double value) {
    return Cast(Float(static_cast<float>(value)), x.dtype());
  };
  const Output below = Emit("Minimum", {x, bound(greatest)});
  return Emit("Maximum", {below, bound(least)});
}

Output Builder::Activated(Output x, fb::Activation activation) {
  switch (activation) {
    case fb::Activation::NONE:
      return x;
    case fb::Activation::RELU:
      return Emit("Relu", {x});
    case fb::Activation::RELU_N1_TO_1:
      return Clip(x, -1, 1);
    case fb::Activation::RELU6:
      return Emit("Relu6", {x});
    case fb::Activation::TANH:
      return Emit("Tanh", {x});
    default:
      throw Unimplemented("the fused activation {} is not supported", static_cast<int>(activation));
  }
}

Output Builder::AfterEffects(Output value) { return {&Add({"", "Identity"}, {value}, true), 0}; }

FunctionName Builder::Finish(const std::string& name, const Outputs& inputs,
                             const Outputs& outputs) {
  FunctionOutline outline{name, true};
  for (const Output& input : inputs) outline.inputs.push_back(input);
  for (const Output& output : outputs) outline.outputs.push_back(AfterEffects(output));
  if (last_effect_ != nullptr) outline.control_outputs.push_back(last_effect_);
  const auto function = std::make_shared<Function>(ToFunction(graph_, outline));
  graph_.functions()->Add(function);
  return {function->name()};
}

FunctionName Builder::Define(const std::string& name, const std::vector<DType>& arguments,
                             FunctionRef<Outputs(Builder&, const Outputs&)> body) const {
  Graph graph(graph_.functions());
  Builder b(graph);
  Outputs inputs;
  for (const DType type : arguments) inputs.push_back(b.Placeholder(type));
  return b.Finish(name, inputs, body(b, inputs));
}

Outputs Builder::Call(const std::string& stateless_op, const std::string& stateful_op,
                      const Outputs& inputs, Attrs attrs) {
  const auto is_stateful = [&](const FunctionName& function) {
    return graph_.functions()->Get(function.name)->signature().is_stateful;
  };
  const bool has_state = std::ranges::any_of(attrs, [&](const Attrs::Entry& attr) {
    if (const auto* function = std::get_if<FunctionName>(&attr.second))
      return is_stateful(*function);
    const auto* functions = std::get_if<std::vector<FunctionName>>(&attr.second);
    return functions != nullptr && std::ranges::any_of(*functions, is_stateful);
  });
  return EmitAll(has_state ? stateful_op : stateless_op, inputs, std::move(attrs));
}

std::vector<DType> DTypesOf(const Outputs& tensors) {
  std::vector<DType> types(tensors.size());
  std::ranges::transform(tensors, types.begin(), &Output::dtype);
  return types;
}

}  // namespace ab::tflite
