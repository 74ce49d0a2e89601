// tensorflow/c/kernels.h: what a kernel sees while it is made.
#include <algorithm>
#include <utility>

#include "capi/plugin/plugin.h"
#include "format/proto/graph_def.h"

using namespace ab;
using namespace ab::capi;

namespace {

const Attrs& AttrsWith(const TF_OpKernelConstruction* construction, const char* name) {
  const Attrs& attrs = NotNull(construction, "the context").instance.attrs;
  if (!attrs.Has(Text(name))) throw NotFound("the op has no attribute '{}'", Text(name));
  return attrs;
}

int32_t Narrowed(int64_t value) {
  Require(std::in_range<int32_t>(value), "{} does not fit in an int32", value);
  return static_cast<int32_t>(value);
}

TF_Tensor* OwnCopy(const Tensor& tensor) { return Wrap(tensor.Clone()); }

template <class List, class T, class F = std::identity>
void StoreList(const List& list, T* values, int room, F convert = {}) {
  const std::span<T> places = Items(values, room);
  for (size_t i = 0; i < std::min(list.size(), places.size()); ++i) places[i] = convert(list[i]);
}

// Of a string, its length; of a shape, its rank; of a list of either, their sum. Otherwise -1.
int64_t TotalSize(const AttrValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return std::ssize(*text);
  if (const auto* shape = std::get_if<Shape>(&value)) return shape->rank();
  const auto sum = [](const auto& list) {
    int64_t total = 0;
    for (const auto& item : list) total += std::ssize(item);
    return total;
  };
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) return sum(*texts);
  if (const auto* shapes = std::get_if<std::vector<Shape>>(&value)) return sum(*shapes);
  return ListSize(value) == 0 ? 0 : -1;
}

}  // namespace

void ab::capi::StoreStrings(std::span<const std::string> strings, char** values, size_t* lengths,
                            int room, void* storage, size_t storage_size) {
  size_t used = 0;
  for (size_t i = 0; i < std::min(strings.size(), Items(values, room).size()); ++i) {
    Require(strings[i].size() <= storage_size - used, "{} bytes do not hold the strings",
            storage_size);
    values[i] = static_cast<char*>(storage) + used;
    lengths[i] = strings[i].copy(values[i], strings[i].size());
    used += lengths[i];
  }
}

void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* context, TF_Status* status) {
  if (context->failure.code == Code::kOk) Guard(nullptr, [&] { context->failure = *status; });
}

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* context) {
  return ViewOf(context->instance.name.empty() ? context->instance.op->name()
                                               : context->instance.name);
}

TF_Buffer* TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction* context, TF_Status* status) {
  return Guard(status, [&] {
    const OpInstance& node = context->instance;
    return NewBuffer(SerializeNodeDef({node.name, std::string(node.op->name()), {}, node.attrs}));
  });
}

bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* context, const char* name,
                                     TF_Status* status) {
  return Guard(status, [&] { return context->instance.attrs.Has(Text(name)); });
}

void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* context, const char* name,
                                         int32_t* list_size, int32_t* total_size,
                                         TF_Status* status) {
  Guard(status, [&] {
    const AttrValue* value = context->instance.attrs.Find(Text(name));
    Require(value != nullptr, "the op has no attribute '{}'", Text(name));
    *list_size = Narrowed(ListSize(*value));
    *total_size = Narrowed(TotalSize(*value));
  });
}

void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* context, const char* name,
                                         TF_DataType* value, TF_Status* status) {
  Guard(status, [&] { *value = ToC(AttrsWith(context, name).GetType(name)); });
}

void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* context, const char* name,
                                          int32_t* value, TF_Status* status) {
  Guard(status, [&] { *value = Narrowed(AttrsWith(context, name).GetInt(name)); });
}

void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* context, const char* name,
                                          int64_t* value, TF_Status* status) {
  Guard(status, [&] { *value = AttrsWith(context, name).GetInt(name); });
}

void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* context, const char* name,
                                          float* value, TF_Status* status) {
  Guard(status, [&] { *value = AttrsWith(context, name).GetFloat(name); });
}

void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* context, const char* name,
                                         TF_Bool* value, TF_Status* status) {
  Guard(status, [&] { *value = AttrsWith(context, name).GetBool(name) ? 1 : 0; });
}

void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction* context, const char* name,
                                           TF_Tensor** value, TF_Status* status) {
  Guard(status, [&] { *value = OwnCopy(AttrsWith(context, name).GetTensor(name)); });
}

void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* context, const char* name,
                                             TF_DataType* values, int room, TF_Status* status) {
  Guard(status, [&] {
    StoreList(AttrsWith(context, name).GetTypes(name), values, room,
              [](DType type) { return ToC(type); });
  });
}

void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* context, const char* name,
                                              int32_t* values, int room, TF_Status* status) {
  Guard(status, [&] { StoreList(AttrsWith(context, name).GetInts(name), values, room, Narrowed); });
}

void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* context, const char* name,
                                              int64_t* values, int room, TF_Status* status) {
  Guard(status, [&] { StoreList(AttrsWith(context, name).GetInts(name), values, room); });
}

void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* context, const char* name,
                                              float* values, int room, TF_Status* status) {
  Guard(status, [&] { StoreList(AttrsWith(context, name).GetFloats(name), values, room); });
}

void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* context, const char* name,
                                             TF_Bool* values, int room, TF_Status* status) {
  Guard(status, [&] {
    StoreList(AttrsWith(context, name).GetBools(name), values, room,
              [](bool flag) { return flag; });
  });
}

void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction* context, const char* name,
                                               TF_Tensor** values, int room, TF_Status* status) {
  Guard(status,
        [&] { StoreList(AttrsWith(context, name).GetTensors(name), values, room, OwnCopy); });
}

void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* context, const char* name,
                                           char* value, size_t room, TF_Status* status) {
  Guard(status, [&] { AttrsWith(context, name).GetString(name).copy(value, room); });
}

void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* context, const char* name,
                                               char** values, size_t* lengths, int room,
                                               void* storage, size_t storage_size,
                                               TF_Status* status) {
  Guard(status, [&] {
    StoreStrings(AttrsWith(context, name).GetStrings(name), values, lengths, room, storage,
                 storage_size);
  });
}

TF_Buffer* TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction* context,
                                                   const char* name, TF_Status* status) {
  return Guard(status, [&] {
    const FunctionName& function = AttrsWith(context, name).GetFunction(name);
    return NewBuffer(
        SerializeNameAttrList(function.name, function.attrs ? *function.attrs : Attrs()));
  });
}

void TF_OpKernelConstruction_GetAttrTensorShape(TF_OpKernelConstruction* context, const char* name,
                                                int64_t* dims, size_t num_dims, TF_Status* status) {
  Guard(status, [&] {
    const Shape& shape = AttrsWith(context, name).GetShape(name);
    Require(std::cmp_equal(shape.rank(), num_dims), "the shape {} does not have {} dimensions",
            shape, num_dims);
    std::ranges::copy(shape, dims);
  });
}
