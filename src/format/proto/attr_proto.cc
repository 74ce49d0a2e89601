// Attributes to and from their messages.
#include "format/proto/generated.h"
#include "format/proto/graph_def.h"

namespace ab {
namespace {

using ListProto = schema::AttrValue::ListValue;

FunctionName FunctionFromProto(const schema::NameAttrList& proto) {
  if (proto.attr().empty()) return {proto.name()};
  return {proto.name(), std::make_shared<Attrs>(FromProto(proto.attr()))};
}

void FunctionToProto(const FunctionName& function, schema::NameAttrList* proto) {
  proto->set_name(function.name);
  if (function.attrs) ToProto(*function.attrs, proto->mutable_attr());
}

template <class T, class List>
std::vector<T> ConvertEach(const List& list) {
  std::vector<T> values;
  values.reserve(list.size());
  for (const auto& item : list) {
    if constexpr (std::is_same_v<T, DType>) {
      values.push_back(DType{item});
    } else if constexpr (std::is_same_v<T, FunctionName>) {
      values.push_back(FunctionFromProto(item));
    } else {
      values.push_back(FromProto(item));
    }
  }
  return values;
}

AttrValue ListFromProto(const ListProto& list) {
  if (!list.s().empty()) return std::vector<std::string>(list.s().begin(), list.s().end());
  if (!list.i().empty()) return std::vector<int64_t>(list.i().begin(), list.i().end());
  if (!list.f().empty()) return std::vector<float>(list.f().begin(), list.f().end());
  if (!list.b().empty()) return std::vector<bool>(list.b().begin(), list.b().end());
  if (!list.type().empty()) return ConvertEach<DType>(list.type());
  if (!list.shape().empty()) return ConvertEach<Shape>(list.shape());
  if (!list.tensor().empty()) return ConvertEach<Tensor>(list.tensor());
  if (!list.func().empty()) return ConvertEach<FunctionName>(list.func());
  return EmptyList{};
}

struct ValueWriter {
  schema::AttrValue* proto;

  void operator()(std::monostate /*none*/) const {}
  void operator()(const std::string& value) const { proto->set_s(value); }
  void operator()(int64_t value) const { proto->set_i(value); }
  void operator()(float value) const { proto->set_f(value); }
  void operator()(bool value) const { proto->set_b(value); }
  void operator()(DType value) const { proto->set_type(ToProto(value)); }
  void operator()(const Shape& value) const { ToProto(value, proto->mutable_shape()); }
  void operator()(const Tensor& value) const { ToProto(value, proto->mutable_tensor()); }
  void operator()(const FunctionName& value) const {
    FunctionToProto(value, proto->mutable_func());
  }
  void operator()(const AttrPlaceholder& value) const { proto->set_placeholder(value.name); }
  void operator()(EmptyList /*list*/) const { proto->mutable_list(); }

  template <class T>
  void operator()(const std::vector<T>& values) const {
    ListProto* list = proto->mutable_list();
    for (const auto& value : values) Add(value, list);
  }

  static void Add(const std::string& value, ListProto* list) { list->add_s(value); }
  static void Add(int64_t value, ListProto* list) { list->add_i(value); }
  static void Add(float value, ListProto* list) { list->add_f(value); }
  static void Add(bool value, ListProto* list) { list->add_b(value); }
  static void Add(DType value, ListProto* list) { list->add_type(ToProto(value)); }
  static void Add(const Shape& value, ListProto* list) { ToProto(value, list->add_shape()); }
  static void Add(const Tensor& value, ListProto* list) { ToProto(value, list->add_tensor()); }
  static void Add(const FunctionName& value, ListProto* list) {
    FunctionToProto(value, list->add_func());
  }
};

}  // namespace

AttrValue FromProto(const schema::AttrValue& proto) {
  switch (proto.value_case()) {
    case schema::AttrValue::kList:
      return ListFromProto(proto.list());
    case schema::AttrValue::kS:
      return proto.s();
    case schema::AttrValue::kI:
      return proto.i();
    case schema::AttrValue::kF:
      return proto.f();
    case schema::AttrValue::kB:
      return proto.b();
    case schema::AttrValue::kType:
      return FromProto(proto.type());
    case schema::AttrValue::kShape:
      return FromProto(proto.shape());
    case schema::AttrValue::kTensor:
      return FromProto(proto.tensor());
    case schema::AttrValue::kPlaceholder:
      return AttrPlaceholder{proto.placeholder()};
    case schema::AttrValue::kFunc:
      return FunctionFromProto(proto.func());
    case schema::AttrValue::VALUE_NOT_SET:
      break;
  }
  return {};
}

Attrs FromProto(const google::protobuf::RepeatedPtrField<schema::AttrEntry>& entries) {
  Attrs attrs;
  for (const schema::AttrEntry& entry : entries) {
    try {
      attrs.Set(entry.key(), FromProto(entry.value()));
    } catch (const Error& error) {
      throw error.Within(fmt::format("the attribute '{}'", entry.key()));
    }
  }
  return attrs;
}

void ToProto(const AttrValue& value, schema::AttrValue* proto) {
  std::visit(ValueWriter{proto}, value);
}

void ToProto(const Attrs& attrs, google::protobuf::RepeatedPtrField<schema::AttrEntry>* entries) {
  for (const auto& [name, value] : attrs) {
    schema::AttrEntry* entry = entries->Add();
    entry->set_key(name);
    ToProto(value, entry->mutable_value());
  }
}

AttrValue ParseAttrValue(std::string_view bytes) {
  return FromProto(*Parsed<schema::AttrValue>(bytes));
}

std::string SerializeAttrValue(const AttrValue& value) {
  schema::AttrValue proto;
  ToProto(value, &proto);
  return Serialize(proto);
}

std::string SerializeNameAttrList(std::string_view name, const Attrs& attrs) {
  schema::NameAttrList proto;
  proto.set_name(std::string(name));
  ToProto(attrs, proto.mutable_attr());
  return Serialize(proto);
}

}  // namespace ab
