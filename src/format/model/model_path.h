// What a path that a user calls a model leads to.
#pragma once

#include <memory>
#include <string>

namespace ab {

struct ModelPath {
  enum class Kind : uint8_t { kSavedModel, kGraphDef, kTflite, kStableHlo };

  Kind kind;
  std::string path;                               // Of a SavedModel's folder, or of the file.
  std::shared_ptr<const std::string> unpacked{};  // An archive's files are removed when this goes.
};

// Takes a SavedModel's folder or its saved_model.pb, a folder of numbered versions (the highest
// counts), a folder with one in saved_model/, a GraphDef, a TFLite file, a StableHLO module, or a
// .tar.gz of any of them. For the formats of Keras and ONNX it throws INVALID_ARGUMENT with the
// line that converts them.
ModelPath LocateModel(const std::string& path);

}  // namespace ab
