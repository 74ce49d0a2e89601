#include "graph/to_function.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "format/proto/messages.h"

namespace ab {
namespace {

// A node's name, in the form [a-z][a-z0-9_]* that a parameter's must have.
std::string AsParameterName(std::string_view node_name) {
  std::string name;
  for (const unsigned char c : node_name) {
    if (name.empty() && std::isalpha(c) == 0) continue;
    name += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '_';
  }
  return name.empty() ? "unknown" : name;
}

// "output:1": the name in the signature, and the place in that list.
std::string NameWithinNode(Output output) {
  const Signature* signature = output.node->signature();
  if (signature == nullptr) throw MissingOps({output.node->op_name});
  int index = output.index;
  for (const Parameter& parameter : signature->outputs) {
    const int count = CountOf(parameter, output.node->attrs());
    if (index < count) return fmt::format("{}:{}", parameter.name, index);
    index -= count;
  }
  throw Internal("there is no tensor '{}'", output.name());
}

class Outliner {
 public:
  Outliner(const Graph& graph, const FunctionOutline& outline) : graph_(graph), outline_(outline) {}

  FunctionDef Run() && {
    // Outputs are named first, so that the names that the caller chose are free.
    for (size_t i = 0; i < outline_.outputs.size(); ++i) DeclareOutput(i);
    for (const Output& input : outline_.inputs) DeclareInput(input);
    const SmallVector<Node*, 4> body = outline_.body ? *outline_.body : AllButInputs();
    for (const Node* node : body) {
      graph_.CheckNode(node);
      Require(node_names_.emplace(node, Unique(node->name())).second, "{} is in the body twice",
              node->Describe());
    }
    for (const Node* node : body) AddNode(*node);
    for (size_t i = 0; i < outline_.outputs.size(); ++i) {
      def_.returns[def_.signature.outputs[i].name] = NameOf(outline_.outputs[i], "the function");
    }
    for (size_t i = 0; i < outline_.control_outputs.size(); ++i) AddControlOutput(i);
    std::ranges::sort(def_.signature.control_outputs);
    return std::move(def_);
  }

 private:
  std::string Unique(const std::string& name) {
    std::string candidate = name;
    for (int& suffix = next_suffixes_[name]; !taken_.insert(candidate).second; ++suffix) {
      candidate = fmt::format("{}_{}", name, suffix);
    }
    return candidate;
  }

  DType ParameterType(Output output) const {
    graph_.CheckOutput(output);
    Require(!IsRef(output.dtype()), "a function cannot take or give the reference '{}'",
            output.name());
    return output.dtype();
  }

  void DeclareOutput(size_t index) {
    const Output output = outline_.outputs[index];
    const DType type = ParameterType(output);
    const bool is_named = !outline_.output_names.empty();
    const std::string name =
        is_named ? outline_.output_names[index] : AsParameterName(output.node->name());
    Require(!is_named || !taken_.contains(name), "two outputs are named '{}'", name);
    def_.signature.outputs.push_back({Unique(name), type});
  }

  void DeclareInput(Output input) {
    const DType type = ParameterType(input);
    const std::string name = Unique(AsParameterName(input.node->name()));
    Require(arguments_.try_emplace({input.node, input.index}, name).second,
            "'{}' is among the inputs twice", input.name());
    def_.signature.inputs.push_back({name, type});
  }

  // The name of an argument that `node` gives, or null.
  const std::string* ArgumentFrom(const Node* node) const {
    const auto found = arguments_.lower_bound({node, 0});
    return found != arguments_.end() && found->first.first == node ? &found->second : nullptr;
  }

  SmallVector<Node*, 4> AllButInputs() const {
    SmallVector<Node*, 4> body;
    for (const auto& node : graph_.nodes()) {
      if (ArgumentFrom(node.get()) == nullptr) {
        body.push_back(node.get());
      } else {
        Require(node->num_outputs() == 1,
                "{} gives an input but has {} outputs. List the operations of the body.",
                node->Describe(), node->num_outputs());
      }
    }
    return body;
  }

  std::string NameOf(Output output, std::string_view reader) const {
    const auto argument = arguments_.find({output.node, output.index});
    if (argument != arguments_.end()) return argument->second;
    const auto node = node_names_.find(output.node);
    Require(node != node_names_.end(), "{} uses '{}', which is neither an input nor in the body",
            reader, output.name());
    return fmt::format("{}:{}", node->second, NameWithinNode(output));
  }

  void AddNode(const Node& node) {
    NodeDef def{node_names_.at(&node), node.op_name, {},
                node.attrs(),          node.device,  node.other_fields};
    for (const Output& input : node.inputs) def.inputs.push_back(NameOf(input, node.Describe()));
    for (const Node* before : node.control_inputs) {
      const auto found = node_names_.find(before);
      const std::string* name = found != node_names_.end() ? &found->second : ArgumentFrom(before);
      if (name == nullptr) {
        throw InvalidArgument("{} waits for {}, which is not in the body", node.Describe(),
                              before->Describe());
      }
      def.inputs.push_back("^" + *name);
    }
    def_.nodes.push_back(std::move(def));
    if (node.signature() == nullptr || node.signature()->is_stateful)
      def_.signature.is_stateful = true;
    if (node.signature() != nullptr) DeclarePlaceholders(node);
  }

  void DeclarePlaceholders(const Node& node) {
    for (const auto& [name, value] : node.attrs()) {
      const auto* placeholder = std::get_if<AttrPlaceholder>(&value);
      if (placeholder == nullptr || def_.signature.FindAttr(placeholder->name) != nullptr) continue;
      const AttrSpec* spec = node.signature()->FindAttr(name);
      if (spec == nullptr)
        throw Unimplemented("'{}' of {} is a placeholder, but its op has no such attribute", name,
                            node.Describe());
      def_.signature.attrs.push_back({placeholder->name, spec->kind});
    }
  }

  void AddControlOutput(size_t index) {
    const Node* node = outline_.control_outputs[index];
    graph_.CheckNode(node);
    const auto found = node_names_.find(node);
    Require(found != node_names_.end(), "the control output {} is not in the body",
            node->Describe());
    const std::string& name =
        outline_.control_output_names.empty() ? node->name() : outline_.control_output_names[index];
    Require(def_.control_returns.emplace(name, found->second).second,
            "two control outputs are named '{}'", name);
    def_.signature.control_outputs.push_back(name);
  }

  const Graph& graph_;
  const FunctionOutline& outline_;
  FunctionDef def_;
  // Parameters and nodes share one set of names.
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> next_suffixes_;
  std::map<std::pair<const Node*, int>, std::string> arguments_;
  std::unordered_map<const Node*, std::string> node_names_;
};

}  // namespace

FunctionDef ToFunction(const Graph& graph, const FunctionOutline& outline) {
  FunctionDef def = Outliner(graph, outline).Run();
  if (!outline.description.empty()) SetDescription(def.signature, outline.description);
  def.signature.name = outline.name;
  if (outline.append_hash) {
    def.signature.name += fmt::format("_{:x}", std::hash<std::string>()(SerializeFunctionDef(def)));
  }
  return def;
}

}  // namespace ab
