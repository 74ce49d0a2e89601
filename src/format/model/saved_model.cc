#include "format/model/saved_model.h"

#include <charconv>
#include <cmath>
#include "base/file.h"
#include "base/os/names.h"
#include "base/text.h"
#include "format/bytes/damage.h"
#include "format/bytes/wire.h"
#include "format/checkpoint/checkpoint.h"
#include "format/model/chunked_proto.h"
#include "format/proto/generated.h"
#include "format/proto/text_format.h"
#include "format/schema/saved_model.pb.h"

namespace ab {
namespace {

using MetaGraphProto = schema::MetaGraphDef;
using Tags = std::set<std::string>;

constexpr std::string_view kInitOpSignature = "__saved_model_init_op";
constexpr std::string_view kTrainOpSignature = "__saved_model_train_op";

struct ModelFile {
  std::string path;
  std::string bytes;  // Binary, whatever the file is.
};

[[noreturn]] void ThrowNoModel(const Path& folder) {
  if (!PathExists(folder)) throw NotFound("the folder '{}' does not exist", folder);
  if (!IsFolder(folder)) {
    throw NotFound("'{}' is a file. Give the folder that holds saved_model.pb.", folder);
  }
  const std::vector<Path> below = MatchingPaths(folder + "/*/saved_model.pb*");
  throw NotFound("'{}' holds neither saved_model.pb nor saved_model.pbtxt. {}", folder,
                 below.empty() ? "Give a folder that tf.saved_model.save or model.export wrote."
                               : fmt::format("Did you mean '{}'?", below.back().Parent()));
}

ModelFile ReadChunkedModelFile(const Path& path) {
  const InputFile file(path);
  RefuseGitLfsPointer(path.text(), file.ReadAt(0, std::min<int64_t>(file.size(), 64)));
  return {path.text(),
          Decoding(path.text(), [&] { return JoinChunkedProto(RiegeliRecords(file).records()); })};
}

ModelFile ReadModelFile(const std::string& folder) {
  Path path = Path::OfHost(folder + "/saved_model.pb");
  const bool is_text = !PathExists(path);
  if (const Path chunked = path.Other(folder + "/saved_model.cpb"); is_text && PathExists(chunked))
    return ReadChunkedModelFile(chunked);
  if (is_text) path = path + "txt";
  if (is_text && !PathExists(path)) ThrowNoModel(Path::OfHost(folder));
  ModelFile file{path.text(), ReadFile(path)};
  RefuseGitLfsPointer(file.path, file.bytes);
  if (is_text) file.bytes = Decoding(file.path, [&] { return SavedModelTextToBinary(file.bytes); });
  return file;
}

std::vector<std::string_view> FindAll(std::string_view message, int number) {
  std::vector<std::string_view> found;
  for (const Field& field : Fields(message)) {
    if (field.IsBytes(number)) found.push_back(field.bytes);
  }
  return found;
}

struct MetaGraph {
  Tags tags;
  std::string_view bytes;
};

std::vector<MetaGraph> ListMetaGraphs(const ModelFile& file) {
  return Decoding(file.path, [&] {
    std::vector<MetaGraph> graphs;
    for (const auto bytes : FindAll(file.bytes, schema::SavedModel::kMetaGraphsFieldNumber)) {
      const auto tags = FindAll(FindField(bytes, MetaGraphProto::kMetaInfoDefFieldNumber),
                                MetaGraphProto::MetaInfoDef::kTagsFieldNumber);
      graphs.push_back({Tags(tags.begin(), tags.end()), bytes});
    }
    Require(!graphs.empty(), "it holds no graph");
    return graphs;
  });
}

std::string_view ChooseMetaGraph(const ModelFile& file, const Tags& tags) {
  std::vector<std::string> choices;
  for (const MetaGraph& graph : ListMetaGraphs(file)) {
    if (graph.tags == tags) return graph.bytes;
    choices.push_back(fmt::format("{{{}}}", Join(graph.tags)));
  }
  throw NotFound("'{}' has no graph with the tags {{{}}}. It has {}.", file.path, Join(tags),
                 Join(choices, " and "));
}

void AddComponents(const schema::TensorInfo& proto, std::vector<std::string>& names) {
  if (proto.has_coo_sparse()) {
    const auto& sparse = proto.coo_sparse();
    names.insert(names.end(), {sparse.indices_tensor_name(), sparse.values_tensor_name(),
                               sparse.dense_shape_tensor_name()});
  }
  for (const schema::TensorInfo& part : proto.composite_tensor().components()) {
    if (!part.name().empty()) names.push_back(part.name());
    AddComponents(part, names);
  }
}

std::map<std::string, TensorInfo> TensorInfos(
    const google::protobuf::RepeatedPtrField<schema::SignatureDef::Entry>& entries) {
  std::map<std::string, TensorInfo> infos;
  for (const auto& entry : entries) {
    const schema::TensorInfo& proto = entry.value();
    TensorInfo info{proto.name(), WithoutRef(FromProto(proto.dtype()))};
    if (proto.has_tensor_shape()) info.shape = FromProto(proto.tensor_shape());
    AddComponents(proto, info.components);
    infos[entry.key()] = std::move(info);
  }
  return infos;
}

void AddTensorInfos(const std::map<std::string, TensorInfo>& infos,
                    google::protobuf::RepeatedPtrField<schema::SignatureDef::Entry>* entries) {
  for (const auto& [key, info] : infos) {
    schema::SignatureDef::Entry* entry = entries->Add();
    entry->set_key(key);
    entry->mutable_value()->set_name(info.tensor);
    entry->mutable_value()->set_dtype(ToProto(info.dtype));
    ToProto(info.shape, entry->mutable_value()->mutable_tensor_shape());
  }
}

// A signature has no field for it. Each item is "SCALE ZERO_POINT TENSOR", and 1 is the version.
constexpr char kQuantizationCollection[] = "anabranch/quantization/1";

void ForEachPort(auto& signatures, const auto& visit) {
  for (auto& [key, signature] : signatures) {
    for (auto* side : {&signature.inputs, &signature.outputs}) {
      for (auto& [name, info] : *side) visit(info);
    }
  }
}

void ReadQuantization(std::string_view meta_graph, SavedModel& model) {
  std::map<std::string_view, Quantization> by_tensor;
  for (const std::string_view item : Collection(meta_graph, kQuantizationCollection,
                                                schema::CollectionDef::kBytesListFieldNumber)) {
    Quantization q;
    const auto next = [&](const char* at) { return std::min(at + 1, item.end()); };
    const char* at = next(std::from_chars(item.begin(), item.end(), q.scale).ptr);
    at = next(std::from_chars(at, item.end(), q.zero_point).ptr);
    if (std::isnormal(q.scale) && q.scale > 0 && std::in_range<int32_t>(q.zero_point))
      by_tensor[{at, item.end()}] = q;
  }
  ForEachPort(model.signatures, [&](TensorInfo& info) {
    if (kInteger.contains(info.dtype) && by_tensor.contains(info.tensor))
      info.quantization = by_tensor[info.tensor];
  });
}

void AddCollections(const SavedModel& model, std::span<const VariableDef> variables,
                    MetaGraphProto& meta_graph) {
  std::map<std::string, schema::CollectionDef> collections;
  ForEachPort(model.signatures, [&](const TensorInfo& info) {
    const auto [scale, zero_point] = info.quantization;
    if (scale != 0)
      collections[kQuantizationCollection].mutable_bytes_list()->add_value(
          fmt::format("{} {} {}", scale, zero_point, info.tensor));
  });
  for (const VariableDef& variable : variables) {
    schema::VariableDef proto;
    proto.set_variable_name(variable.node + ":0");
    proto.set_initializer_name(variable.initializer);
    proto.set_snapshot_name(variable.snapshot);
    proto.set_is_resource(variable.is_resource);
    proto.set_trainable(variable.is_trainable);
    collections["variables"].mutable_bytes_list()->add_value(Serialize(proto));
    if (variable.is_trainable)
      collections["trainable_variables"].mutable_bytes_list()->add_value(Serialize(proto));
  }
  for (const auto& [name, collection] : collections) {
    MetaGraphProto::CollectionEntry& entry = *meta_graph.add_collection_def();
    entry.set_key(name);
    *entry.mutable_value() = collection;
  }
}

void AddSignature(std::string_view bytes, SavedModel& model) {
  const Parsed<MetaGraphProto::SignatureEntry> entry(bytes);
  const schema::SignatureDef& proto = entry->value();
  SignatureDef signature{TensorInfos(proto.inputs()), TensorInfos(proto.outputs()),
                         proto.method_name()};
  if (entry->key() == kInitOpSignature) {
    model.init_op = signature.outputs[entry->key()].tensor;
  } else if (entry->key() != kTrainOpSignature) {
    model.signatures[entry->key()] = std::move(signature);
  }
}

Asset ParseAsset(std::string_view bytes, const std::string& folder) {
  const Parsed<schema::AssetFileDef> asset(bytes);
  const std::string& name = asset->filename();
  Require(os::StaysInFolder(name), "the asset '{}' lies outside the assets folder", name);
  return {asset->tensor_info().name(), folder + "/assets/" + name, name};
}

std::string InitOpFromCollections(std::string_view meta_graph) {
  for (const std::string_view name : {"saved_model_main_op", "legacy_init_op"}) {
    const auto nodes = Collection(meta_graph, name, schema::CollectionDef::kNodeListFieldNumber);
    Require(nodes.size() <= 1, "the collection '{}' names {} ops, not one", name, nodes.size());
    if (!nodes.empty()) return std::string(nodes.front());
  }
  return "";
}

std::vector<Asset> ParseAssets(std::string_view meta_graph, const std::string& folder) {
  std::vector<Asset> assets;
  for (const auto bytes : FindAll(meta_graph, MetaGraphProto::kAssetFileDefFieldNumber)) {
    assets.push_back(ParseAsset(bytes, folder));
  }
  if (!assets.empty()) return assets;
  for (const auto any :
       Collection(meta_graph, "saved_model_assets", schema::CollectionDef::kAnyListFieldNumber)) {
    assets.push_back(ParseAsset(FindField(any, google::protobuf::Any::kValueFieldNumber), folder));
  }
  return assets;
}

SavedModel ParseMetaGraph(std::string_view bytes, const std::string& folder) {
  SavedModel model;
  model.graph = ParseGraphDef(FindField(bytes, MetaGraphProto::kGraphDefFieldNumber));
  for (const auto entry : FindAll(bytes, MetaGraphProto::kSignatureDefFieldNumber)) {
    AddSignature(entry, model);
  }
  const Parsed<schema::SaverDef> saver(FindField(bytes, MetaGraphProto::kSaverDefFieldNumber));
  if (!saver->restore_op_name().empty()) {
    model.saver =
        Saver{saver->filename_tensor_name(), saver->restore_op_name(), saver->save_tensor_name()};
  }
  if (model.init_op.empty()) model.init_op = InitOpFromCollections(bytes);
  model.assets = ParseAssets(bytes, folder);
  return model;
}

}  // namespace

std::vector<std::string_view> Collection(std::string_view meta_graph, std::string_view name,
                                         int list_number) {
  using Entry = MetaGraphProto::CollectionEntry;
  for (const auto entry : FindAll(meta_graph, MetaGraphProto::kCollectionDefFieldNumber)) {
    if (FindField(entry, Entry::kKeyFieldNumber) != name) continue;
    return FindAll(FindField(FindField(entry, Entry::kValueFieldNumber), list_number),
                   schema::CollectionDef::BytesList::kValueFieldNumber);
  }
  return {};
}

SavedModel ReadSavedModel(const std::string& folder, const Tags& tags) {
  ModelFile file = ReadModelFile(folder);
  const std::string_view meta_graph = ChooseMetaGraph(file, tags);
  SavedModel model = Decoding(file.path, [&] { return ParseMetaGraph(meta_graph, folder); });
  Decoding(file.path, [&] { ReadQuantization(meta_graph, model); });
  model.folder = folder;
  model.tags = tags;
  if (std::string prefix = folder + "/variables/variables"; IsV2Checkpoint(Path::OfHost(prefix))) {
    model.checkpoint_prefix = std::move(prefix);
  }
  // Trimming the file's buffer spares the page faults of a copy.
  const size_t begin = meta_graph.data() - file.bytes.data();
  file.bytes.resize(begin + meta_graph.size());
  model.meta_graph = std::move(file.bytes.erase(0, begin));
  return model;
}

std::vector<VariableDef> GlobalVariables(const SavedModel& model) {
  std::vector<VariableDef> variables;
  for (const std::string_view item :
       Collection(model.meta_graph, "variables", schema::CollectionDef::kBytesListFieldNumber)) {
    const Parsed<schema::VariableDef> proto(item);
    const std::string& tensor = proto->variable_name();
    VariableDef& variable = variables.emplace_back(VariableDef{tensor.substr(0, tensor.find(':'))});
    if (!proto->has_save_slice_info_def()) continue;
    const auto& part = proto->save_slice_info_def();
    const auto dims = [](const auto& sizes) { return Dims(std::span(sizes.data(), sizes.size())); };
    variable.whole = part.full_name();
    variable.slice = {Shape(dims(part.full_shape())), dims(part.var_offset()),
                      dims(part.var_shape())};
    variable.slice->Check();
  }
  return variables;
}

void WriteSavedModel(const SavedModel& model, std::span<const VariableDef> variables) {
  constexpr int kSchemaVersion = 1;
  MetaGraphProto proto;
  proto.mutable_meta_info_def()->add_tags("serve");
  const auto add = [&](const std::string& key, const SignatureDef& signature) {
    MetaGraphProto::SignatureEntry* entry = proto.add_signature_def();
    entry->set_key(key);
    entry->mutable_value()->set_method_name(signature.method_name);
    AddTensorInfos(signature.inputs, entry->mutable_value()->mutable_inputs());
    AddTensorInfos(signature.outputs, entry->mutable_value()->mutable_outputs());
  };
  for (const auto& [key, signature] : model.signatures) add(key, signature);
  if (const std::string key(kInitOpSignature); !model.init_op.empty())
    add(key, {{}, {{key, {model.init_op}}}, ""});
  if (model.saver) {
    schema::SaverDef& saver = *proto.mutable_saver_def();
    saver.set_filename_tensor_name(model.saver->filename_tensor);
    saver.set_restore_op_name(model.saver->restore_op);
    saver.set_save_tensor_name(model.saver->save_tensor);
    saver.set_version(schema::SaverDef::V2);
  }
  for (const Asset& asset : model.assets) {
    schema::AssetFileDef& file = *proto.add_asset_file_def();
    file.mutable_tensor_info()->set_name(asset.tensor);
    file.set_filename(asset.name);
  }
  AddCollections(model, variables, proto);
  std::string meta_graph = Serialize(proto);
  AppendField(meta_graph, MetaGraphProto::kGraphDefFieldNumber, SerializeGraphDef(model.graph));
  std::string bytes;
  AppendVarintField(bytes, kSchemaVersion, 1);
  AppendField(bytes, schema::SavedModel::kMetaGraphsFieldNumber, meta_graph);
  CreateFolders(Path::OfHost(model.folder + "/variables"));
  WriteFileAtomically(Path::OfHost(model.folder + "/saved_model.pb"), bytes);
}

std::vector<Tags> ReadSavedModelTags(const std::string& folder) {
  const ModelFile file = ReadModelFile(folder);
  std::vector<Tags> tags;
  for (MetaGraph& graph : ListMetaGraphs(file)) tags.push_back(std::move(graph.tags));
  return tags;
}

}  // namespace ab
