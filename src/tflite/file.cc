#include "tflite/file.h"

#include <algorithm>

#include "base/limits.h"
#include "format/bytes/wire.h"
#include "tflite/dequantize.h"
#include "tflite/sparse.h"

namespace ab::tflite {
namespace {

// A count, the offset of each string and of the end, and then the characters.
Tensor UnpackStrings(const Shape& shape, std::string_view bytes) {
  std::string_view header = bytes;
  const int64_t count = TakeFixed<int32_t>(header);
  Require(count == shape.num_elements() && count < std::ssize(bytes),
          "{} strings do not fill the shape {}", count, shape);
  Tensor tensor(DType::kString, shape);
  uint32_t begin = TakeFixed<uint32_t>(header);
  for (String& text : tensor.values<String>()) {
    const uint32_t end = TakeFixed<uint32_t>(header);
    Require(begin <= end && end <= bytes.size(), "a string lies outside its buffer");
    text.Assign(bytes.substr(begin, end - begin));
    begin = end;
  }
  return tensor;
}

Tensor Unpack(fb::TensorType stored, const Shape& shape, std::string_view bytes) {
  const DType type = ToDType(stored);
  if (type == DType::kString) return UnpackStrings(shape, bytes);
  const int bits = BitsOf(stored);
  const int64_t count = shape.num_elements();
  Require(IsPlain(type) && std::ssize(bytes) * 8 >= CheckedMultiply(count, bits),
          "{} bytes do not hold a {}{}", bytes.size(), type, shape);
  Tensor tensor(type, shape);
  if (bits < 8) {
    const int sign = type == DType::kInt8 ? 1 << (bits - 1) : 0;
    for (int64_t i = 0; i < count; ++i) {
      const int field =
          (static_cast<uint8_t>(bytes[i * bits / 8]) >> (i * bits % 8)) & ((1 << bits) - 1);
      tensor.bytes()[i] = static_cast<std::byte>((field ^ sign) - sign);
    }
  } else if (type == DType::kBool) {
    std::transform(bytes.begin(), bytes.begin() + count, tensor.data<bool>(),
                   [](char c) { return c != 0; });
  } else if (count > 0) {
    std::memcpy(tensor.bytes(), bytes.data(), tensor.byte_size());
  }
  return tensor;
}

bool IsNarrow(const fb::Tensor& tensor) {
  using enum fb::TensorType;
  return tensor.type() == INT8 || tensor.type() == UINT8 || tensor.type() == FLOAT16;
}

Shape CheckedShape(const flatbuffers::Vector<int32_t>* sizes, int64_t least) {
  const std::vector<int64_t> dims = ListOf<int64_t>(sizes);
  Require(dims.size() <= kMaxRank &&
              std::ranges::all_of(dims, [&](int64_t size) { return size >= least; }),
          "a tensor's shape is impossible");
  return Shape(dims);
}

}  // namespace

DType ToDType(fb::TensorType type) {
  using enum DType;
  constexpr DType kTypes[] = {kFloat,    kHalf,     kInt32,     kUInt8,  kInt64,  kString,
                              kBool,     kInt16,    kComplex64, kInt8,   kDouble, kComplex128,
                              kUInt64,   kResource, kVariant,   kUInt32, kUInt16, kInt8,
                              kBFloat16, kInt8,     kUInt8};
  if (static_cast<uint8_t>(type) >= std::size(kTypes))
    throw Unimplemented("TFLite's tensor type {} is not supported", static_cast<int>(type));
  return kTypes[static_cast<uint8_t>(type)];
}

int BitsOf(fb::TensorType type) {
  if (type == fb::TensorType::INT2) return 2;
  if (type == fb::TensorType::INT4 || type == fb::TensorType::UINT4) return 4;
  return 8 * static_cast<int>(SizeOf(ToDType(type)));
}

const fb::Blocks* BlocksOf(const fb::Tensor& tensor) {
  constexpr uint8_t kBlockwise = 2;
  const fb::Quantization* quantization = tensor.quantization();
  return quantization != nullptr && quantization->details_type() == kBlockwise &&
                 kInteger.contains(ToDType(tensor.type()))
             ? quantization->details()
             : nullptr;
}

bool IsQuantized(const fb::Tensor& tensor) {
  const fb::Quantization* quantization = tensor.quantization();
  if (quantization == nullptr || !kInteger.contains(ToDType(tensor.type()))) return false;
  if (BlocksOf(tensor) != nullptr) return true;
  if (quantization->details_type() != 0)
    throw Unimplemented("custom quantization, and that along several axes, are not supported");
  return Count(quantization->scale()) > 1 ||
         (Count(quantization->scale()) == 1 && quantization->scale()->Get(0) != 0);
}

DType WorkingType(const fb::Tensor& tensor) {
  return IsQuantized(tensor) ? DType::kFloat : ToDType(tensor.type());
}

Shape ShapeOf(const fb::Tensor& tensor) {
  return CheckedShape(
      Count(tensor.shape_signature()) > 0 ? tensor.shape_signature() : tensor.shape(), kUnknown);
}

Shape ShapeOfInput(const fb::Tensor& input, const fb::Subgraph& subgraph) {
  Shape shape = ShapeOf(input);
  if (!shape.is_scalar() || input.has_rank()) return shape;
  const bool is_from_old_converter = std::any_of(
      subgraph.tensors()->begin(), subgraph.tensors()->end(),
      [](const fb::Tensor* each) { return Count(each->shape()) > 0 && !each->has_rank(); });
  return is_from_old_converter ? shape : Shape::UnknownRank();
}

File::File(std::string bytes) : bytes_(std::make_shared<std::string>(std::move(bytes))) {
  constexpr int kMostDepth = 16;
  const size_t size = std::min<size_t>(bytes_->size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // Tables may be shared, so bounding their count by the size bounds the work.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes_->data()), size, kMostDepth,
                                 static_cast<flatbuffers::uoffset_t>(size / 4));
  Require(fb::VerifyModelBuffer(verifier), "it is not a whole TFLite flatbuffer");
  if (model().version() != 3)
    throw Unimplemented("the file has version {} of TFLite's format, not 3", model().version());
  is_mostly_narrow_ = IsMostlyNarrow();
}

bool File::IsMostlyNarrow() const {
  size_t count = 0;
  for (int64_t s = 0; s < Count(model().subgraphs()); ++s) {
    for (int64_t i = 0; i < Count(subgraph(s).tensors()); ++i) {
      const fb::Tensor& tensor = *At(subgraph(s).tensors(), i, "tensor");
      if (IsNarrow(tensor)) count += BytesOf(tensor).size();
    }
  }
  return count > bytes_->size() / 10 * 9;
}

fb::Builtin File::CodeOf(const fb::Operator& op) const {
  const fb::OperatorCode* code = At(model().codes(), op.code_index(), "operator code");
  return std::max(code->code(), static_cast<fb::Builtin>(code->old_code()));
}

std::string File::NameOf(const fb::Operator& op) const {
  const fb::Builtin code = CodeOf(op);
  if (code == fb::Builtin::CUSTOM)
    return TextOf(model().codes()->Get(op.code_index())->custom_name());
  const std::string name = fb::EnumNameBuiltin(code);
  return name.empty() ? fmt::format("number {}", static_cast<int>(code)) : name;
}

std::string_view File::BytesOf(const fb::Tensor& tensor) const {
  if (tensor.external_buffer() != 0)
    throw Unimplemented(
        "weights in another file are not supported. Convert the model to one file.");
  if (tensor.buffer() == 0 && Count(model().buffers()) == 0) return {};
  const fb::Buffer* buffer = At(model().buffers(), tensor.buffer(), "buffer");
  if (buffer->data() != nullptr)
    return {reinterpret_cast<const char*>(buffer->data()->data()), buffer->data()->size()};
  if (buffer->offset() <= 1) return {};
  Require(buffer->offset() <= bytes_->size() && buffer->size() <= bytes_->size() - buffer->offset(),
          "a buffer lies past the end of the file");
  return std::string_view(*bytes_).substr(buffer->offset(), buffer->size());
}

Tensor File::StoredValueOf(const fb::Tensor& tensor) const {
  const std::string_view bytes = BytesOf(tensor);
  const Shape shape = CheckedShape(tensor.shape(), 0);
  if (tensor.sparsity() != nullptr) {
    Require(IsPlain(ToDType(tensor.type())), "only numbers can be sparse");
    const Shape kept = {std::ssize(bytes) * 8 / BitsOf(tensor.type())};
    return Densified(Unpack(tensor.type(), kept, bytes), *tensor.sparsity(), shape);
  }
  if (bytes.empty())
    return shape.num_elements() == 0 ? Tensor(ToDType(tensor.type()), shape) : Tensor();
  if (const size_t size = BitsOf(tensor.type()) / 8;
      is_mostly_narrow_ && IsNarrow(tensor) && bytes.size() / size >= shape.num_elements() &&
      reinterpret_cast<uintptr_t>(bytes.data()) % size == 0)
    return Tensor::Adopt(ToDType(tensor.type()), shape, const_cast<char*>(bytes.data()),
                         [kept = bytes_] {});
  return Unpack(tensor.type(), shape, bytes);
}

Tensor File::ValueOf(const fb::Tensor& tensor, const Dims& order) const {
  const Tensor stored = StoredValueOf(tensor);
  if (!stored) return {};
  if (BlocksOf(tensor) != nullptr)
    throw Unimplemented("only an operator's inputs may be quantized in blocks");
  return IsQuantized(tensor) ? Dequantized(stored, *tensor.quantization(), order)
                             : InOrder(stored, order);
}

// A hybrid operator has float activations and symmetric int8 weights. Before the format had INT8,
// converters called those UINT8.
Tensor File::ValueFor(const fb::Operator& op, const fb::Tensor& tensor, const fb::Tensor& output,
                      const Dims& order) const {
  using enum fb::Builtin;
  constexpr fb::Builtin kHybrids[] = {FULLY_CONNECTED,
                                      CONV_2D,
                                      DEPTHWISE_CONV_2D,
                                      EMBEDDING_LOOKUP,
                                      SVDF,
                                      RNN,
                                      LSTM,
                                      UNIDIRECTIONAL_SEQUENCE_RNN,
                                      UNIDIRECTIONAL_SEQUENCE_LSTM,
                                      BIDIRECTIONAL_SEQUENCE_RNN,
                                      BIDIRECTIONAL_SEQUENCE_LSTM};
  const bool is_old_hybrid = tensor.type() == fb::TensorType::UINT8 && IsQuantized(tensor) &&
                             output.type() == fb::TensorType::FLOAT32 &&
                             std::ranges::count(kHybrids, CodeOf(op)) != 0;
  if (!is_old_hybrid || BytesOf(tensor).empty() || tensor.sparsity() != nullptr)
    return ValueOf(tensor, order);
  return Dequantized(Unpack(fb::TensorType::INT8, CheckedShape(tensor.shape(), 0), BytesOf(tensor)),
                     *tensor.quantization(), order, /*is_symmetric=*/true);
}

}  // namespace ab::tflite
