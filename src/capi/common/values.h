// Plain values, between their C forms and ours.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "capi/common/guard.h"
#include "format/proto/attrs.h"
#include "tensor/tensor.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_tensor.h"

struct TF_Tensor {
  ab::Tensor tensor;
};

namespace ab::capi {

template <class T>
std::span<T> Items(T* items, int count) {
  Require(count == 0 || (count > 0 && items != nullptr), "a list of {} items is {}", count,
          items == nullptr ? "null" : "impossible");
  return {items, static_cast<size_t>(count)};
}

inline std::string_view BytesOf(const void* data, size_t length) {
  Require(data != nullptr || length == 0, "a buffer of {} bytes is null", length);
  return {static_cast<const char*>(data), length};
}

// A null buffer reads as empty.
inline std::string_view BytesOf(const TF_Buffer* buffer) {
  return buffer == nullptr ? "" : BytesOf(buffer->data, buffer->length);
}

// Throws INVALID_ARGUMENT unless the buffer is empty.
void Fill(TF_Buffer* buffer, std::string_view bytes);
TF_Buffer* NewBuffer(std::string_view bytes);

inline DType ToDType(TF_DataType type) { return static_cast<DType>(type); }
inline TF_DataType ToC(DType type) { return static_cast<TF_DataType>(type); }

// A negative rank is an unknown one, and a negative size an unknown size.
Shape ToShape(const int64_t* dims, int num_dims);

inline void RequireAligned(const void* data, DType type) {
  const size_t alignment = type == DType::kComplex64 ? 4 : std::min<size_t>(SizeOf(type), 8);
  Require(reinterpret_cast<uintptr_t>(data) % alignment == 0, "the memory is not aligned for {}",
          type);
}

inline const Tensor& Unwrap(const TF_Tensor* tensor) { return NotNull(tensor, "a tensor").tensor; }
inline TF_Tensor* Wrap(Tensor tensor) {
  tensor.bytes();  // Deferred elements may fail to come, which TF_TensorData could not report.
  return new TF_Tensor{std::move(tensor)};
}
// Gives all of a run's results or none. The client may write to them without harming a constant or
// a variable.
void WrapResults(std::span<Tensor> tensors, std::span<TF_Tensor*> results);

// The list attributes that both graphs and eager ops take.
AttrValue StringList(const void* const* values, const size_t* lengths, int count);
AttrValue IntList(const int64_t* values, int count);
AttrValue FloatList(const float* values, int count);
AttrValue BoolList(const unsigned char* values, int count);
AttrValue TypeList(const TF_DataType* values, int count);
AttrValue ShapeList(const int64_t* const* dims, const int* num_dims, int count);

// A list's is that of its items.
TF_AttrType ToC(AttrKind kind);

}  // namespace ab::capi
