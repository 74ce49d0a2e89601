#include "runtime/model/save.h"

#include <filesystem>

#include "base/file.h"
#include "format/checkpoint/checkpoint.h"
#include "format/model/object_graph.h"
#include "framework/variable.h"
#include "runtime/model/restore.h"

namespace ab {
namespace {

namespace fs = std::filesystem;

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
  for (const fs::directory_entry& entry : fs::directory_iterator(from.ForReading())) {
    const std::string name = "/" + entry.path().filename().string();
    CopyFiles(from + name, to + name);
  }
}

}  // namespace

void SaveModel(const SavedModel& model, Session& session, const std::string& folder) {
  const Path to = Path::OfHost(folder);
  Require(!IsSameFile(to, Path::OfHost(model.folder)),
          "'{}' is the model's own folder. Save to another.", folder);
  CreateFolders(to);
  if (model.saver && !model.checkpoint_prefix.empty())
    SaveVariables(model, session, to + "/variables/variables");

  const Path from(model.folder, session.files());
  for (const char* name : {"/assets", "/assets.extra", "/keras_metadata.pb", "/saved_model.pbtxt",
                           "/saved_model.pb"}) {
    CopyFiles(from + name, to + name);
  }
}

}  // namespace ab
