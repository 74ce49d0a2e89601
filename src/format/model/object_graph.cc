// The model's object graph lists the objects that each function captured, which a call passes as
// its last arguments. The checkpoint's object graph numbers objects alike, and gives their keys.
#include "format/model/object_graph.h"

#include <set>

#include "format/bytes/damage.h"
#include "format/bytes/wire.h"
#include "format/checkpoint/checkpoint.h"
#include "format/proto/generated.h"
#include "format/schema/saved_model.pb.h"

namespace ab {
namespace {

// The key of each variable's value, by object number.
std::map<int, std::string> ReadVariableKeys(const std::string& prefix) {
  const std::string name = "_CHECKPOINTABLE_OBJECT_GRAPH";
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(Path::OfHost(prefix));
  std::map<int, std::string> keys;
  if (!checkpoint->entries().contains(name)) return keys;
  Decoding(prefix, [&] {
    const Tensor bytes = checkpoint->Read(name);
    Require(bytes.dtype() == DType::kString, "its object graph is {}, not a string", bytes);
    const Parsed<schema::TrackableObjectGraph> graph(bytes.scalar<String>());
    for (int i = 0; i < graph->nodes_size(); ++i) {
      for (const auto& attribute : graph->nodes(i).attributes()) {
        if (attribute.name() == "VARIABLE_VALUE") keys[i] = attribute.checkpoint_key();
      }
    }
  });
  return keys;
}

// The objects that each function captured, by its name.
std::map<std::string, std::vector<int>> ParseCaptures(std::string_view meta_graph) {
  const Parsed<schema::SavedObjectGraph> graph(
      FindField(meta_graph, schema::MetaGraphDef::kObjectGraphDefFieldNumber));
  std::map<std::string, std::vector<int>> captures;
  for (const auto& function : graph->concrete_functions()) {
    const auto& objects = function.value().bound_inputs();
    captures[function.key()].assign(objects.begin(), objects.end());
  }
  return captures;
}

// The function that a node calls, whether by an attribute or as its op.
const std::string& Callee(const NodeDef& node) {
  const auto* function = std::get_if<FunctionName>(node.attrs.Find("f"));
  return function != nullptr ? function->name : node.op;
}

// The node behind each input that is not a control dependency.
std::vector<std::string> Arguments(const NodeDef& node) {
  std::vector<std::string> names;
  for (const std::string& input : node.inputs) {
    if (!input.starts_with('^')) names.push_back(input.substr(0, input.find(':')));
  }
  return names;
}

// The number of the object behind each VarHandleOp that is passed to a saved function.
std::map<std::string, int> ObjectsOfVariables(std::string_view meta_graph) {
  const auto captures = ParseCaptures(meta_graph);
  if (captures.empty()) return {};
  std::set<std::string_view> variables;
  std::vector<NodeDef> calls;
  for (const Field& field :
       Fields(FindField(meta_graph, schema::MetaGraphDef::kGraphDefFieldNumber))) {
    if (!field.IsBytes(schema::GraphDef::kNodeFieldNumber)) continue;
    const std::string op(FindField(field.bytes, schema::NodeDef::kOpFieldNumber));
    if (op == "VarHandleOp") {
      variables.insert(FindField(field.bytes, schema::NodeDef::kNameFieldNumber));
    } else if (op.ends_with("PartitionedCall") || captures.contains(op)) {
      calls.push_back(ParseNodeDef(field.bytes));
    }
  }

  std::map<std::string, int> found;
  for (const NodeDef& node : calls) {
    const auto captured = captures.find(Callee(node));
    if (captured == captures.end()) continue;
    const std::vector<int>& objects = captured->second;
    const std::vector<std::string> arguments = Arguments(node);
    if (arguments.size() < objects.size()) continue;
    for (size_t i = 0; i < objects.size(); ++i) {
      const std::string& argument = arguments[arguments.size() - objects.size() + i];
      if (variables.contains(argument)) found[argument] = objects[i];
    }
  }
  return found;
}

}  // namespace

std::map<std::string, std::string> CheckpointKeysOfVariables(const SavedModel& model) {
  if (model.checkpoint_prefix.empty()) return {};
  const std::map<std::string, int> objects = ObjectsOfVariables(model.meta_graph);
  if (objects.empty()) return {};
  const std::map<int, std::string> keys = ReadVariableKeys(model.checkpoint_prefix);
  std::map<std::string, std::string> found;
  for (const auto& [name, object] : objects) {
    if (keys.contains(object)) found[name] = keys.at(object);
  }
  return found;
}

std::set<std::string> TrainableVariables(const SavedModel& model) {
  std::set<std::string> names;
  const Parsed<schema::SavedObjectGraph> graph(
      FindField(model.meta_graph, schema::MetaGraphDef::kObjectGraphDefFieldNumber));
  for (const auto& [name, object] : ObjectsOfVariables(model.meta_graph)) {
    if (object >= 0 && object < graph->nodes_size() && graph->nodes(object).variable().trainable())
      names.insert(name);
  }
  for (const std::string_view item : Collection(model.meta_graph, "trainable_variables",
                                                schema::CollectionDef::kBytesListFieldNumber)) {
    const std::string_view tensor = FindField(item, schema::VariableDef::kVariableNameFieldNumber);
    names.emplace(tensor.substr(0, tensor.find(':')));
  }
  return names;
}

}  // namespace ab
