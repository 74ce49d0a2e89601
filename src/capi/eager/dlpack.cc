// tensorflow/c/eager/dlpack.h
#include "tensorflow/c/eager/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "capi/eager/types.h"
#include "compute/copy/strided_copy.h"

using namespace ab;
using namespace ab::capi;

namespace {

constexpr uint8_t kDlBool = 6;  // Newer than Debian's header.

constexpr std::pair<DType, uint8_t> kDlCodes[] = {
    {DType::kFloat, kDLFloat},       {DType::kDouble, kDLFloat},       {DType::kHalf, kDLFloat},
    {DType::kBFloat16, kDLBfloat},   {DType::kInt8, kDLInt},           {DType::kInt16, kDLInt},
    {DType::kInt32, kDLInt},         {DType::kInt64, kDLInt},          {DType::kUInt8, kDLUInt},
    {DType::kUInt16, kDLUInt},       {DType::kUInt32, kDLUInt},        {DType::kUInt64, kDLUInt},
    {DType::kComplex64, kDLComplex}, {DType::kComplex128, kDLComplex}, {DType::kBool, kDlBool}};

struct Exported {
  Tensor tensor;
  Dims dims = tensor.shape();
  Dims strides = tensor.shape().Strides();
  DLManagedTensor managed{};
};

DLManagedTensor* ToDlpack(const Tensor& tensor) {
  const auto* code = std::ranges::find(kDlCodes, tensor.dtype(), &std::pair<DType, uint8_t>::first);
  Require(code != std::end(kDlCodes), "DLPack has no type for {}", tensor.dtype());
  if (tensor.buffer()) tensor.buffer().Expose();
  auto* exported = new Exported{tensor};
  const DLDataType type = {code->second, static_cast<uint8_t>(8 * SizeOf(tensor.dtype())), 1};
  exported->managed = {
      {exported->tensor.bytes(),
       {kDLCPU, 0},
       tensor.rank(),
       type,
       exported->dims.data(),
       exported->strides.data(),
       0},
      exported,
      [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  return &exported->managed;
}

DType FromDlType(DLDataType type) {
  for (const auto& [dtype, code] : kDlCodes) {
    if (code == type.code && 8 * SizeOf(dtype) == type.bits && type.lanes == 1) return dtype;
  }
  throw InvalidArgument("no dtype has DLPack's code {} with {} bits and {} lanes", type.code,
                        type.bits, type.lanes);
}

// It keeps `release` unless the elements had to be copied.
Tensor FromDlpack(const DLTensor& given, std::function<void()> release) {
  Require(given.device.device_type == kDLCPU,
          "the DLPack tensor is on a device of type {}. Move it to the CPU first.",
          static_cast<int>(given.device.device_type));
  const DType type = FromDlType(given.dtype);
  const Shape shape = ToShape(given.shape, given.ndim);
  Require(shape.is_complete(), "the DLPack tensor has a negative size");
  if (shape.num_elements() == 0) return {type, shape};
  std::byte* data =
      &NotNull(static_cast<std::byte*>(given.data), "the DLPack tensor's data") + given.byte_offset;
  const compute::Layout dense = compute::Layout::Dense(shape);
  const compute::Layout layout{shape, given.strides == nullptr
                                          ? dense.strides
                                          : Dims(Items<const int64_t>(given.strides, given.ndim))};
  RequireAligned(data, type);
  if (layout.is_contiguous()) return Tensor::Adopt(type, shape, data, std::move(release));
  Tensor copy(type, shape);
  compute::StridedCopy(type, layout, dense)(data, copy.bytes());
  return copy;
}

}  // namespace

void* tensorflow::TFE_HandleToDLPack(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] { return ToDlpack(Resolve(Unwrap(handle))); });
}

TFE_TensorHandle* tensorflow::TFE_HandleFromDLPack(void* managed, TF_Status* status,
                                                   TFE_Context* /*context*/) {
  return Guard(status, [&] {
    // It becomes ours only once nothing can fail.
    const auto owner = std::make_shared<std::unique_ptr<void, void (*)(void*)>>(
        nullptr, TFE_CallDLManagedTensorDeleter);
    const DLTensor& given =
        NotNull(static_cast<DLManagedTensor*>(managed), "the DLPack tensor").dl_tensor;
    HandlePtr handle = Handle::Of(FromDlpack(given, [owner] {}));
    owner->reset(managed);
    return Wrap(std::move(handle));
  });
}

void tensorflow::TFE_CallDLManagedTensorDeleter(void* managed) {
  auto* tensor = static_cast<DLManagedTensor*>(managed);
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}

extern "C" {

TF_CAPI_EXPORT void* TFE_HandleToDLPack(TFE_TensorHandle* handle, TF_Status* status) {
  return tensorflow::TFE_HandleToDLPack(handle, status);
}

TF_CAPI_EXPORT TFE_TensorHandle* TFE_HandleFromDLPack(void* managed, TF_Status* status,
                                                      TFE_Context* context) {
  return tensorflow::TFE_HandleFromDLPack(managed, status, context);
}

TF_CAPI_EXPORT void TFE_CallDLManagedTensorDeleter(void* managed) {
  tensorflow::TFE_CallDLManagedTensorDeleter(managed);
}

}  // extern "C"
