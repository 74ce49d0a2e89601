#include "fuzz/targets.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "anabranch/cpp/checkpoint.h"
#include "data/formats/open.h"
#include "format/media/image.h"
#include "format/media/npy.h"
#include "format/media/wav.h"
#include "format/proto/example.h"

namespace fuzz {
namespace {

namespace fs = std::filesystem;

// Returns the path of a scratch file that now holds these bytes.
std::string Written(const std::string& name, std::string_view bytes) {
  struct Folder {
    fs::path path = fs::temp_directory_path() / ("anabranch-fuzz-" + std::to_string(getpid()));
    ~Folder() { fs::remove_all(path); }
  };
  static const Folder folder;
  const fs::path path = folder.path / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void LoadAndRun(const std::string& path) {
  const anabranch::Model model(path,
                               {.threads = 1, .is_restricted = true, .timeout_seconds = 0.05});
  model.missing_ops();
  for (const anabranch::Signature& signature : model.signatures()) {
    anabranch::NamedTensors inputs;
    for (const anabranch::TensorSpec& input : signature.inputs()) {
      anabranch::Shape shape = input.shape.value_or(anabranch::Shape{2});
      std::ranges::replace(shape, -1, 2);
      inputs.emplace(input.name, anabranch::Tensor::Zeros(input.dtype, shape));
    }
    signature.Run(inputs);
  }
}

void SavedModel(std::string_view bytes) {
  const fs::path folder = fs::path(Written("model/saved_model.pb", bytes)).parent_path();
  if (!fs::exists(folder / "variables"))
    fs::copy("examples/digits/model/variables", folder / "variables");
  LoadAndRun(folder);
}

// The bytes are the index or a V1 file, and also each shard.
void Checkpoint(std::string_view bytes) {
  for (const char* shard : {"00000-of-00001", "00000-of-00002", "00001-of-00002"})
    Written(std::string("v2.data-") + shard, bytes);
  try {
    anabranch::ReadCheckpoint(Written("v1", bytes));
  } catch (const anabranch::Error&) {
    anabranch::ReadCheckpoint(fs::path(Written("v2.index", bytes)).replace_extension());
  }
}

// The length chooses the signature.
void ReadRows(const std::string& name, std::string_view bytes) {
  const auto spec = [](const char* input, TF_DataType dtype, const anabranch::Shape& shape) {
    return anabranch::TensorSpec(
        AB_TensorSpec{input, "", dtype, static_cast<int>(shape.size()), shape.data()});
  };
  const anabranch::data::Specs signatures[] = {
      {spec("pixels", TF_FLOAT, {-1, -1})},
      {spec("x", TF_INT8, {-1})},
      {spec("text", TF_STRING, {-1})},
      {spec("age", TF_INT64, {-1, 1}), spec("name", TF_STRING, {-1}), spec("x", TF_HALF, {-1, 2})}};
  const auto source = anabranch::data::OpenSource(
      Written(name, bytes), signatures[bytes.size() % std::size(signatures)], {});
  while (source->Next(3)) continue;
}

void Example(std::string_view bytes) {
  const ab::Tensor example = ab::Tensor::Scalar<ab::String>(bytes);
  const ab::FeatureSpec specs[] = {
      {"a", ab::DType::kFloat}, {"b", ab::DType::kInt64}, {"c", ab::DType::kString}};
  ab::ReadFeatures(example.values<ab::String>(), specs);
}

// JPEG and PNG have their own libraries' fuzzers.
void Image(std::string_view bytes) {
  bytes.starts_with('G') ? ab::DecodeGif(bytes, false) : ab::DecodeBmp(bytes, 0);
}

}  // namespace

const std::map<std::string, Target>& Targets() {
  static const std::map<std::string, Target> targets = {
      {"checkpoint", Checkpoint},
      {"csv",
       [](std::string_view bytes) {
         ReadRows(bytes.find_first_of("[{") == 0 ? "rows.jsonl" : "rows.csv", bytes);
       }},
      {"example", Example},
      {"graph", [](std::string_view bytes) { LoadAndRun(Written("graph.pb", bytes)); }},
      {"image", Image},
      {"npy", [](std::string_view bytes) { ReadRows("rows.npy", bytes); }},
      {"ops", AnyOp},
      {"saved_model", SavedModel},
      {"tflite", [](std::string_view bytes) { LoadAndRun(Written("model.tflite", bytes)); }},
      {"wav", [](std::string_view bytes) { ab::DecodeWav(bytes); }},
  };
  return targets;
}

void Run(Target target, std::string_view bytes) {
  AB_SetMemoryLimit(size_t{16} << 20);
  // NOLINTBEGIN(bugprone-empty-catch): an error is a right answer.
  try {
    target(bytes);
  } catch (const ab::Error&) {
  } catch (const anabranch::Error&) {
  } catch (const std::bad_alloc&) {
  }
  // NOLINTEND(bugprone-empty-catch)
}

}  // namespace fuzz
