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
      ports.push_back(
          is_bare ? PortOf(name, tensor)
                  : Port{name, tensor, WithoutRef(info.dtype), info.shape, info.quantization});
    }
    for (size_t i = 0; i < info.components.size(); ++i) {
      ports.push_back(PortOf(fmt::format("{}/{}", name, i), graph.GetOutput(info.components[i])));
    }
  }
  return ports;
}

// The ops that a training graph runs for their effects, whether or not we have them.
bool IsUpkeep(std::string_view op) {
  constexpr std::string_view kStarts[] = {
      "QueueEnqueue", "QueueClose",    "QueueSize",          "Apply",
      "SparseApply",  "ResourceApply", "ResourceSparseApply"};
  return op.ends_with("Summary") || op.ends_with("SummaryV2") ||
         std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return op.starts_with(start); });
}

// A leftover constant, an initialiser or a saver's op is no result.
bool IsResult(const Node& node) {
  const OpDef* op = node.instance->op;
  return node.consumers.empty() && node.control_outputs.empty() && !node.inputs.empty() &&
         !IsUpkeep(node.op_name) && (op == nullptr || op->effect != Effect::kReplacesVariable);
}

}  // namespace

ModelSignature SignatureOf(const Graph& graph, const std::string& name, const SignatureDef& def) {
  try {
    ModelSignature signature{name, PortsOf(graph, def.inputs), PortsOf(graph, def.outputs)};
    if (!def.method_name.empty()) signature.method_name = def.method_name;
    return signature;
  } catch (const Error& error) {
    throw error.Within(fmt::format("in the signature '{}'", name));
  }
}

std::vector<Port> ResultsOfGraph(const Graph& graph, std::span<const std::string> names) {
  std::vector<Port> ports;
  for (const std::string& name : names) ports.push_back(PortOf(graph.GetOutput(name)));
  for (const auto& node : graph.nodes()) {
    if (!names.empty() || !IsResult(*node)) continue;
    // An op that we lack is taken to give something, so that running it fails by its name.
    const int count = std::max(node->num_outputs(), node->signature() == nullptr ? 1 : 0);
    for (int i = 0; i < count; ++i) ports.push_back(PortOf({node.get(), i}));
  }
  return ports;
}

ModelSignature SignatureOfGraph(const Graph& graph, std::vector<Port> outputs,
                                std::span<const std::string> fed, std::span<const Port> known) {
  ModelSignature signature{std::string(kDefaultSignature), {}, std::move(outputs)};
  std::vector<Output> unread;
  for (const std::string& name : fed) unread.push_back(graph.GetOutput(name));
  const std::vector<Output> cuts = unread;
  const auto follow = [&](Output tensor, std::vector<Node*>& before) {
    if (std::ranges::count(cuts, tensor) == 0) return before.push_back(tensor.node);
    if (std::erase(unread, tensor) != 0) signature.inputs.push_back(PortOf(tensor));
  };
  std::vector<Node*> roots;
  for (const Port& output : signature.outputs) follow(output.tensor, roots);
  const auto all_inputs = [&](const Node& node, std::vector<Node*>& before) {
    for (const Output& input : node.inputs) follow(input, before);
    before.insert(before.end(), node.control_inputs.begin(), node.control_inputs.end());
  };
  for (Node* node : Reachable(roots, all_inputs)) {
    const auto old = std::ranges::find(known, Output{node, 0}, &Port::tensor);
    if (old != known.end()) {
      signature.inputs.push_back(*old);
    } else if (node->Is("Placeholder") || node->Is("PlaceholderV2")) {
      signature.inputs.push_back(PortOf({node, 0}));
    }
  }
  if (!unread.empty())
    throw InvalidArgument("the tensor '{}' is to be fed, but no output depends on it",
                          unread[0].name());
  return signature;
}

SignatureDef ToSignatureDef(const ModelSignature& signature) {
  SignatureDef def{{}, {}, signature.method_name};
  for (const Port& port : signature.inputs)
    def.inputs[port.name] = {port.tensor.name(), port.dtype, port.shape, {}, port.quantization};
  for (const Port& port : signature.outputs)
    def.outputs[port.name] = {port.tensor.name(), port.dtype, port.shape, {}, port.quantization};
  return def;
}

std::vector<Output> TensorsOf(std::span<const Port> ports) {
  std::vector<Output> tensors(ports.size());
  std::ranges::transform(ports, tensors.begin(), &Port::tensor);
  return tensors;
}

void CheckInput(const Port& input, const Tensor& value) {
  // An old file records an unknown rank as a scalar's.
  const bool is_resized = input.leeway == Port::Leeway::kAnyShape ||
                          (input.leeway == Port::Leeway::kSizes &&
                           (input.shape.is_scalar() || value.rank() == input.shape.rank()));
  Require(value.dtype() == input.dtype && (is_resized || Compatible(value.shape(), input.shape)),
          "the input '{}' must be {}{}, but is {}", input.name, input.dtype, input.shape, value);
}

}  // namespace ab
