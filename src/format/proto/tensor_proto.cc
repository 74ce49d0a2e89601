// Shapes and tensors to and from their messages.
#include <algorithm>
#include <climits>
#include <cstring>

#include "base/limits.h"
#include "format/bytes/raw_elements.h"
#include "format/bytes/wire.h"
#include "format/proto/generated.h"
#include "format/proto/graph_def.h"

namespace ab {
namespace {

// A resource or variant in a constant. No op can use it, but the graph loads and exports.
class EncodedObject final : public Object {
 public:
  explicit EncodedObject(schema::Opaque message) : message_(std::move(message)) {}

  const schema::Opaque& message() const { return message_; }
  std::string Describe() const override { return "serialized object, which is not supported"; }

 private:
  schema::Opaque message_;
};

// T is an element, or half of a complex one.
template <class T, class List>
int64_t CopyList(const List& list, Tensor& tensor) {
  const int64_t per_element = SizeOf(tensor.dtype()) / sizeof(T);
  const int64_t count = std::min<int64_t>(list.size() / per_element, tensor.size());
  std::transform(list.begin(), list.begin() + count * per_element,
                 reinterpret_cast<T*>(tensor.bytes()),
                 [](const auto& item) { return static_cast<T>(item); });
  return count;
}

int64_t CopyObjects(const google::protobuf::RepeatedPtrField<schema::Opaque>& list,
                    Tensor& tensor) {
  const int64_t count = std::min<int64_t>(list.size(), tensor.size());
  for (int i = 0; i < count; ++i) {
    tensor.data<ObjectPtr>()[i] = std::make_shared<EncodedObject>(list[i]);
  }
  return count;
}

// Fills the front of `tensor` from the list for its dtype. Returns how many elements that gave.
int64_t CopyValueList(const schema::TensorProto& proto, Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::kFloat:
      return CopyList<float>(proto.float_val(), tensor);
    case DType::kDouble:
      return CopyList<double>(proto.double_val(), tensor);
    case DType::kComplex64:
      return CopyList<float>(proto.scomplex_val(), tensor);
    case DType::kComplex128:
      return CopyList<double>(proto.dcomplex_val(), tensor);
    case DType::kHalf:
    case DType::kBFloat16:
      return CopyList<uint16_t>(proto.half_val(), tensor);
    case DType::kBool:
      return CopyList<bool>(proto.bool_val(), tensor);
    case DType::kInt8:
    case DType::kUInt8:
    case DType::kQInt8:
    case DType::kQUInt8:
    case DType::kInt4:
    case DType::kUInt4:
      return CopyList<uint8_t>(proto.int_val(), tensor);
    case DType::kInt16:
    case DType::kUInt16:
    case DType::kQInt16:
    case DType::kQUInt16:
      return CopyList<uint16_t>(proto.int_val(), tensor);
    case DType::kInt32:
    case DType::kQInt32:
      return CopyList<int32_t>(proto.int_val(), tensor);
    case DType::kUInt32:
      return CopyList<uint32_t>(proto.uint32_val(), tensor);
    case DType::kInt64:
      return CopyList<int64_t>(proto.int64_val(), tensor);
    case DType::kUInt64:
      return CopyList<uint64_t>(proto.uint64_val(), tensor);
    case DType::kString:
      return CopyList<String>(proto.string_val(), tensor);
    case DType::kResource:
      return CopyObjects(proto.resource_handle_val(), tensor);
    case DType::kVariant:
      return CopyObjects(proto.variant_val(), tensor);
    default:
      return CopyList<uint8_t>(proto.float8_val(), tensor);
  }
}

// Repeats the last of the first `count` elements to the end, in runs that double.
void RepeatLast(Tensor& tensor, int64_t count) {
  const int64_t last = count - 1;
  while (count < tensor.size()) {
    const int64_t run = std::min(count - last, tensor.size() - count);
    CopyElements(tensor, last, tensor, count, run);
    count += run;
  }
}

// The lengths as varints, then the characters.
Tensor StringsFromContent(std::string_view content, const Shape& shape) {
  Require(std::cmp_less_equal(shape.num_elements(), content.size()),
          "{} bytes cannot hold the strings of shape {}", content.size(), shape);
  Tensor tensor(DType::kString, shape);
  std::string_view lengths = content;
  for (int64_t i = 0; i < tensor.size(); ++i) TakeVarint(content);
  for (String& text : tensor.values<String>()) text.Assign(TakeBytes(content, TakeVarint(lengths)));
  Require(content.empty(), "{} bytes are left after the strings of shape {}", content.size(),
          shape);
  return tensor;
}

Tensor FromContent(std::string_view content, DType dtype, const Shape& shape) {
  if (dtype == DType::kString) return StringsFromContent(content, shape);
  if (!IsPlain(dtype)) return Tensor::Zeros(dtype, shape);
  const int64_t size = CheckedMultiply(shape.num_elements(), SizeOf(dtype));
  Require(std::cmp_equal(size, content.size()), "a {}{} tensor takes {} bytes, but there are {}",
          dtype, shape, size, content.size());
  Tensor tensor(dtype, shape);
  std::memcpy(tensor.bytes(), content.data(), size);
  NormalizeBools(tensor);
  return tensor;
}

template <class T, class Item>
void AppendList(const Tensor& tensor, google::protobuf::RepeatedField<Item>* list) {
  const auto* values = reinterpret_cast<const T*>(tensor.bytes());
  Require(tensor.byte_size() <= INT_MAX, "{} is too large for a protobuf message", tensor);
  list->Add(values, values + tensor.byte_size() / sizeof(T));
}

void AppendObjects(const Tensor& tensor, google::protobuf::RepeatedPtrField<schema::Opaque>* list) {
  for (const ObjectPtr& object : tensor.values<ObjectPtr>()) {
    const auto* encoded = dynamic_cast<const EncodedObject*>(object.get());
    if (object && encoded == nullptr) {
      throw Unimplemented("a {} cannot be serialized", object->Describe());
    }
    *list->Add() = object ? encoded->message() : schema::Opaque();
  }
}

}  // namespace

