// tensorflow/c/c_api.h: the ops that there are.
#include "capi/common/values.h"
#include "format/proto/api_def.h"
#include "format/proto/messages.h"
#include "framework/op_def.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TF_ApiDefMap {
  ApiDefs defs;
  bool has_been_read = false;
  std::mutex mutex{};
};

namespace {

std::vector<const OpDef*> PublicOps() {
  std::vector<const OpDef*> ops = AllOps();
  std::erase_if(ops, [](const OpDef* op) { return op->name().starts_with('_'); });
  return ops;
}

// Of every op if `name` is null.
TF_Buffer* KernelList(const char* name) {
  std::vector<std::string_view> names;
  for (const OpDef* op : PublicOps()) {
    if (name == nullptr || op->name() == name) names.push_back(op->name());
  }
  return NewBuffer(SerializeKernelList(names));
}

}  // namespace

TF_Buffer* TF_GetAllOpList() {
  return Guard(nullptr, [] {
    std::vector<const Signature*> signatures;
    for (const OpDef* op : PublicOps()) signatures.push_back(&op->signature());
    return NewBuffer(SerializeOpList(signatures));
  });
}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return Guard(status, [] { return KernelList(nullptr); });
}

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status) {
  return Guard(status, [&] { return KernelList(&NotNull(name, "the op's name")); });
}

int TF_OpIsStateful(const char* op_type, TF_Status* status) {
  return Guard(status, [&] { return GetOp(Text(op_type)).stateful ? 1 : 0; });
}

TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status) {
  return Guard(status, [&] { return new TF_ApiDefMap{ApiDefs(BytesOf(op_list))}; });
}

void TF_DeleteApiDefMap(TF_ApiDefMap* map) { delete map; }

void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length, TF_Status* status) {
  Guard(status, [&] {
    const std::lock_guard lock(NotNull(map, "the map").mutex);
    if (map->has_been_read)
      throw FailedPrecondition("TF_ApiDefMapPut must come before the first TF_ApiDefMapGet");
    map->defs.Merge(BytesOf(text, length));
  });
}

TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* name, size_t length, TF_Status* status) {
  return Guard(status, [&] {
    const std::lock_guard lock(NotNull(map, "the map").mutex);
    map->has_been_read = true;
    const std::optional<std::string> def = map->defs.Find(BytesOf(name, length));
    return def ? NewBuffer(*def) : nullptr;
  });
}
