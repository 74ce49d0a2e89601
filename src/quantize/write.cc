#include "quantize/write.h"

#include <algorithm>
#include <map>

#include "compiler/export.h"
#include "graph/import.h"

namespace ab::quantize {
namespace {

std::string UnusedName(const Graph& graph, std::string name) {
  while (graph.Find(name) != nullptr) name += '_';
  return name;
}

}  // namespace

void WriteProgram(const Program& program, const ModelSignature& original,
                  std::span<const Output> fed, const std::string& folder) {
  Graph graph;
  ModelSignature signature{original.name, {}, original.outputs};
  for (const Output& tensor : fed) {
    Port port = *std::ranges::find(original.inputs, tensor, &Port::tensor);
    const Attrs attrs = {{"dtype", port.dtype}, {"shape", port.shape}};
    port.tensor = {
        &graph.AddNode({UnusedName(graph, tensor.node->name()), "Placeholder", {}, attrs}, {}, {})};
    signature.inputs.push_back(std::move(port));
  }
  const FunctionOutline body = ExportProgram(program, graph, TensorsOf(signature.inputs));

  std::map<std::string, std::vector<Output>> by_node;
  for (size_t i = 0; i < original.outputs.size(); ++i) {
    const auto [node, index] = original.outputs[i].tensor;
    std::vector<Output>& outputs = by_node[node->name()];
    outputs.resize(std::max<size_t>(outputs.size(), index + 1), body.outputs[i]);
    outputs[index] = body.outputs[i];
  }
  std::map<std::string, Node*> nodes;
  for (const auto& [name, outputs] : by_node)
    nodes[name] =
        &graph.AddNode({UnusedName(graph, name), "IdentityN"}, outputs, body.control_outputs);
  for (Port& port : signature.outputs) port.tensor.node = nodes[port.tensor.node->name()];

  SavedModel model;
  model.folder = folder;
  model.graph = ToGraphDef(graph);
  model.signatures[signature.name] = ToSignatureDef(signature);
  WriteSavedModel(model);
}

}  // namespace ab::quantize
