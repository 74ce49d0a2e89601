// tensorflow/c/c_api_experimental.h: small helpers.

#include <cstring>

#include "base/file.h"
#include "base/os/process.h"
#include "capi/graph/types.h"
#include "format/proto/text_format.h"
#include "graph/import.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TF_AttrBuilder {
  std::string op;
  Attrs attrs{};
};

namespace {

char* Duplicate(const std::string& text, size_t* length) {
  *length = text.size();
  return strdup(text.c_str());
}

}  // namespace

const char* TF_GraphDebugString(TF_Graph* graph, size_t* length) {
  return Guard(nullptr, [&] {
    const std::string bytes = SerializeGraphDef(ToGraphDef(*LockedGraph(graph)));
    return Duplicate(GraphDefBinaryToText(bytes), length);
  });
}

char* TF_FunctionDebugString(TF_Function* function, size_t* length) {
  return Guard(nullptr, [&] {
    return Duplicate(FunctionDefBinaryToText(function->function->bytes()), length);
  });
}

TF_AttrBuilder* TF_NewAttrBuilder(const char* op_name) {
  return Guard(nullptr, [&] { return new TF_AttrBuilder{std::string(Text(op_name))}; });
}

void TF_DeleteAttrBuilder(TF_AttrBuilder* builder) { delete builder; }

void TF_AttrBuilderSetType(TF_AttrBuilder* builder, const char* name, TF_DataType value) {
  Guard(nullptr, [&] { builder->attrs.Set(Text(name), ToDType(value)); });
}

void TF_AttrBuilderSetTypeList(TF_AttrBuilder* builder, const char* name, const TF_DataType* values,
                               int count) {
  Guard(nullptr, [&] { builder->attrs.Set(Text(name), TypeList(values, count)); });
}

void TF_AttrBuilderCheckCanRunOnDevice(TF_AttrBuilder* builder, const char* device_type,
                                       TF_Status* status) {
  Guard(status, [&] {
    Signature given = GetOp(NotNull(builder, "the builder").op).signature();
    if (Text(device_type) != "CPU")
      throw NotFound("there are no kernels for '{}', only for 'CPU'", Text(device_type));
    std::erase_if(given.attrs,
                  [&](const AttrSpec& spec) { return !builder->attrs.Has(spec.name); });
    try {
      CompleteAttrs(given, builder->attrs);
    } catch (const Error& error) {
      throw NotFound("{} has no such kernel: {}", builder->op, error.message());
    }
  });
}

const char* TF_GetNumberAttrForOpListInput(const char* op_name, int index, TF_Status* status) {
  return Guard(status, [&] {
    const std::vector<Parameter>& inputs = GetOp(Text(op_name)).signature().inputs;
    Require(index >= 0 && index < std::ssize(inputs), "{} has no input {}", op_name, index);
    if (inputs[index].number_attr.empty())
      throw NotFound("input {} of {} is no such list", index, op_name);
    return inputs[index].number_attr.c_str();
  });
}

void TF_MakeInternalErrorStatus(TF_Status* status, const char* message) {
  TF_SetStatus(status, TF_INTERNAL, message);
}

void TF_InitMain(const char* /*usage*/, int* /*argc*/, char*** /*argv*/) {}

int TF_PickUnusedPortOrDie() { return os::UnusedPort(); }
