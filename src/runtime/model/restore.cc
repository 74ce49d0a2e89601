#include "runtime/model/restore.h"

#include "base/threads.h"
#include "format/checkpoint/checkpoint.h"
#include "format/model/object_graph.h"
#include "framework/prepared.h"
#include "framework/variable.h"
#include "graph/import.h"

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
  if (requests.empty()) return;
  const ScopedThreadLimit limit(session.thread_limit());
  const std::vector<Tensor> values =
      Checkpoint::Open({model.checkpoint_prefix, session.files()})->Read(requests);
  for (size_t i = 0; i < values.size(); ++i) handles[i].object<Variable>().Assign(values[i]);
}

void Initialize(const SavedModel& model, Session& session, const RunOptions& options) {
  std::map<std::string, std::string> assets;
  for (const Asset& asset : model.assets) assets[asset.tensor] = asset.path;
  if (model.saver && !model.checkpoint_prefix.empty()) {
    std::map<std::string, std::string> feeds = assets;
    feeds[model.saver->filename_tensor] = model.checkpoint_prefix;
    RunTarget(session, model.saver->restore_op, feeds, options);
    RestoreForgottenVariables(model, session);
  } else if (model.saver && !VariableHandles(session).empty()) {
    throw NotFound(
        "the model has variables, but '{}/variables/variables.index' is missing. Copy the whole "
        "folder.",
        model.folder);
  }
  if (!model.init_op.empty()) RunTarget(session, model.init_op, assets, options);
  session.ForgetPlans();
}

}  // namespace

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
