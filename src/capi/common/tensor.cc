// tensorflow/c/tf_buffer.h, tf_datatype.h, tf_tensor.h and tf_tstring.h
#include <cstring>
#include <memory>

#include "base/memory.h"
#include "capi/common/values.h"
#include "format/proto/graph_def.h"
#include "tensorflow/c/c_api.h"

using namespace ab;
using namespace ab::capi;

namespace {

bool IsAligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % kAlignment == 0; }

Shape ShapeThatFits(DType type, const int64_t* dims, int num_dims, size_t length) {
  Shape shape = ToShape(dims, num_dims);
  Require(shape.is_complete() && SizeOf(type) != 0 &&
              ByteCount(shape.num_elements(), SizeOf(type)) <= length,
          "{} bytes do not hold a {}{}", length, type, shape);
  return shape;
}

// Clients keep, copy and free the strings that they put into a tensor as they please, so its memory
// is only bytes to us.
Tensor AllocateClientStrings(const Shape& shape) {
  const Tensor memory = Tensor::Zeros(DType::kUInt8, Concat(shape, {sizeof(String)}));
  return Tensor::Adopt(DType::kString, shape, memory.buffer().data(), [memory] {});
}

String& AsString(TF_TString* string) { return *reinterpret_cast<String*>(string); }
const String& AsString(const TF_TString* string) {
  return *reinterpret_cast<const String*>(string);
}

}  // namespace

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }

TF_Buffer* TF_NewBufferFromString(const void* data, size_t length) {
  return Guard(nullptr, [&] { return NewBuffer(BytesOf(data, length)); });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

size_t TF_DataTypeSize(TF_DataType type) {
  return IsPlain(ToDType(type)) ? SizeOf(ToDType(type)) : 0;
}

TF_Tensor* TF_NewTensor(TF_DataType c_type, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void*, size_t, void*),
                        void* deallocator_argument) {
  const auto release = [=] {
    if (deallocator != nullptr) deallocator(data, length, deallocator_argument);
  };
  Tensor tensor;
  bool adopted = false;
  Guard(nullptr, [&] {
    const DType type = ToDType(c_type);
    const Shape shape = ShapeThatFits(type, dims, num_dims, BytesOf(data, length).size());
    // Copying what is not aligned is libtensorflow's way, and some programs depend on it.
    if (type == DType::kString || (IsPlain(type) && data != nullptr && IsAligned(data))) {
      tensor = Tensor::Adopt(type, shape, data, release);
      adopted = true;
    } else if (IsPlain(type)) {
      tensor = Tensor(type, shape);
      if (tensor.size() > 0) std::memcpy(tensor.bytes(), data, tensor.byte_size());
    }
  });
  if (!adopted) release();
  return tensor ? new (std::nothrow) TF_Tensor{std::move(tensor)} : nullptr;
}

TF_Tensor* TF_AllocateTensor(TF_DataType c_type, const int64_t* dims, int num_dims, size_t length) {
  return Guard(nullptr, [&] {
    const DType type = ToDType(c_type);
    const Shape shape = ShapeThatFits(type, dims, num_dims, IsPlain(type) ? length : SIZE_MAX);
    if (type == DType::kString) return Wrap(AllocateClientStrings(shape));
    if (!IsPlain(type)) return Wrap(Tensor(type, shape));
    // The client may use all that it asked for.
    const auto room = static_cast<int64_t>(CeilDiv(ByteCount(length, 1), SizeOf(type)));
    return Wrap(Tensor(type, {room}).Part(0, shape));
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  const Buffer& buffer = tensor->tensor.buffer();
  return buffer && buffer.unique() && !buffer.is_adopted() ? tensor : nullptr;
}

TF_DataType TF_TensorType(const TF_Tensor* tensor) { return ToC(tensor->tensor.dtype()); }

int TF_NumDims(const TF_Tensor* tensor) { return tensor->tensor.rank(); }

int64_t TF_Dim(const TF_Tensor* tensor, int index) {
  return index >= 0 && index < tensor->tensor.rank() ? tensor->tensor.dim(index) : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return tensor->tensor.size(); }

size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->tensor.byte_size(); }

void* TF_TensorData(const TF_Tensor* tensor) {
  if (tensor->tensor.buffer()) tensor->tensor.buffer().Expose();
  return const_cast<std::byte*>(tensor->tensor.bytes());
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  Guard(nullptr, [&] { tensor->tensor = tensor->tensor.Part(0, ToShape(dims, num_dims)); });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  Guard(status, [&] {
    NotNull(to, "`to`").tensor = Unwrap(from).Bitcast(ToDType(type), ToShape(dims, num_dims));
  });
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  Guard(status, [&] { NotNull(to, "`to`").tensor = ParseTensorProto(BytesOf(from)); });
}

size_t TF_TensorDefaultAlignment() { return kAlignment; }

bool TF_TensorIsAligned(const TF_Tensor* tensor) { return IsAligned(tensor->tensor.bytes()); }

void TF_StringInit(TF_TString* string) { *string = {}; }

void TF_StringDealloc(TF_TString* string) { AsString(string).Clear(); }

void TF_StringCopy(TF_TString* string, const char* source, size_t size) {
  Guard(nullptr, [&] { AsString(string).Assign(BytesOf(source, size)); });
}

void TF_StringAssignView(TF_TString* string, const char* source, size_t size) {
  AsString(string).AssignView({source, size});
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  return AsString(string).view().data();
}

size_t TF_StringGetSize(const TF_TString* string) { return AsString(string).size(); }

size_t TF_StringGetCapacity(const TF_TString* string) { return AsString(string).capacity(); }

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(AsString(string).form());
}
