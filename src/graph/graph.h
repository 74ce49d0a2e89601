// A dataflow graph as its user sees it. The compiler reads graphs and never changes them.
#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/fork.h"
#include "framework/fact.h"
#include "framework/instance.h"
#include "graph/function_library.h"

namespace ab {

// The version of GraphDef that TensorFlow 2.19 writes.
inline constexpr int kGraphDefVersion = 2129;

struct Node;

// One of a node's outputs, or inputs. These are laid out as TF_Output and TF_Input are.
struct Output {
  Node* node = nullptr;
  int index = 0;

  DType dtype() const;
  std::string name() const;  // "dense/MatMul:0"
  friend bool operator==(const Output&, const Output&) = default;
};

struct Input {
  Node* node = nullptr;
  int index = 0;

  friend bool operator==(const Input&, const Input&) = default;
};

struct Node {
  int id = 0;  // Its place in Graph::nodes().
  std::string op_name;
  // Its name, attributes and types. `instance->op` is null if it calls `function` by name, or if
  // its op is one that we lack. Such an op's outputs are as many as the graph uses.
  InstancePtr instance;
  FunctionPtr function;
  std::string device;
  std::string other_fields;

  std::vector<Output> inputs;
  std::vector<Node*> control_inputs;
  std::vector<Input> consumers;
  std::vector<Node*> control_outputs;

  std::vector<Fact> facts;     // Of its outputs, once graph/inference.h has been asked.
  std::vector<Fact> declared;  // What the user has said of its outputs. Empty if nothing.

  const std::string& name() const { return instance->name; }
  const Attrs& attrs() const { return instance->attrs; }
  int num_outputs() const { return static_cast<int>(instance->output_types.size()); }
  // Null for an op that we lack.
  const Signature* signature() const;
  // Whether its op is `op`, or the twin of that name for references, such as RefSwitch.
  bool Is(std::string_view op) const;
  // Whether an attribute is left to the function whose body this node is for.
  bool HasPlaceholders() const;
  std::string Describe() const;
};

// Whoever shares a graph between threads locks mutex() around each use.
class Graph {
 public:
  explicit Graph(std::shared_ptr<FunctionLibrary> functions = std::make_shared<FunctionLibrary>())
      : functions_(std::move(functions)) {}

  // Adds a whole node; `def.inputs` is not read. Throws if its op is unknown, its name is taken or
  // its inputs do not fit, and then adds nothing. Attributes may be left to the inputs' types.
  Node& AddNode(NodeDef def, std::span<const Output> inputs,
                std::span<Node* const> control_inputs = {});

  // For importers, which meet nodes before their inputs: add all, connect each, then check each.
  // `def` must have every attribute that lacks a default. Its op may be one that we lack.
  Node& AddUnconnectedNode(NodeDef def);
  static void Connect(Output from, Node& to);
  static void ConnectControl(Node& from, Node& to);
  static void CheckInputs(const Node& node);

  // Removes the latest nodes, to undo a failed addition.
  void Truncate(size_t size);

  // Whoever changes or removes what a session may have compiled says so. Any thread may ask.
  void NoteEdit() { ++edits_; }
  int64_t edits() const { return edits_; }
  // An edit. The node's old name() stays valid, as callers of the C API hold on to it.
  void Replace(Node& node, InstancePtr instance);

  Node* Find(std::string_view name) const;
  // By "node" or "node:1". Throws NOT_FOUND.
  Output GetOutput(std::string_view name) const;
  // Throws INVALID_ARGUMENT unless it is this graph's, and OUT_OF_RANGE for a wrong index.
  void CheckNode(const Node* node) const;
  void CheckOutput(Output output) const;

  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  const std::shared_ptr<FunctionLibrary>& functions() const { return functions_; }
  Versions& versions() { return versions_; }
  const Versions& versions() const { return versions_; }
  Mutex& mutex() const { return mutex_; }

 private:
  struct StringHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Node& Insert(NodeDef def, const std::span<const DType>* input_types);

  std::vector<std::unique_ptr<Node>> nodes_;
  std::unordered_map<std::string, Node*, StringHash, std::equal_to<>> by_name_;
  std::shared_ptr<FunctionLibrary> functions_;
  Versions versions_{kGraphDefVersion};
  std::vector<InstancePtr> replaced_;
  std::atomic<int64_t> edits_{0};
  mutable Mutex mutex_;
};

// The UNIMPLEMENTED error for a run that needs these ops.
Error MissingOps(const std::set<std::string>& ops);

// Splits "node:1" and "node". Throws INVALID_ARGUMENT if what follows a colon is no index.
std::pair<std::string_view, int> SplitOutputName(std::string_view name);

}  // namespace ab
