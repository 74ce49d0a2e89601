#include "serve/protocol/tensor_proto.h"

#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

// Its data lasts as long as the tensor.
template <class Elements>
Tensor TakenOver(TF_DataType dtype, const Shape& shape, Elements& elements) {
  const auto owner = std::make_shared<Elements>(std::move(elements));
  return Tensor::Over(dtype, shape, &*owner->begin(), owner);
}

Tensor ParsedByTheLibrary(const tensorflow::TensorProto& proto) {
  const std::string bytes = proto.SerializeAsString();
  const TF_Buffer buffer{bytes.data(), bytes.size(), nullptr};
  const Tensor tensor = Tensor::Zeros(TF_FLOAT, {0});
  detail::Call(TF_TensorFromProto, &buffer, tensor.get());
  return tensor;
}

template <class T, class Item>
void Append(const Tensor& tensor, google::protobuf::RepeatedField<Item>* list) {
  const std::span<const std::byte> bytes = tensor.bytes();
  const auto* first = reinterpret_cast<const T*>(bytes.data());
  list->Add(first, first + bytes.size() / sizeof(T));
}

}  // namespace

void TakeRoom(size_t& room, size_t count, size_t bytes_each) {
  if (bytes_each != 0 && count > room / bytes_each)
    throw Error(TF_RESOURCE_EXHAUSTED, "the request's tensors are too large. Send fewer rows.");
  room -= count * bytes_each;
}

Tensor FromProto(tensorflow::TensorProto& proto, size_t& room) {
  if (proto.dtype() <= tensorflow::DT_INVALID || !DataType_IsValid(proto.dtype()) ||
      proto.dtype() == tensorflow::DT_RESOURCE || proto.dtype() == tensorflow::DT_VARIANT)
    throw BadInput("its dtype is missing, or is none that a request can hold");
  const auto dtype = static_cast<TF_DataType>(proto.dtype());
  if (proto.tensor_shape().dim_size() > kMostRank)
    throw BadInput("it has more than {} dimensions", kMostRank);
  Shape shape;
  size_t count = 1;
  for (const auto& dim : proto.tensor_shape().dim()) {
    shape.push_back(dim.size());
    if (dim.size() < 0 || __builtin_mul_overflow(count, dim.size(), &count))
      throw BadInput("a tensor cannot have the shape {}", ToString(shape));
  }
  const size_t each = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  TakeRoom(room, count, each);
  // A list that is too short stands for itself with its last value repeated.
  if (const size_t given = proto.string_val_size(); given > 0 && given < count)
    TakeRoom(room, count - given, proto.string_val().rbegin()->size());

  constexpr size_t kFewestWorthTaking = 64;
  const size_t content = proto.tensor_content().size();
  if (count > 0 && dtype == TF_FLOAT && content == 0 && count == proto.float_val_size())
    return TakenOver(dtype, shape, *proto.mutable_float_val());
  if (content >= kFewestWorthTaking && content == count * each && dtype != TF_STRING &&
      dtype != TF_BOOL)
    return TakenOver(dtype, shape, *proto.mutable_tensor_content());
  return ParsedByTheLibrary(proto);
}

void ToProto(const Shape& shape, tensorflow::TensorShapeProto& proto) {
  for (const int64_t size : shape) proto.add_dim()->set_size(size);
}

void ToProto(const Tensor& tensor, bool as_content, tensorflow::TensorProto& proto) {
  proto.set_dtype(static_cast<tensorflow::DataType>(tensor.dtype()));
  ToProto(tensor.shape(), *proto.mutable_tensor_shape());
  if (tensor.dtype() == TF_STRING) {
    for (std::string& text : tensor.strings()) proto.add_string_val(std::move(text));
    return;
  }
  if (tensor.bytes().size() > INT32_MAX)
    throw Failure(TF_RESOURCE_EXHAUSTED, "{} is too large for a reply", ToString(tensor));
  switch (as_content ? TF_VARIANT : tensor.dtype()) {
    case TF_FLOAT:
      return Append<float>(tensor, proto.mutable_float_val());
    case TF_DOUBLE:
      return Append<double>(tensor, proto.mutable_double_val());
    case TF_COMPLEX64:
      return Append<float>(tensor, proto.mutable_scomplex_val());
    case TF_COMPLEX128:
      return Append<double>(tensor, proto.mutable_dcomplex_val());
    case TF_HALF:
    case TF_BFLOAT16:
      return Append<uint16_t>(tensor, proto.mutable_half_val());
    case TF_BOOL:
      return Append<bool>(tensor, proto.mutable_bool_val());
    case TF_INT8:
    case TF_QINT8:
      return Append<int8_t>(tensor, proto.mutable_int_val());
    case TF_UINT8:
    case TF_QUINT8:
      return Append<uint8_t>(tensor, proto.mutable_int_val());
    case TF_INT16:
    case TF_QINT16:
      return Append<int16_t>(tensor, proto.mutable_int_val());
    case TF_UINT16:
    case TF_QUINT16:
      return Append<uint16_t>(tensor, proto.mutable_int_val());
    case TF_INT32:
    case TF_QINT32:
      return Append<int32_t>(tensor, proto.mutable_int_val());
    case TF_UINT32:
      return Append<uint32_t>(tensor, proto.mutable_uint32_val());
    case TF_INT64:
      return Append<int64_t>(tensor, proto.mutable_int64_val());
    case TF_UINT64:
      return Append<uint64_t>(tensor, proto.mutable_uint64_val());
    default:
      proto.set_tensor_content(tensor.bytes().data(), tensor.bytes().size());
  }
}

}  // namespace anabranch::serve
