#include "lite/port.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "lite/reporter.h"
#include "lite/strings.h"

namespace anabranch::lite {
namespace {

TF_DataType DataTypeOf(const PortLayout& port) {
  static const std::map<TfLiteType, TF_DataType> kTypes = {
      {kTfLiteFloat32, TF_FLOAT}, {kTfLiteFloat64, TF_DOUBLE},
      {kTfLiteFloat16, TF_HALF},  {kTfLiteBFloat16, TF_BFLOAT16},
      {kTfLiteInt8, TF_INT8},     {kTfLiteUInt8, TF_UINT8},
      {kTfLiteInt16, TF_INT16},   {kTfLiteUInt16, TF_UINT16},
      {kTfLiteInt32, TF_INT32},   {kTfLiteUInt32, TF_UINT32},
      {kTfLiteInt64, TF_INT64},   {kTfLiteUInt64, TF_UINT64},
      {kTfLiteBool, TF_BOOL},     {kTfLiteComplex64, TF_COMPLEX64},
      {kTfLiteString, TF_STRING}, {kTfLiteComplex128, TF_COMPLEX128}};
  const auto found = kTypes.find(port.type);
  if (found != kTypes.end()) return found->second;
  throw Error(TF_UNIMPLEMENTED, "'" + port.name + "' is " + TfLiteTypeGetName(port.type) +
                                    ", which is not supported for an input or an output");
}

template <class Array, class T>
Array* ArrayOf(std::span<const T> items) {
  auto* array =
      static_cast<Array*>(detail::Allocated(std::malloc(sizeof(Array) + items.size_bytes())));
  array->size = static_cast<int>(items.size());
  std::ranges::copy(items, array->data);
  return array;
}

Shape ShapeOf(std::span<const int> dims) { return {dims.begin(), dims.end()}; }

}  // namespace

std::span<const int> DimsOf(const TfLiteIntArray* array) {
  return array == nullptr ? std::span<const int>() : std::span(array->data, array->size);
}

std::span<const int> DeclaredDims(const TfLiteTensor& tensor) {
  const std::span<const int> open = DimsOf(tensor.dims_signature);
  return open.empty() ? DimsOf(tensor.dims) : open;
}

void SetDims(std::span<const int> dims, TfLiteTensor& tensor) {
  if (tensor.dims == nullptr || !std::ranges::equal(dims, DimsOf(tensor.dims)))
    std::free(std::exchange(tensor.dims, ArrayOf<TfLiteIntArray>(dims)));
}

// After the other constructor, the destructor frees whatever was made before an error.
Port::Port(const PortLayout& layout) : Port() {
  dtype_ = DataTypeOf(layout);
  type = layout.type;
  name = layout.name.c_str();
  buffer_handle = -1;
  allocation_type = type == kTfLiteString ? kTfLiteDynamic : kTfLiteArenaRw;
  Resize(layout.dims);
  dims_signature = ArrayOf<TfLiteIntArray, int>(layout.open_dims);
  if (layout.scales.empty()) return;
  if (layout.scales.size() == 1) params = {layout.scales[0], layout.zero_points[0]};
  auto* affine = static_cast<TfLiteAffineQuantization*>(
      detail::Allocated(std::calloc(1, sizeof(TfLiteAffineQuantization))));
  quantization = {kTfLiteAffineQuantization, affine};
  affine->scale = ArrayOf<TfLiteFloatArray, float>(layout.scales);
  affine->zero_point = ArrayOf<TfLiteIntArray, int>(layout.zero_points);
  affine->quantized_dimension = layout.quantized_axis;
}

Port::~Port() {
  if (allocation_type == kTfLiteDynamic) std::free(data.raw);
  std::free(dims);
  std::free(const_cast<TfLiteIntArray*>(dims_signature));
  if (auto* affine = static_cast<TfLiteAffineQuantization*>(quantization.params)) {
    std::free(affine->scale);
    std::free(affine->zero_point);
    std::free(affine);
  }
}

size_t Port::BytesFor(std::span<const int> sizes) const {
  size_t total = TF_DataTypeSize(dtype_);
  for (const int size : sizes) {
    if (size < 0 || __builtin_mul_overflow(total, size, &total))
      Refuse(std::string("'") + name + "' cannot have the shape " + ToString(ShapeOf(sizes)));
  }
  return total;
}

void Port::Resize(std::span<const int> sizes) {
  const size_t needed = BytesFor(sizes);
  SetDims(sizes, *this);
  if (type == kTfLiteString) return;
  bytes = needed;
  if (allocation_type == kTfLiteArenaRw) data.raw = nullptr;
}

void Port::Allocate() {
  if (allocation_type == kTfLiteCustom && bytes > capacity_) {
    Refuse(std::string("'") + name + "' takes " + std::to_string(bytes) +
           " bytes, and its custom allocation has " + std::to_string(capacity_));
  }
  if (allocation_type != kTfLiteArenaRw) return;
  if (!own_memory_ || bytes > capacity_) {
    own_memory_ = Tensor::Zeros(TF_UINT8, {std::max<int64_t>(static_cast<int64_t>(bytes), 1)});
    capacity_ = bytes;
  }
  data.data = own_memory_->bytes().data();
}

void Port::UseMemory(const TfLiteCustomAllocation& memory) {
  if (type == kTfLiteString || memory.data == nullptr)
    Refuse("a custom allocation must not be null, nor for strings");
  allocation_type = kTfLiteCustom;
  data.data = memory.data;
  capacity_ = memory.bytes;
  own_memory_.reset();
}

Tensor Port::Blank() const { return Tensor::Zeros(dtype_, ShapeOf(DimsOf(dims))); }

// A copy, as a variable may keep it while the program writes the next input.
Tensor Port::Read() const {
  const Shape shape = ShapeOf(DimsOf(dims));
  if (type == kTfLiteString) {
    std::vector<std::string> texts(StringCount(*this));
    for (int i = 0; std::string & text : texts) text = StringAt(*this, i++);
    return Tensor::Of(shape, texts);
  }
  if (data.raw == nullptr || bytes != BytesFor(DimsOf(dims)))
    Refuse(std::string("the data of '") + name + "' does not fit its shape " + ToString(shape));
  const Tensor copy(TF_AllocateTensor(dtype_, shape.data(), dims->size, bytes));
  std::ranges::copy(std::as_bytes(std::span(data.raw, bytes)), copy.bytes().begin());
  return copy;
}

void Port::Fit(const Tensor& value) {
  if (value.dtype() != dtype_) {
    Refuse(std::string("'") + name + "' is declared as " + TfLiteTypeGetName(type) +
           ", but the model gives " + ToString(value));
  }
  const Shape shape = value.shape();
  if (!std::ranges::equal(shape, DimsOf(dims))) {
    if (std::ranges::max(shape.empty() ? Shape{0} : shape) > std::numeric_limits<int>::max())
      Refuse(std::string("'") + name + "' is too long for TFLite's interface: " + ToString(value));
    Resize(std::vector<int>(shape.begin(), shape.end()));
  }
  Allocate();
}

void Port::Write(const Tensor& value) {
  Fit(value);
  if (type == kTfLiteString) {
    const std::vector<std::string> texts = value.strings();
    PackStrings(std::vector<std::string_view>(texts.begin(), texts.end()), *this);
  } else {
    std::ranges::copy(value.bytes(), static_cast<std::byte*>(data.data));
  }
}

}  // namespace anabranch::lite
