#include "runtime/model/restore.h"

#include <algorithm>

#include "base/threads.h"
#include "format/checkpoint/checkpoint.h"
#include "format/model/object_graph.h"
#include "framework/prepared.h"
#include "framework/variable.h"
#include "graph/import.h"
#include "graph/order.h"

namespace ab {
namespace {

// Runs the node named `target`, with `strings` fed by their tensors' names.
void RunTarget(Session& session, const std::string& target,
               const std::map<std::string, std::string>& strings, const RunOptions& options) {
  std::vector<Output> feeds;
  std::vector<Tensor> values;
  Node* targets[1] = {};
  {
    const Graph& graph = *session.graph();
    const std::lock_guard lock(graph.mutex());
    for (const auto& [tensor, text] : strings) {
      feeds.push_back(graph.GetOutput(tensor));
      values.push_back(Tensor::Scalar<String>(text));
    }
    targets[0] = graph.Find(SplitOutputName(target).first);
  }
  if (targets[0] == nullptr) throw NotFound("the model has no node '{}'", target);
  session.Run({feeds, {}, targets}, values, {}, options);
}

void ReadInto(std::span<const Tensor> handles, std::span<const Checkpoint::Request> requests,
              const SavedModel& model, Session& session) {
  if (requests.empty()) return;
  const ScopedThreadLimit limit(session.thread_limit());
  const auto checkpoint = Checkpoint::Open({model.checkpoint_prefix, session.files()});
  checkpoint->UseWeightCache();
  const std::vector<Tensor> values = checkpoint->Read(requests);
  for (size_t i = 0; i < values.size(); ++i) handles[i].object<Variable>().Assign(values[i]);
}

// The saver of a Keras 3 model fills copies of the variables that its signatures read. Python finds
// the originals through the object graph, and so do we.
void RestoreForgottenVariables(const SavedModel& model, Session& session) {
  std::map<std::string, Tensor> forgotten;
  for (auto& [name, handle] : VariableHandles(session)) {
    if (!handle.object<Variable>().Peek().value) forgotten[name] = handle;
  }
  if (forgotten.empty()) return;
  std::vector<Checkpoint::Request> requests;
  std::vector<Tensor> handles;
  for (const auto& [name, key] : CheckpointKeysOfVariables(model)) {
    if (!forgotten.contains(name)) continue;
    requests.push_back({key});
    handles.push_back(forgotten[name]);
  }
  ReadInto(handles, requests, model, session);
}

// A module of TF1's Hub has no saver. Its checkpoint has the variables under their nodes' names.
void RestoreByNames(const SavedModel& model, Session& session) {
  const auto handles = VariableHandles(session);
  const std::map<std::string, Tensor> by_name(handles.begin(), handles.end());
  std::vector<Checkpoint::Request> requests;
  std::vector<Tensor> targets;
  for (const VariableDef& variable : GlobalVariables(model)) {
    if (!by_name.contains(variable.node)) continue;
    requests.push_back({variable.slice ? variable.whole : variable.node, variable.slice});
    targets.push_back(by_name.at(variable.node));
  }
  ReadInto(targets, requests, model, session);
}

std::map<std::string, std::string> PathsByTensor(std::span<const Asset> assets) {
  std::map<std::string, std::string> paths;
  for (const Asset& asset : assets) paths[asset.tensor] = asset.path;
  return paths;
}

constexpr std::string_view kTablesInitOp = "anabranch/init_tables";

void Initialize(const SavedModel& model, Session& session, const RunOptions& options) {
  if (model.saver && !model.checkpoint_prefix.empty()) {
    std::map<std::string, std::string> feeds = PathsByTensor(model.assets);
    feeds[model.saver->filename_tensor] = model.checkpoint_prefix;
    RunTarget(session, model.saver->restore_op, feeds, options);
    RestoreForgottenVariables(model, session);
  } else if (!model.checkpoint_prefix.empty()) {
    RestoreByNames(model, session);
  } else if (model.saver && !VariableHandles(session).empty()) {
    throw NotFound(
        "the model has variables, but '{}/variables/variables.index' is missing. Copy the whole "
        "folder.",
        model.folder);
  }
  RunInitOp(session, model.init_op, model.assets, options);
  session.ForgetPlans();
}

}  // namespace

void AddTableInitializers(SavedModel& model) {
  constexpr int kNodeList = 1;
  NodeDef all{std::string(kTablesInitOp), "NoOp"};
  for (const std::string_view name : Collection(model.meta_graph, "table_initializer", kNodeList))
    all.inputs.push_back(fmt::format("^{}", SplitOutputName(name).first));
  if (!model.init_op.empty() || all.inputs.empty()) return;
  model.init_op = all.name;
  model.graph.nodes.push_back(std::move(all));
}

std::string AddTableInitializers(Graph& graph, std::span<const Output> needed) {
  const auto ancestors = [](std::span<Node* const> roots) {
    return Reachable(roots, &ForwardDependencies);
  };
  // Others of these ops restore a checkpoint, or are a signature of their own.
  const auto is_self_contained = [&](Node* node) {
    return std::ranges::none_of(ancestors({&node, 1}), [](const Node* before) {
      return before->Is("Placeholder") || before->op_name.starts_with("Restore");
    });
  };
  std::vector<Node*> roots;
  for (const Output& tensor : needed) roots.push_back(tensor.node);
  std::vector<Node*> initializers;
  for (const Node* table : ancestors(roots)) {
    if (table->op_name.find("HashTable") == std::string::npos) continue;
    for (const auto& [user, index] : table->consumers) {
      const bool fills = user->op_name.starts_with("InitializeTable") ||
                         user->op_name.starts_with("LookupTableImport");
      if (fills && is_self_contained(user)) initializers.push_back(user);
    }
  }
  if (initializers.empty()) return "";
  return graph.AddNode({std::string(kTablesInitOp), "NoOp"}, {}, initializers).name();
}

void RunInitOp(Session& session, const std::string& name, std::span<const Asset> assets,
               const RunOptions& options) {
  if (!name.empty()) RunTarget(session, name, PathsByTensor(assets), options);
}

std::vector<std::pair<std::string, Tensor>> VariableHandles(Session& session) {
  const std::shared_ptr<Resources> resources = session.resources();
  const Graph& graph = *session.graph();
  const std::lock_guard lock(graph.mutex());
  std::vector<std::pair<std::string, Tensor>> handles;
  for (const auto& node : graph.nodes()) {
    if (node->Is("VarHandleOp") || node->Is("VariableV2") || node->Is("Variable")) {
      handles.emplace_back(
          node->name(), RunOnce(node->instance, {}, Environment::Sealed(resources.get())).front());
    }
  }
  return handles;
}

void Restore(SavedModel& model, Session& session, const RunOptions& options) {
  Graph& graph = *session.graph();
  session.set_folder(model.folder);
  {
    const std::lock_guard lock(graph.mutex());
    Require(graph.nodes().empty(), "a SavedModel must be loaded into an empty graph");
    Import(std::move(model.graph), graph);
  }
  try {
    Initialize(model, session, options);
  } catch (...) {
    session.Close();
    const std::lock_guard lock(graph.mutex());
    graph.Truncate(0);
    for (const FunctionPtr& function : graph.functions()->All()) {
      graph.functions()->Remove(function->name());
    }
    throw;
  }
}

}  // namespace ab
