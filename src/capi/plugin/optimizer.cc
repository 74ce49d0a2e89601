// tensorflow/c/experimental/grappler/grappler.h
#include <algorithm>

#include "capi/plugin/plugin.h"
#include "format/bytes/wire.h"
#include "graph/import.h"
#include "graph/inference.h"
#include "graph/optimizers.h"
#include "tensorflow/c/experimental/grappler/grappler.h"

using namespace ab;
using namespace ab::capi;

struct TF_GrapplerItem {
  const OptimizerItem& item;
};

struct TF_GraphProperties {
  OptimizerItem item;
  std::unique_ptr<Graph> graph{};  // Once shapes have been inferred.
  bool has_input_values = false;
  bool has_output_values = false;
};

struct TF_FunctionLibraryDefinition {
  FunctionLibrary functions;
};

namespace {

GraphDef RunOptimizer(const TP_Optimizer& optimizer, const OptimizerItem& item) {
  const std::string bytes = SerializeGraphDef(item.graph);
  const TF_Buffer before{bytes.data(), bytes.size(), nullptr};
  const std::unique_ptr<TF_Buffer, void (*)(TF_Buffer*)> after(new TF_Buffer{}, TF_DeleteBuffer);
  const TF_GrapplerItem shown{item};
  TF_Status status;
  void* state = optimizer.create_func == nullptr ? nullptr : optimizer.create_func();
  optimizer.optimize_func(state, &before, &shown, after.get(), &status);
  // The result may lie in the state's memory.
  const std::string result(after->data == nullptr ? "" : BytesOf(after.get()));
  if (optimizer.destroy_func != nullptr) optimizer.destroy_func(state);
  ThrowIfFailed(status);
  return ParseGraphDef(result);
}

void RequireStructSize(std::string_view name, size_t size, size_t least) {
  if (size < least)
    throw FailedPrecondition("{}.struct_size is {}, but must be at least {}", name, size, least);
}

void CountStrings(const std::vector<std::string>& strings, int* count, size_t* storage_size,
                  TF_Status* status) {
  *count = static_cast<int>(strings.size());
  *storage_size = 0;
  for (const std::string& text : strings) *storage_size += text.size();
  ReportSuccess(status);
}

enum class Side : uint8_t { kInputs, kOutputs };

// Each as an OpInfo.TensorProperties. There are none for a node that is unknown.
std::vector<std::string> PropertiesOf(const TF_GraphProperties* properties, const char* name,
                                      Side side) {
  constexpr int kDType = 1, kShape = 2, kValue = 3;
  Node* node =
      NotNull(properties, "the properties").graph ? properties->graph->Find(Text(name)) : nullptr;
  if (node == nullptr) return {};
  std::vector<Output> tensors = node->inputs;
  if (side == Side::kOutputs) {
    tensors.clear();
    for (int i = 0; i < node->num_outputs(); ++i) tensors.push_back({node, i});
  }
  std::vector<std::string> all;
  for (const Output& tensor : tensors) {
    const Fact fact = FactOf(tensor);
    std::string& bytes = all.emplace_back();
    AppendVarintField(bytes, kDType, static_cast<uint64_t>(tensor.dtype()));
    AppendField(bytes, kShape, SerializeShapeProto(fact.shape));
    if (fact.value &&
        (side == Side::kInputs ? properties->has_input_values : properties->has_output_values))
      AppendField(bytes, kValue, SerializeTensorProto(fact.value));
  }
  return all;
}

void FillAll(const std::vector<std::string>& values, TF_Buffer** buffers, int room) {
  for (size_t i = 0; i < std::min(values.size(), Items(buffers, room).size()); ++i)
    Fill(buffers[i], values[i]);
}

}  // namespace

void ab::capi::RegisterOptimizerOf(const std::string& path, void* init_graph) {
  TP_Optimizer optimizer{};
  optimizer.struct_size = TP_OPTIMIZER_STRUCT_SIZE;
  TP_OptimizerConfigs configs{};
  configs.struct_size = TP_OPTIMIZER_CONFIGS_STRUCT_SIZE;
  TP_OptimizerRegistrationParams params{TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE,
                                        nullptr,
                                        GO_MAJOR,
                                        GO_MINOR,
                                        GO_PATCH,
                                        nullptr,
                                        &configs,
                                        &optimizer};
  TF_Status status;
  reinterpret_cast<decltype(&TF_InitGraph)>(init_graph)(&params, &status);
  ThrowIfFailed(status);

  RequireStructSize("TP_OptimizerRegistrationParams", params.struct_size,
                    TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE);
  RequireStructSize("TP_Optimizer", optimizer.struct_size, TP_OPTIMIZER_STRUCT_SIZE);
  RequireStructSize("TP_OptimizerConfigs", configs.struct_size, TP_OPTIMIZER_CONFIGS_STRUCT_SIZE);
  if (params.major_version != GO_MAJOR)
    throw FailedPrecondition("the optimizer is for version {} of the interface, not {}",
                             params.major_version, GO_MAJOR);
  if (params.device_type == nullptr || optimizer.optimize_func == nullptr)
    throw FailedPrecondition("TF_InitGraph must set device_type and optimize_func");
  if (Text(params.device_type) != "CPU") return;
  RegisterOptimizer(
      {.name = path,
       .run = [optimizer](const OptimizerItem& item) { return RunOptimizer(optimizer, item); },
       .allows_folding = configs.constant_folding != TF_TriState_Off,
       .allows_fusion = configs.remapping != TF_TriState_Off});
}

