#include "fuzz/targets.h"

#include <unistd.h>

#include <bit>
#include <filesystem>
#include <fstream>

#include "anabranch/cpp/checkpoint.h"
#include "data/formats/formats.h"
#include "data/formats/open.h"
#include "data/run/metadata.h"
#include "format/cache/weight_cache.h"
#include "format/media/image.h"
#include "format/media/npy.h"
#include "format/media/wav.h"
#include "format/proto/example.h"
#include "format/records/tfrecord.h"
#include "support/riegeli.h"
#include "tensorflow/lite/c/c_api.h"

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

void Tflite(std::string_view bytes) {
  const std::string path = Written("model.tflite", bytes);
  anabranch::data::ReadMetadata(path, anabranch::data::Notes());
  LoadAndRun(path);
}

void SavedModel(std::string_view bytes) {
  const fs::path folder = fs::path(Written("model/saved_model.pb", bytes)).parent_path();
  if (!fs::exists(folder / "variables"))
    fs::copy("examples/digits/model/variables", folder / "variables");
  LoadAndRun(folder);
}

// Few bytes would pass the checksums. So the first is a count, and the others are a chunk's data.
void ChunkedModel(std::string_view bytes) {
  if (bytes.empty()) return;
  std::string file = ab::EmptyRiegeliFile();
  ab::AppendRiegeliChunk(file, 'r', static_cast<uint8_t>(bytes[0]), bytes.substr(1));
  LoadAndRun(Written("chunked/saved_model.cpb", bytes[0] == 0 ? bytes.substr(1) : file));
}

// As a data set reads a file. The first byte chooses the compression, and lines or records.
void RecordStream(std::string_view bytes) {
  ab::InputStream stream(ab::Path::OfHost(Written("stream", bytes.substr(!bytes.empty()))),
                         static_cast<ab::Compression>(bytes.empty() ? 0 : (bytes[0] & 3) % 3));
  const bool has_lines = !bytes.empty() && (bytes[0] & 4) != 0;
  while (has_lines ? !stream.ReadThrough('\n').empty() : ab::ReadTfRecord(stream).has_value()) {
  }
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

anabranch::TensorSpec Spec(const char* input, TF_DataType dtype, const anabranch::Shape& shape) {
  return anabranch::TensorSpec(
      AB_TensorSpec{input, "", dtype, static_cast<int>(shape.size()), shape.data()});
}

// The length chooses the signature and the options.
void ReadRows(const std::string& name, std::string_view bytes) {
  const anabranch::data::Specs signatures[] = {
      {Spec("pixels", TF_FLOAT, {-1, -1})},
      {Spec("x", TF_INT8, {-1})},
      {Spec("text", TF_STRING, {-1})},
      {Spec("age", TF_INT64, {-1, 1}), Spec("name", TF_STRING, {-1}), Spec("x", TF_HALF, {-1, 2})}};
  const anabranch::data::SourceOptions choices[] = {
      {},
      {.keep = {"name", "a*"}, .missing = {{"", "1"}}, .skips = true},
      {.columns = {{"x", {"*"}}}, .skips = true}};
  const auto& options = choices[bytes.size() % std::size(choices)];
  const auto source = anabranch::data::OpenSource(
      Written(name, bytes), signatures[bytes.size() % std::size(signatures)], options);
  while (NextGood(*source, 3, options)) continue;
}

void TfliteInterpreter(std::string_view bytes) {
  TfLiteModel* model = TfLiteModelCreate(bytes.data(), bytes.size());
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, nullptr);
  TfLiteModelDelete(model);
  if (interpreter != nullptr) TfLiteInterpreterAllocateTensors(interpreter);
  TfLiteInterpreterDelete(interpreter);
}

// The bytes are a record, since no mutation would get past the checksums.
void TfRecord(std::string_view bytes) {
  const auto checked = [](std::string_view part) {
    const uint32_t masked = std::rotr(AB_Crc32c(part.data(), part.size()), 15) + 0xa282ead8;
    return std::string(part).append(reinterpret_cast<const char*>(&masked), sizeof masked);
  };
  const uint64_t size = bytes.size();
  ReadRows("rows.tfrecord",
           checked({reinterpret_cast<const char*>(&size), sizeof size}) + checked(bytes));
}

void MediaStream(std::string_view bytes) {
  const anabranch::data::SourceOptions options{.skips = true};
  const auto input =
      bytes.size() % 2 == 0 ? Spec("x", TF_FLOAT, {-1, 4}) : Spec("x", TF_STRING, {-1});
  const auto source =
      OpenMediaStream(anabranch::data::ByteStream(Written("media", bytes)), input, options);
  while (NextGood(*source, 3, options)) continue;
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

// The bytes are the bits to flip in a good entry, from its end.
void CacheEntry(std::string_view bytes) {
  const fs::path folder = fs::path(Written("cache/kept", "")).parent_path();
  ab::WeightCache cache(folder, 1 << 20);
  cache.Store("key", std::as_bytes(std::span("weights")));
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != ".weights") continue;
    std::string entry = ab::ReadFile(ab::Path::OfHost(file.path()));
    entry.insert(0, std::max(entry.size(), bytes.size()) - entry.size(), '\0');
    std::transform(bytes.begin(), bytes.end(), entry.rbegin(), entry.rbegin(),
                   std::bit_xor<char>());
    std::ofstream(file.path(), std::ios::binary) << entry;
  }
  if (const auto entry = cache.Find("key")) entry->Verify();
}

}  // namespace

const std::map<std::string, Target>& Targets() {
  static const std::map<std::string, Target> targets = {
      {"cache", CacheEntry},
      {"checkpoint", Checkpoint},
      {"chunked", ChunkedModel},
      {"csv",
       [](std::string_view bytes) {
         ReadRows(bytes.find_first_of("[{") == 0 ? "rows.jsonl" : "rows.csv", bytes);
       }},
      {"example", Example},
      {"graph", [](std::string_view bytes) { LoadAndRun(Written("graph.pb", bytes)); }},
      {"grpc", GrpcRequest},
      {"image", Image},
      {"media", MediaStream},
      {"npy", [](std::string_view bytes) { ReadRows("rows.npy", bytes); }},
      {"ops", AnyOp},
      {"records", RecordStream},
      {"rest", RestRequest},
      {"saved_model", SavedModel},
      {"stablehlo", [](std::string_view bytes) { LoadAndRun(Written("model.mlir", bytes)); }},
      {"tflite", Tflite},
      {"tflite_c", TfliteInterpreter},
      {"tfrecord", TfRecord},
      {"tokenizer", Tokenizers},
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
