// tensorflow/c/eager/: tensor handles.
#include <cstring>

#include "base/memory.h"
#include "capi/eager/types.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TFE_TensorDebugInfo {
  Shape shape;
};

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Guard(status, [&] {
    // A client frees the strings of its tensor when it deletes it.
    const Tensor& value = Unwrap(tensor);
    return Wrap(Handle::Of(value.dtype() == DType::kString ? value.Detached() : value));
  });
}

TFE_TensorHandle* TFE_NewTensorHandleFromTensor(TFE_Context* /*context*/, TF_Tensor* tensor,
                                                TF_Status* status) {
  return TFE_NewTensorHandle(tensor, status);
}

TFE_TensorHandle* TFE_NewTensorHandleFromScalar(TF_DataType c_type, void* data, size_t length,
                                                TF_Status* status) {
  return Guard(status, [&] {
    const DType type = ToDType(c_type);
    Require(IsPlain(type) && SizeOf(type) != 0 && BytesOf(data, length).size() == SizeOf(type),
            "{} bytes are not a {} scalar", length, type);
    Tensor scalar(type, {});
    std::memcpy(scalar.bytes(), data, length);
    return Wrap(Handle::Of(std::move(scalar)));
  });
}

TF_Tensor* TFE_AllocateHostTensor(TFE_Context* /*context*/, TF_DataType type, const int64_t* dims,
                                  int num_dims, TF_Status* status) {
  return Guard(status, [&] { return Wrap(Tensor(ToDType(type), ToShape(dims, num_dims))); });
}

TFE_TensorHandle* TFE_NewTensorHandleFromDeviceMemory(TFE_Context* context, const char* device,
                                                      TF_DataType c_type, const int64_t* dims,
                                                      int num_dims, void* data, size_t length,
                                                      void (*deallocator)(void*, size_t, void*),
                                                      void* deallocator_argument,
                                                      TF_Status* status) {
  return Guard(status, [&] {
    const std::shared_ptr<void> owner(data, [=](void* /*data*/) {
      if (deallocator != nullptr) deallocator(data, length, deallocator_argument);
    });
    const Context::Device& found = Unwrap(context).GetDevice(DeviceName::Of(Text(device)));
    Require(found.custom == nullptr,
            "a tensor on a custom device is made with TFE_NewCustomDeviceTensorHandle");
    const DType type = ToDType(c_type);
    Require((IsPlain(type) || type == DType::kString) && SizeOf(type) != 0,
            "a {} tensor cannot be made from memory", type);
    const Tensor tensor = Tensor::Adopt(type, ToShape(dims, num_dims), data, [owner] {});
    Require(ByteCount(tensor.size(), SizeOf(type)) <= BytesOf(data, length).size(),
            "{} bytes do not hold a {}", length, tensor);
    RequireAligned(data, type);
    return Wrap(Handle::Of(tensor, *found.name));
  });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] { return Wrap(HandlePtr(Unwrap(handle))); });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) {
  if (handle != nullptr) Unwrap(handle).Release();
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return Guard(nullptr, [&] { return ToC(Unwrap(handle).dtype()); });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] { return Unwrap(handle).device().text().c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

const char* TFE_TensorHandleDeviceType(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] { return Unwrap(handle).device().type().c_str(); });
}

int TFE_TensorHandleDeviceID(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(
      status, [&] { return Unwrap(handle).device().index().value_or(-1); }, -1);
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(
      status, [&] { return Unwrap(handle).Rank(); }, -1);
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int index, TF_Status* status) {
  return Guard(
      status, [&] { return Unwrap(handle).Dim(index); }, -1);
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(
      status,
      [&] {
        const Shape shape = Unwrap(handle).GetShape();
        Require(shape.is_complete(), "a tensor of shape {} has no one number of elements", shape);
        return shape.num_elements();
      },
      -1);
}

void TFE_TensorHandleGetStatus(TFE_TensorHandle* handle, TF_Status* status) {
  Guard(status, [&] {
    if (Unwrap(handle).custom() == nullptr) Unwrap(handle).tensor();
  });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] {
    // A client may free the strings of a tensor before it deletes it.
    const Tensor tensor = Resolve(Unwrap(handle));
    return Wrap(tensor.dtype() == DType::kString ? tensor.Clone() : tensor);
  });
}

void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&]() -> void* {
    const Handle& unwrapped = Unwrap(handle);
    if (unwrapped.custom() != nullptr) return ClientDataOf(unwrapped);
    const TF_Tensor tensor{unwrapped.tensor()};
    return TF_TensorData(&tensor);
  });
}

size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] { return Unwrap(handle).tensor().byte_size(); });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device, TF_Status* status) {
  return Guard(status, [&] {
    return Wrap(Unwrap(context).CopyToDevice(Unwrap(handle), DeviceName::Of(Text(device))));
  });
}

TFE_TensorHandle* TFE_CreatePackedTensorHandle(TFE_Context* context, TFE_TensorHandle** handles,
                                               int* num_handles, TF_Status* status) {
  return Guard(status, [&] {
    return Wrap(Unwrap(context).Pack(UnwrapAll(handles, NotNull(num_handles, "`num_handles`"))));
  });
}

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, [&] { return new TFE_TensorDebugInfo{Unwrap(handle).GetShape()}; });
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info) { delete info; }

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info) { return info->shape.rank(); }

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int index) {
  return index >= 0 && index < info->shape.rank() ? info->shape[index] : -1;
}