void TF_GetNodesToPreserveListSize(const TF_GrapplerItem* item, int* count, size_t* storage_size,
                                   TF_Status* status) {
  CountStrings(item->item.preserved, count, storage_size, status);
}

void TF_GetNodesToPreserveList(const TF_GrapplerItem* item, char** values, size_t* lengths,
                               int room, void* storage, size_t storage_size, TF_Status* status) {
  Guard(status,
        [&] { StoreStrings(item->item.preserved, values, lengths, room, storage, storage_size); });
}

void TF_GetFetchNodesListSize(const TF_GrapplerItem* item, int* count, size_t* storage_size,
                              TF_Status* status) {
  CountStrings(item->item.fetches, count, storage_size, status);
}

void TF_GetFetchNodesList(const TF_GrapplerItem* item, char** values, size_t* lengths, int room,
                          void* storage, size_t storage_size, TF_Status* status) {
  Guard(status,
        [&] { StoreStrings(item->item.fetches, values, lengths, room, storage, storage_size); });
}

TF_GraphProperties* TF_NewGraphProperties(const TF_GrapplerItem* item) {
  return Guard(nullptr, [&] { return new TF_GraphProperties{NotNull(item, "the item").item}; });
}

void TF_DeleteGraphProperties(TF_GraphProperties* properties) { delete properties; }

void TF_InferStatically(TF_GraphProperties* properties, TF_Bool assume_valid_feeds,
                        TF_Bool /*is_aggressive*/, TF_Bool include_input_values,
                        TF_Bool include_output_values, TF_Status* status) {
  Guard(status, [&] {
    GraphDef def = NotNull(properties, "the properties").item.graph;
    for (NodeDef& node : def.nodes) {
      if (assume_valid_feeds != 0 || std::ranges::count(properties->item.feeds, node.name) == 0)
        continue;
      node.attrs.Erase("_output_shapes");
      if (node.op.starts_with("Placeholder")) node.attrs.Set("shape", Shape::UnknownRank());
    }
    properties->graph = std::make_unique<Graph>();
    Import(std::move(def), *properties->graph);
    properties->has_input_values = include_input_values != 0;
    properties->has_output_values = include_output_values != 0;
  });
}

void TF_GetInputPropertiesListSize(TF_GraphProperties* properties, const char* node, int* count,
                                   TF_Status* status) {
  Guard(status,
        [&] { *count = static_cast<int>(PropertiesOf(properties, node, Side::kInputs).size()); });
}

void TF_GetOutputPropertiesListSize(TF_GraphProperties* properties, const char* node, int* count,
                                    TF_Status* status) {
  Guard(status,
        [&] { *count = static_cast<int>(PropertiesOf(properties, node, Side::kOutputs).size()); });
}

void TF_GetInputPropertiesList(TF_GraphProperties* properties, const char* node,
                               TF_Buffer** buffers, int room, TF_Status* status) {
  Guard(status, [&] { FillAll(PropertiesOf(properties, node, Side::kInputs), buffers, room); });
}

void TF_GetOutputPropertiesList(TF_GraphProperties* properties, const char* node,
                                TF_Buffer** buffers, int room, TF_Status* status) {
  Guard(status, [&] { FillAll(PropertiesOf(properties, node, Side::kOutputs), buffers, room); });
}

TF_FunctionLibraryDefinition* TF_NewFunctionLibraryDefinition(const TF_Buffer* graph_def,
                                                              TF_Status* status) {
  return Guard(status, [&] {
    auto library = std::make_unique<TF_FunctionLibraryDefinition>();
    GraphDef graph = ParseGraphDef(BytesOf(graph_def));
    for (SerializedFunction& function : graph.functions)
      library->functions.Add(std::make_shared<Function>(std::move(function)));
    return library.release();
  });
}

void TF_DeleteFunctionLibraryDefinition(TF_FunctionLibraryDefinition* library) { delete library; }

void TF_LookUpOpDef(TF_FunctionLibraryDefinition* library, const char* name, TF_Buffer* op_def,
                    TF_Status* status) {
  Guard(status, [&] {
    const FunctionPtr function = NotNull(library, "the library").functions.Find(Text(name));
    Fill(op_def, SerializeOpDef(function ? function->signature() : GetOp(Text(name)).signature()));
  });
}
