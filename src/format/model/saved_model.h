// The parts of a SavedModel that running it needs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "format/checkpoint/slice.h"
#include "format/proto/graph_def.h"

namespace ab {

// An integer n stands for (n - zero_point) * scale.
struct Quantization {
  float scale = 0;  // Zero if the tensor is not quantized.
  int64_t zero_point = 0;
};

// One named input or output of a signature.
struct TensorInfo {
  std::string tensor;  // "node:0". Empty for a sparse or composite tensor.
  DType dtype = DType::kInvalid;
  Shape shape = Shape::UnknownRank();
  std::vector<std::string> components{};  // The tensors of a sparse or composite one.
  Quantization quantization{};
};

struct SignatureDef {
  std::map<std::string, TensorInfo> inputs;
  std::map<std::string, TensorInfo> outputs;
  std::string method_name;
};

// How the graph restores its variables: feed a checkpoint's prefix, run an op.
struct Saver {
  std::string filename_tensor;
  std::string restore_op;
  std::string save_tensor;  // Fetching it writes a checkpoint with that prefix.
};

// A tensor to be fed the path of a file in the model's assets folder.
struct Asset {
  std::string tensor;
  std::string path;
  std::string name{};  // Within the assets folder.
};

// A variable, as TF1's collections describe it.
struct VariableDef {
  std::string node;
  std::string initializer{};
  std::string snapshot{};  // A tensor that has its value.
  bool is_resource = true;
  bool is_trainable = false;
  // Of a part of a partitioned one: the whole's key in the checkpoint, and the place in it.
  std::string whole{};
  std::optional<TensorSlice> slice{};
};

struct SavedModel {
  std::string folder;
  std::set<std::string> tags;
  GraphDef graph;
  std::map<std::string, SignatureDef> signatures;  // Without the init and train ops' entries.
  std::optional<Saver> saver;
  std::string checkpoint_prefix;  // Empty if the model has no checkpoint.
  std::vector<Asset> assets;
  std::string init_op;     // To run after restoring; empty if none. From TF2's or TF1's place.
  std::string meta_graph;  // The whole MetaGraphDef, serialized.
};

// Reads the MetaGraphDef whose tags are exactly `tags`. Throws NOT_FOUND if the folder holds no
// model or no such graph, and DATA_LOSS if the file is damaged.
SavedModel ReadSavedModel(const std::string& folder, const std::set<std::string>& tags);

// Writes saved_model.pb from the model's folder, graph, signatures, saver, assets and init op. It
// has no object graph, so TensorFlow finds the variables as in a model of TF1.
void WriteSavedModel(const SavedModel& model, std::span<const VariableDef> variables = {});

// Those of TF1's collection.
std::vector<VariableDef> GlobalVariables(const SavedModel& model);

// The items of one of TF1's collections, from that field of its CollectionDef.
std::vector<std::string_view> Collection(std::string_view meta_graph, std::string_view name,
                                         int list_number);

// The tags of each MetaGraphDef in the folder.
std::vector<std::set<std::string>> ReadSavedModelTags(const std::string& folder);

}  // namespace ab
