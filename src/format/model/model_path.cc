#include "format/model/model_path.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/file.h"
#include "base/os/names.h"
#include "format/model/archive.h"
#include "format/model/jax_export.h"

namespace ab {
namespace {

bool HoldsSavedModel(const std::string& folder) {
  const Path stem = Path::OfHost(folder + "/saved_model");
  return PathExists(stem + ".pb") || PathExists(stem + ".pbtxt") || PathExists(stem + ".cpb");
}

void RefuseOtherFormats(const std::string& path, std::string_view start) {
  RefuseGitLfsPointer(path, start);
  const bool is_zip = start.starts_with("PK\x03\x04");
  const bool is_keras =
      path.ends_with(".keras") || (is_zip && (start.find("metadata.json") != std::string::npos ||
                                              start.find("config.json") != std::string::npos));
  Require(!is_keras && !start.starts_with("\x89HDF"),
          "'{0}' is in a format that only Keras can run. Export it as a SavedModel: "
          "python -c \"import keras; keras.saving.load_model('{0}').export('saved_model')\"",
          path);
  Require(!is_zip, "'{0}' is a zip archive. Unpack it first: unzip '{0}'", path);
  // An ONNX model starts with its version and then its producer's name or its graph.
  const bool is_onnx =
      path.ends_with(".onnx") || (start.size() > 2 && start[0] == '\x08' && start[1] >= 3 &&
                                  (start[2] == '\x12' || start[2] == '\x3a'));
  Require(!is_onnx,
          "'{0}' is an ONNX model. Convert it to a SavedModel: onnx2tf -i '{0}' -o saved_model",
          path);
}

// What a folder without saved_model.pb stands for. An archive may wrap its model in a folder.
std::string InnerModel(const std::string& folder, bool is_unpacked) {
  std::vector<std::string> folders;
  std::vector<std::string> files;
  std::pair<uint64_t, std::string> latest;
  const auto path_of = [&](const std::string& name) {
    return os::ToText(os::ToPath(folder) / os::ToPath(name));
  };
  for (const std::string& name :
       os::NamesIn(Path::OfHost(folder).ForReading()).value_or(std::vector<std::string>())) {
    if (name.starts_with('.')) continue;
    const std::string entry = path_of(name);
    if (IsFolder(Path::OfHost(entry))) folders.push_back(entry);
    if (name.ends_with(".tflite") || (is_unpacked && name.ends_with(".pb"))) files.push_back(entry);
    uint64_t version = 0;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data(), end, version).ptr == end && HoldsSavedModel(entry))
      latest = std::max(latest, {version, entry});
  }
  if (!latest.second.empty()) return latest.second;
  if (files.size() == 1) return files.front();
  // The Object Detection API puts it beside checkpoint/ and pipeline.config.
  if (HoldsSavedModel(path_of("saved_model"))) return path_of("saved_model");
  return is_unpacked && folders.size() == 1 ? folders.front() : "";
}

ModelPath Locate(const std::string& path, const std::shared_ptr<const std::string>& unpacked) {
  using enum ModelPath::Kind;
  const Path place = Path::OfHost(path);
  if (IsFolder(place) && !HoldsSavedModel(path)) {
    if (const std::string inner = InnerModel(path, unpacked != nullptr); !inner.empty())
      return Locate(inner, unpacked);
  }
  if (IsFolder(place) || !PathExists(place)) return {kSavedModel, path, unpacked};
  const InputFile file(place);
  const std::string start = file.ReadAt(0, std::min<int64_t>(file.size(), 256));
  if (start.starts_with("\x1f\x8b") && !unpacked) {
    const std::shared_ptr<const std::string> folder = UnpackArchive(path);
    ModelPath found = Locate(*folder, folder);
    if (found.kind == kSavedModel && !HoldsSavedModel(found.path))
      throw NotFound(
          "the archive '{}' holds no SavedModel, TFLite file or frozen graph, or more than one",
          path);
    return found;
  }
  const std::string_view name = os::NameOf(path);
  if (name == "saved_model.pb" || name == "saved_model.pbtxt" || name == "saved_model.cpb")
    return {kSavedModel, place.Parent().text(), unpacked};
  RefuseOtherFormats(path, start);
  const bool is_tflite =
      path.ends_with(".tflite") || (start.size() >= 8 && start.substr(4, 4) == "TFL3");
  if (is_tflite) return {kTflite, path, unpacked};
  const bool is_module = path.ends_with(".mlir") || LooksLikeExportedModule(start);
  return {is_module ? kStableHlo : kGraphDef, path, unpacked};
}

}  // namespace

ModelPath LocateModel(const std::string& path) { return Locate(path, nullptr); }

}  // namespace ab
