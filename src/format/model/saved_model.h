// The parts of a SavedModel that running it needs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/proto/graph_def.h"

namespace ab {

// One named input or output of a signature.
struct TensorInfo {
  std::string tensor;  // "node:0". Empty for a sparse or composite tensor.
  DType dtype = DType::kInvalid;
  Shape shape = Shape::UnknownRank();
  std::vector<std::string> components{};  // The tensors of a sparse or composite one.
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

// Writes a model that has no checkpoint and no assets: its graph, signatures and init op.
void WriteSavedModel(const std::string& folder, const GraphDef& graph,
                     const std::map<std::string, SignatureDef>& signatures,
                     const std::string& init_op);

// The items of one of TF1's collections, from that field of its CollectionDef.
std::vector<std::string_view> Collection(std::string_view meta_graph, std::string_view name,
                                         int list_number);

// The tags of each MetaGraphDef in the folder.
std::vector<std::set<std::string>> ReadSavedModelTags(const std::string& folder);

}  // namespace ab
