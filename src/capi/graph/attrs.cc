// tensorflow/c/c_api.h: reading an operation's attributes.
#include <algorithm>

#include "capi/graph/types.h"

using namespace ab;
using namespace ab::capi;

namespace {

// TensorFlow's getters differ in the code that they give for an attribute that is absent.
const AttrValue& Find(TF_Operation* oper, const char* name, Code if_absent) {
  const Node& node = NotNull(Unwrap(oper), "the operation");
  if (const AttrValue* value = node.attrs().Find(Text(name))) return *value;
  throw Error(if_absent, fmt::format("{} has no attribute '{}'", node.Describe(), Text(name)));
}

const Attrs& AttrsWith(TF_Operation* oper, const char* name, Code if_absent) {
  Find(oper, name, if_absent);
  return Unwrap(oper)->attrs();
}

template <class T, class Item, class Convert>
void CopyOut(const std::vector<Item>& items, T* out, int room, const Convert& convert) {
  auto next = items.begin();
  for (T& slot : Items(out, static_cast<int>(std::min<int64_t>(room, std::ssize(items)))))
    slot = convert(*next++);
}

template <class T, class Item>
void GetScalar(TF_Operation* oper, const char* name, Item (Attrs::*get)(std::string_view) const,
               T* value, TF_Status* status) {
  Guard(status, [&] {
    NotNull(value, "`value`") = static_cast<T>((AttrsWith(oper, name, Code::kNotFound).*get)(name));
  });
}

template <class T, class Item>
void GetList(TF_Operation* oper, const char* name,
             const std::vector<Item>& (Attrs::*get)(std::string_view) const, T* values, int room,
             TF_Status* status) {
  Guard(status, [&] {
    CopyOut((AttrsWith(oper, name, Code::kInvalidArgument).*get)(name), values, room,
            [](Item item) { return static_cast<T>(item); });
  });
}

// Copies `items` to the front of `storage`, which then starts after them.
template <class T, class Range>
T* Store(const Range& items, std::span<T>& storage) {
  Require(items.size() <= storage.size(),
          "the storage is too small. TF_OperationGetAttrMetadata gives the size that it needs.");
  T* stored = storage.data();
  std::ranges::copy(items, stored);
  storage = storage.subspan(items.size());
  return stored;
}

int64_t TotalSize(const AttrValue& value, TF_AttrType type) {
  if (const auto* text = std::get_if<std::string>(&value)) return std::ssize(*text);
  if (const auto* shape = std::get_if<Shape>(&value)) return shape->rank();
  int64_t total = 0;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& text : *texts) total += std::ssize(text);
  }
  if (const auto* shapes = std::get_if<std::vector<Shape>>(&value)) {
    for (const Shape& shape : *shapes) total += std::ssize(shape);
  }
  return type == TF_ATTR_STRING || type == TF_ATTR_SHAPE ? total : -1;
}

const std::string* NameAt(TF_Operation* oper, int index) {
  const Attrs& attrs = Unwrap(oper)->attrs();
  return index >= 0 && index < std::ssize(attrs) ? &attrs.begin()[index].first : nullptr;
}

}  // namespace

int TF_OperationGetNumAttrs(TF_Operation* oper) {
  return static_cast<int>(Unwrap(oper)->attrs().size());
}

int TF_OperationGetAttrNameLength(TF_Operation* oper, int index) {
  const std::string* name = NameAt(oper, index);
  return name == nullptr ? -1 : static_cast<int>(name->size());
}

void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status) {
  Guard(status, [&] {
    const std::string* found = NameAt(oper, index);
    if (found == nullptr)
      throw OutOfRange("{} has no attribute {}", Unwrap(oper)->Describe(), index);
    found->copy(&NotNull(name, "`name`"), found->size());
  });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status) {
  return Guard(status, [&] {
    const AttrValue& value = Find(oper, name, Code::kInvalidArgument);
    AttrKind kind = KindOf(value);
    Require(kind != AttrKind::kNone, "the attribute '{}' has no value", name);
    if (const Signature* signature = Unwrap(oper)->signature();
        signature != nullptr && ListSize(value) == 0) {
      if (const AttrSpec* spec = signature->FindAttr(name)) kind = spec->kind;
    }
    return TF_AttrMetadata{static_cast<unsigned char>(IsList(kind)), ListSize(value), ToC(kind),
                           TotalSize(value, ToC(kind))};
  });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status) {
  Guard(status, [&] {
    const std::string& text = AttrsWith(oper, name, Code::kInvalidArgument).GetString(name);
    text.copy(static_cast<char*>(value), BytesOf(value, room).size());
  });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status) {
  Guard(status, [&] {
    const auto& texts = AttrsWith(oper, name, Code::kInvalidArgument).GetStrings(name);
    std::span unused(static_cast<char*>(storage), BytesOf(storage, storage_size).size());
    CopyOut(texts, lengths, room, [](const std::string& text) { return text.size(); });
    CopyOut(texts, values, room, [&](const std::string& text) { return Store(text, unused); });
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status) {
  GetScalar(oper, name, &Attrs::GetInt, value, status);
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status) {
  GetList(oper, name, &Attrs::GetInts, values, room, status);
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status) {
  GetScalar(oper, name, &Attrs::GetFloat, value, status);
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status) {
  GetList(oper, name, &Attrs::GetFloats, values, room, status);
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status) {
  GetScalar(oper, name, &Attrs::GetBool, value, status);
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status) {
  GetList(oper, name, &Attrs::GetBools, values, room, status);
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status) {
  GetScalar(oper, name, &Attrs::GetType, value, status);
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status) {
  GetList(oper, name, &Attrs::GetTypes, values, room, status);
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status) {
  Guard(status, [&] {
    const Shape& shape = AttrsWith(oper, name, Code::kNotFound).GetShape(name);
    const std::span<int64_t> out = Items(dims, std::max(std::min(room, shape.rank()), 0));
    std::copy_n(shape.begin(), out.size(), out.begin());
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims,
                                  int* num_dims, int room, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  Guard(status, [&] {
    const std::vector<Shape>& shapes = AttrsWith(oper, name, Code::kNotFound).GetShapes(name);
    std::span<int64_t> unused = Items(storage, std::max(storage_size, 0));
    CopyOut(shapes, num_dims, room, [](const Shape& shape) { return shape.rank(); });
    CopyOut(shapes, dims, room, [&](const Shape& shape) { return Store(shape, unused); });
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                         TF_Status* status) {
  Guard(status, [&] {
    Fill(value, SerializeShapeProto(AttrsWith(oper, name, Code::kInvalidArgument).GetShape(name)));
  });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                             TF_Buffer** values, int room, TF_Status* status) {
  Guard(status, [&] {
    CopyOut(AttrsWith(oper, name, Code::kInvalidArgument).GetShapes(name), values, room,
            [](const Shape& shape) { return NewBuffer(SerializeShapeProto(shape)); });
  });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  Guard(status, [&] {
    NotNull(value, "`value`") = nullptr;
    *value = Wrap(AttrsWith(oper, name, Code::kNotFound).GetTensor(name).Clone());
  });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status) {
  Guard(status, [&] {
    CopyOut(AttrsWith(oper, name, Code::kNotFound).GetTensors(name), values, room,
            [](const Tensor& tensor) { return Wrap(tensor.Clone()); });
  });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                   TF_Status* status) {
  Guard(status, [&] { Fill(value, SerializeAttrValue(Find(oper, name, Code::kInvalidArgument))); });
}