void ParseInto(google::protobuf::Message& message, std::string_view bytes) {
  if (bytes.size() > INT_MAX ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw InvalidArgument("the bytes are not a serialized {}", message.GetDescriptor()->name());
  }
}

std::string Serialize(const google::protobuf::Message& message) {
  const size_t size = message.ByteSizeLong();
  Require(size <= INT_MAX, "a protobuf message holds at most 2 GiB, not {} bytes", size);
  std::string bytes(size, '\0');
  message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

Shape FromProto(const schema::TensorShapeProto& proto) {
  if (proto.unknown_rank()) {
    Require(proto.dim().empty(), "a shape of unknown rank cannot have dimensions");
    return Shape::UnknownRank();
  }
  Require(proto.dim_size() <= kMaxRank, "a shape has at most {} dimensions, not {}", kMaxRank,
          proto.dim_size());
  Shape shape;
  for (const auto& dim : proto.dim()) {
    Require(dim.size() >= kUnknown, "a dimension cannot be {}", dim.size());
    shape.push_back(dim.size());
  }
  return shape;
}

void ToProto(const Shape& shape, schema::TensorShapeProto* proto) {
  proto->set_unknown_rank(!shape.has_rank());
  for (const int64_t dim : shape) proto->add_dim()->set_size(dim);
}

Tensor FromProto(const schema::TensorProto& proto) {
  const DType dtype = FromProto(proto.dtype());
  const Shape shape = FromProto(proto.tensor_shape());
  Require(SizeOf(dtype) != 0, "a tensor cannot have the type {}", dtype);
  Require(shape.is_complete(), "a tensor cannot have the shape {}", shape);
  if (shape.num_elements() == 0) return {dtype, shape};
  if (!proto.tensor_content().empty()) return FromContent(proto.tensor_content(), dtype, shape);
  Tensor tensor(dtype, shape);
  if (const int64_t count = CopyValueList(proto, tensor); count > 0) {
    RepeatLast(tensor, count);
  } else {
    FillWithZeros(tensor);
  }
  return tensor;
}

void ToProto(const Tensor& tensor, schema::TensorProto* proto) {
  if (!tensor) return;
  proto->set_dtype(ToProto(tensor.dtype()));
  ToProto(tensor.shape(), proto->mutable_tensor_shape());
  if (!IsPlain(tensor.dtype())) {
    ToValueList(tensor, proto);
  } else if (tensor.size() > 0) {
    proto->set_tensor_content(tensor.bytes(), tensor.byte_size());
  }
}

Tensor FromValueList(const schema::TensorProto& proto, DType dtype, const Shape& shape) {
  Require(std::cmp_less_equal(shape.num_elements(), proto.ByteSizeLong()),
          "there are too few values for the shape {}", shape);
  Tensor tensor(dtype, shape);
  const int64_t count = CopyValueList(proto, tensor);
  Require(count == tensor.size(), "{} values do not fill the shape {}", count, shape);
  return tensor;
}

void ToValueList(const Tensor& tensor, schema::TensorProto* proto) {
  switch (tensor.dtype()) {
    case DType::kFloat:
      return AppendList<float>(tensor, proto->mutable_float_val());
    case DType::kDouble:
      return AppendList<double>(tensor, proto->mutable_double_val());
    case DType::kComplex64:
      return AppendList<float>(tensor, proto->mutable_scomplex_val());
    case DType::kComplex128:
      return AppendList<double>(tensor, proto->mutable_dcomplex_val());
    case DType::kHalf:
    case DType::kBFloat16:
      return AppendList<uint16_t>(tensor, proto->mutable_half_val());
    case DType::kBool:
      return AppendList<bool>(tensor, proto->mutable_bool_val());
    case DType::kInt8:
    case DType::kQInt8:
      return AppendList<int8_t>(tensor, proto->mutable_int_val());
    case DType::kUInt8:
    case DType::kQUInt8:
      return AppendList<uint8_t>(tensor, proto->mutable_int_val());
    case DType::kInt16:
    case DType::kQInt16:
      return AppendList<int16_t>(tensor, proto->mutable_int_val());
    case DType::kUInt16:
    case DType::kQUInt16:
      return AppendList<uint16_t>(tensor, proto->mutable_int_val());
    case DType::kInt32:
    case DType::kQInt32:
      return AppendList<int32_t>(tensor, proto->mutable_int_val());
    case DType::kUInt32:
      return AppendList<uint32_t>(tensor, proto->mutable_uint32_val());
    case DType::kInt64:
      return AppendList<int64_t>(tensor, proto->mutable_int64_val());
    case DType::kUInt64:
      return AppendList<uint64_t>(tensor, proto->mutable_uint64_val());
    case DType::kString:
      for (const String& text : tensor.values<String>()) {
        proto->add_string_val(text.view().data(), text.size());
      }
      return;
    case DType::kResource:
      return AppendObjects(tensor, proto->mutable_resource_handle_val());
    case DType::kVariant:
      return AppendObjects(tensor, proto->mutable_variant_val());
    default:
      throw Unimplemented("{} tensors cannot be written as a list of values", tensor.dtype());
  }
}

Tensor ParseTensorProto(std::string_view bytes) {
  return FromProto(*Parsed<schema::TensorProto>(bytes));
}

Shape ParseShapeProto(std::string_view bytes) {
  return FromProto(*Parsed<schema::TensorShapeProto>(bytes));
}

std::string SerializeTensorProto(const Tensor& tensor) {
  schema::TensorProto proto;
  ToProto(tensor, &proto);
  return Serialize(proto);
}

std::string SerializeShapeProto(const Shape& shape) {
  schema::TensorShapeProto proto;
  ToProto(shape, &proto);
  return Serialize(proto);
}

}  // namespace ab
