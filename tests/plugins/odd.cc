// A plugin that does what the environment's ODD says, most of it wrong.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "tensorflow/c/experimental/grappler/grappler.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

namespace {

bool Is(const std::string& oddity) { return oddity == std::getenv("ODD"); }

void PrintHex(const char* title, const TF_Buffer* buffer) {
  std::printf("%s ", title);
  for (size_t i = 0; i < buffer->length; ++i)
    std::printf("%02x", static_cast<const uint8_t*>(buffer->data)[i]);
  std::printf("\n");
}

void Describe(const TF_Buffer* graph, const TF_GrapplerItem* item, TF_Status* status) {
  int count = 0;
  size_t size = 0;
  TF_GetNodesToPreserveListSize(item, &count, &size, status);
  std::string storage(size, ' ');
  std::vector<char*> names(count);
  std::vector<size_t> lengths(count);
  TF_GetNodesToPreserveList(item, names.data(), lengths.data(), count, storage.data(), size,
                            status);
  TF_GetFetchNodesListSize(item, &count, &size, status);
  std::printf("preserve %s, fetch %d\n", storage.c_str(), count);
  storage.assign(size, ' ');
  TF_GetFetchNodesList(item, names.data(), lengths.data(), count, storage.data(), size, status);
  std::printf("fetch %s\n", storage.c_str());

  TF_GraphProperties* properties = TF_NewGraphProperties(item);
  TF_InferStatically(properties, 1, 0, 0, 0, status);
  TF_Buffer* buffer = TF_NewBuffer();
  TF_GetOutputPropertiesList(properties, "y", &buffer, 1, status);
  PrintHex("y", buffer);
  TF_DeleteBuffer(buffer);
  int inputs = -1, outputs = -1;
  TF_GetInputPropertiesListSize(properties, "x", &inputs, status);
  TF_GetOutputPropertiesListSize(properties, "x", &outputs, status);
  std::printf("x has %d inputs and %d output\n", inputs, outputs);
  TF_GetInputPropertiesList(properties, "y", &(buffer = TF_NewBuffer()), 1, status);
  PrintHex("y reads", buffer);
  TF_DeleteBuffer(buffer);
  TF_DeleteGraphProperties(properties);

  TF_FunctionLibraryDefinition* library = TF_NewFunctionLibraryDefinition(graph, status);
  TF_LookUpOpDef(library, "NoOp", buffer = TF_NewBuffer(), status);
  PrintHex("NoOp", buffer);
  TF_DeleteBuffer(buffer);
  TF_DeleteFunctionLibraryDefinition(library);
}

void Optimize(void* /*state*/, const TF_Buffer* graph, const TF_GrapplerItem* item,
              TF_Buffer* result, TF_Status* status) {
  static std::string bytes;
  bytes.assign(static_cast<const char*>(graph->data), graph->length);
  if (Is("describes")) Describe(graph, item, status);
  if (Is("fails")) TF_SetStatus(status, TF_ABORTED, "not today");
  if (Is("garbles")) bytes = "\xff\xff\xff";
  if (Is("drops")) bytes.clear();
  if (const size_t at = bytes.find("Neg"); Is("invents") && at != std::string::npos)
    bytes.replace(at, 3, "Nag");
  *result = {bytes.data(), bytes.size(), nullptr};
}

}  // namespace

void TF_InitKernel() {
  if (!Is("misspells")) return;
  TF_Status* status = TF_NewStatus();
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("Misspelt");
  TF_OpDefinitionBuilderAddInput(op, "x: flaot");
  TF_RegisterOpDefinition(op, status);
  TF_DeleteStatus(status);
}

void TF_InitGraph(TP_OptimizerRegistrationParams* params, TF_Status* /*status*/) {
  params->device_type = "CPU";
  params->optimizer->optimize_func = Is("is empty") ? nullptr : Optimize;
  if (Is("is small")) params->optimizer->struct_size = 8;
  if (Is("is newer")) params->major_version = 1;
}
