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

void RunSaver(const Saver& saver, Session& session, const std::string& prefix) {
  CreateFolders(ParentFolder(prefix));
  std::unique_lock lock(session.graph()->mutex());
  const Output feed = session.graph()->GetOutput(saver.filename_tensor);
  const Output fetch = session.graph()->GetOutput(saver.save_tensor);
  lock.unlock();
  const Tensor path = Tensor::Scalar<String>(prefix);
  Tensor ignored;
  session.RunOnce(session.Lower({{&feed, 1}, {&fetch, 1}}, ParentFolder(prefix)), {&path, 1},
                  {&ignored, 1});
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
  const std::unique_ptr<Checkpoint> old = Checkpoint::Open(model.checkpoint_prefix);
  for (const auto& [key, all] : candidates) {
    values[key] =
        all.size() > 1 && Identical(all.front(), old->Read(key)) ? all.back() : all.front();
  }
  return values;
}

void SaveVariables(const SavedModel& model, Session& session, const std::string& prefix) {
  std::map<std::string, Tensor> values = ValuesByKey(model, session);
  if (values.empty()) return RunSaver(*model.saver, session, prefix);
  const std::unique_ptr<Checkpoint> old = Checkpoint::Open(model.checkpoint_prefix);
  std::vector<NamedTensor> tensors;
  for (const auto& [key, entry] : old->entries()) {
    tensors.push_back({key, values.contains(key) ? values[key] : old->Read(key)});
  }
  WriteCheckpoint(prefix, tensors);
}

void CopyFiles(const fs::path& from, const fs::path& to, const FileAccess* access) {
  if (const ScopedFileAccess scope(access); !PathExists(from)) return;
  if (!IsFolder(from)) return WriteFileAtomically(to, ReadFile(from));
  CreateFolders(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    CopyFiles(entry.path(), to / entry.path().filename(), access);
  }
}

}  // namespace

void SaveModel(const SavedModel& model, Session& session, const std::string& folder) {
  Require(!IsSameFile(folder, model.folder), "'{}' is the model's own folder. Save to another.",
          folder);
  CreateFolders(folder);
  if (model.saver && !model.checkpoint_prefix.empty())
    SaveVariables(model, session, folder + "/variables/variables");

  for (const char* name :
       {"assets", "assets.extra", "keras_metadata.pb", "saved_model.pbtxt", "saved_model.pb"}) {
    CopyFiles(fs::path(model.folder) / name, fs::path(folder) / name, session.own_folder());
  }
}

}  // namespace ab
