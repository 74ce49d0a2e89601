#include "runtime/model/save.h"

#include "base/file.h"
#include "format/checkpoint/checkpoint.h"
#include "format/model/object_graph.h"
#include "framework/variable.h"
#include "runtime/model/restore.h"

namespace ab {
namespace {

void RunSaver(const Saver& saver, Session& session, const Path& prefix) {
  CreateFolders(prefix.Parent());
  std::unique_lock lock(session.graph()->mutex());
  const Output feed = session.graph()->GetOutput(saver.filename_tensor);
  const Output fetch = session.graph()->GetOutput(saver.save_tensor);
  lock.unlock();
  const Tensor path = Tensor::Scalar<String>(prefix.text());
  Tensor ignored;
  session.RunOnce(session.Lower({{&feed, 1}, {&fetch, 1}}), {&path, 1}, {&ignored, 1},
                  prefix.Parent().text());
}

// The saver of a Keras 3 model may write copies of the variables that its signatures read, so the
// object graph decides where there is one. See restore.cc.
std::map<std::string, Tensor> ValuesByKey(const SavedModel& model, Session& session) {
  const std::map<std::string, std::string> keys = CheckpointKeysOfVariables(model);
  std::map<std::string, std::vector<Tensor>> candidates;
  for (const auto& [name, handle] : VariableHandles(session)) {
    const Tensor value = handle.object<Variable>().Peek().value;
    if (value && keys.contains(name)) candidates[keys.at(name)].push_back(value);
  }
  std::map<std::string, Tensor> values;
  if (candidates.empty()) return values;
  // Of a variable and its copy, the one that has changed counts.
  const std::unique_ptr<Checkpoint> old =
      Checkpoint::Open({model.checkpoint_prefix, session.files()});
  for (const auto& [key, all] : candidates) {
    values[key] =
        all.size() > 1 && Identical(all.front(), old->Read(key)) ? all.back() : all.front();
  }
  return values;
}

void SaveVariables(const SavedModel& model, Session& session, const Path& prefix) {
  std::map<std::string, Tensor> values = ValuesByKey(model, session);
  if (values.empty()) return RunSaver(*model.saver, session, prefix);
  const std::unique_ptr<Checkpoint> old =
      Checkpoint::Open({model.checkpoint_prefix, session.files()});
  std::vector<NamedTensor> tensors;
  for (const auto& [key, entry] : old->entries()) {
    tensors.push_back({key, values.contains(key) ? values[key] : old->Read(key)});
  }
  WriteCheckpoint(prefix, tensors);
}

void CopyFiles(const Path& from, const Path& to) {
  if (!PathExists(from)) return;
  if (!IsFolder(from)) return WriteFileAtomically(to, ReadFile(from));
  CreateFolders(to);
  for (const std::string& name : NamesIn(from)) CopyFiles(from + "/" + name, to + "/" + name);
}

// Adds the nodes that write and restore the variables under their names, and describes each.
Saver AddSaver(GraphDef& graph, std::span<const NamedTensor> values,
               std::span<VariableDef> variables) {
  const auto emit = [&](const std::string& name, std::string op, std::vector<std::string> inputs,
                        Attrs attrs) {
    graph.nodes.push_back(
        {"anabranch/" + name, std::move(op), std::move(inputs), std::move(attrs)});
    return graph.nodes.back().name;
  };
  const auto constant = [&](const std::string& name, const Tensor& value) {
    return emit(name, "Const", {}, {{"dtype", value.dtype()}, {"value", value}});
  };
  Tensor keys(DType::kString, {std::ssize(values)});
  std::vector<DType> types;
  for (const auto& [name, value, slice] : values) {
    keys.values<String>()[types.size()].Assign(name);
    types.push_back(value.dtype());
  }
  std::vector<std::string> inputs = {constant("prefix", Tensor::Scalar<String>("model")),
                                     constant("keys", keys),
                                     constant("slices", Tensor(DType::kString, keys.shape()))};
  const std::string stored = emit("stored", "RestoreV2", inputs, {{"dtypes", types}});
  std::vector<std::string> assignments;
  for (size_t i = 0; i < variables.size(); ++i) {
    VariableDef& v = variables[i];
    const Attrs typed = {{v.is_resource ? "dtype" : "T", types[i]}};
    v.snapshot = emit(fmt::format("read_{}", i), v.is_resource ? "ReadVariableOp" : "Identity",
                      {v.node}, typed) +
                 ":0";
    v.initializer = emit(fmt::format("assign_{}", i), v.is_resource ? "AssignVariableOp" : "Assign",
                         {v.node, fmt::format("{}:{}", stored, i)}, typed);
    inputs.push_back(v.snapshot);
    assignments.push_back("^" + v.initializer);
  }
  const std::string write = emit("write", "SaveV2", inputs, {{"dtypes", types}});
  return {inputs[0] + ":0", emit("restore", "NoOp", assignments, {}),
          emit("save", "Identity", {inputs[0], "^" + write}, {{"T", DType::kString}}) + ":0"};
}

}  // namespace

void SaveGraph(SavedModel model, Session& session, const std::set<std::string>& trainable) {
  std::vector<NamedTensor> values;
  std::vector<VariableDef> variables;
  for (const auto& [name, handle] : VariableHandles(session)) {
    const Tensor value = handle.object<Variable>().Peek().value;
    if (!value) continue;
    values.push_back({name, value});
    variables.push_back({.node = name,
                         .is_resource = session.graph()->Find(name)->Is("VarHandleOp"),
                         .is_trainable = trainable.contains(name)});
  }
  model.saver = AddSaver(model.graph, values, variables);
  const Path to = Path::OfHost(model.folder);
  WriteCheckpoint(to + "/variables/variables", values);
  for (const Asset& asset : model.assets) {
    const Path copy = to + "/assets/" + asset.name;
    CreateFolders(copy.Parent());
    CopyFiles({asset.path, session.files()}, copy);
  }
  WriteSavedModel(model, variables);
}

void SaveModel(const SavedModel& model, Session& session, const std::string& folder) {
  const Path to = Path::OfHost(folder);
  CreateFolders(to);
  if (model.saver && !model.checkpoint_prefix.empty())
    SaveVariables(model, session, to + "/variables/variables");

  const Path from(model.folder, session.files());
  for (const char* name : {"/assets", "/assets.extra", "/keras_metadata.pb", "/saved_model.pbtxt",
                           "/saved_model.cpb", "/saved_model.pb"}) {
    CopyFiles(from + name, to + name);
  }
}

}  // namespace ab
