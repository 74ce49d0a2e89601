#include "runtime/model/signatures.h"

#include <algorithm>

#include "graph/inference.h"
#include "graph/order.h"

namespace ab {
namespace {

Port PortOf(std::string name, Output tensor) {
  // An op that we lack may not have the output that is asked of it.
  const Fact fact = tensor.index < tensor.node->num_outputs() ? FactOf(tensor) : Fact();
  return {std::move(name), tensor, fact.dtype, fact.shape};
}

Port PortOf(Output tensor) {
  return PortOf(tensor.index == 0 ? tensor.node->name() : tensor.name(), tensor);
}

std::vector<Port> PortsOf(const Graph& graph, const std::map<std::string, TensorInfo>& infos) {
  std::vector<Port> ports;
  for (const auto& [name, info] : infos) {
    if (!info.tensor.empty()) {
      const Output tensor = graph.GetOutput(info.tensor);
      // A signature that was written by hand may give no dtype, or no shape.
      const bool is_bare = info.dtype == DType::kInvalid;
      ports.push_back(is_bare ? PortOf(name, tensor)
                              : Port{name, tensor, WithoutRef(info.dtype), info.shape});
    }
    for (size_t i = 0; i < info.components.size(); ++i) {
      ports.push_back(PortOf(fmt::format("{}/{}", name, i), graph.GetOutput(info.components[i])));
    }
  }
  return ports;
}

// A leftover constant, an initialiser or a saver's op is no result.
bool IsResult(const Node& node) {
  const OpDef* op = node.instance->op;
  return node.consumers.empty() && node.control_outputs.empty() && !node.inputs.empty() &&
         (op == nullptr || op->effect != Effect::kReplacesVariable);
}

}  // namespace

ModelSignature SignatureOf(const Graph& graph, const std::string& name, const SignatureDef& def) {
  try {
    return {name, PortsOf(graph, def.inputs), PortsOf(graph, def.outputs)};
  } catch (const Error& error) {
    throw error.Within(fmt::format("in the signature '{}'", name));
  }
}

ModelSignature SignatureOfGraph(const Graph& graph, std::span<const std::string> outputs) {
  ModelSignature signature{std::string(kDefaultSignature)};
  for (const std::string& name : outputs)
    signature.outputs.push_back(PortOf(graph.GetOutput(name)));
  for (const auto& node : graph.nodes()) {
    if (!outputs.empty() || !IsResult(*node)) continue;
    for (int i = 0; i < node->num_outputs(); ++i)
      signature.outputs.push_back(PortOf({node.get(), i}));
  }
  std::vector<Node*> roots;
  roots.reserve(signature.outputs.size());
  for (const Port& output : signature.outputs) roots.push_back(output.tensor.node);
  const auto all_inputs = [](const Node& node, std::vector<Node*>& before) {
    for (const Output& input : node.inputs) before.push_back(input.node);
    before.insert(before.end(), node.control_inputs.begin(), node.control_inputs.end());
  };
  for (Node* node : Reachable(roots, all_inputs)) {
    if (node->Is("Placeholder") || node->Is("PlaceholderV2")) {
      signature.inputs.push_back(PortOf({node, 0}));
    }
  }
  return signature;
}

SignatureDef ToSignatureDef(const ModelSignature& signature) {
  SignatureDef def{{}, {}, "tensorflow/serving/predict"};
  for (const Port& port : signature.inputs)
    def.inputs[port.name] = {port.tensor.name(), port.dtype, port.shape};
  for (const Port& port : signature.outputs)
    def.outputs[port.name] = {port.tensor.name(), port.dtype, port.shape};
  return def;
}

std::vector<Output> TensorsOf(std::span<const Port> ports) {
  std::vector<Output> tensors(ports.size());
  std::ranges::transform(ports, tensors.begin(), &Port::tensor);
  return tensors;
}

void CheckInput(const Port& input, const Tensor& value) {
  Require(value.dtype() == input.dtype && Compatible(value.shape(), input.shape),
          "the input '{}' must be {}{}, but is {}", input.name, input.dtype, input.shape, value);
}

}  // namespace ab
