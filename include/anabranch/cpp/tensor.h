#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "anabranch/cpp/error.h"

namespace anabranch {

// -1 is a size that is not known, or that differs between a parallel tensor's components.
using Shape = std::vector<int64_t>;

// "[8,?,3]"
inline std::string ToString(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) {
    text += (text.empty() ? "" : ",") + (size < 0 ? "?" : std::to_string(size));
  }
  return "[" + text + "]";
}

template <class T>
constexpr TF_DataType DataTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return TF_BOOL;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1   ? TF_INT8
           : sizeof(T) == 2 ? TF_INT16
           : sizeof(T) == 4 ? TF_INT32
                            : TF_INT64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1   ? TF_UINT8
           : sizeof(T) == 2 ? TF_UINT16
           : sizeof(T) == 4 ? TF_UINT32
                            : TF_UINT64;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? TF_FLOAT : TF_DOUBLE;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return TF_COMPLEX64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "no tensor has elements of this type");
    return TF_COMPLEX128;
  }
}

// A dense, row-major array. Copies share their elements.
class Tensor {
 public:
  // Takes over a tensor of the C API.
  explicit Tensor(TF_Tensor* tensor) : tensor_(detail::Allocated(tensor), TF_DeleteTensor) {}

  // Zeros, or empty strings.
  static Tensor Zeros(TF_DataType dtype, const Shape& shape) {
    Tensor tensor = Allocate(dtype, shape);
    if (dtype != TF_STRING && tensor.size() > 0)
      std::memset(tensor.bytes().data(), 0, tensor.bytes().size());
    return tensor;
  }

  // A copy of `values`, which are numbers, bools or std::strings.
  template <class T>
  static Tensor Of(const Shape& shape, const std::vector<T>& values) {
    if constexpr (std::is_same_v<T, std::string>) {
      Tensor tensor = Allocate(TF_STRING, shape, values.size());
      auto* slot = static_cast<TF_TString*>(TF_TensorData(tensor.get()));
      for (const std::string& text : values) TF_StringCopy(slot++, text.data(), text.size());
      return tensor;
    } else {
      Tensor tensor = Allocate(DataTypeOf<T>(), shape, values.size());
      std::copy(values.begin(), values.end(), tensor.values<T>().begin());
      return tensor;
    }
  }

  // Over the caller's memory, without a copy. It keeps `owner` until the library is done.
  static Tensor Over(TF_DataType dtype, const Shape& shape, void* data,
                     std::shared_ptr<void> owner = {}) {
    const auto release = [](void* kept) { delete static_cast<std::shared_ptr<void>*>(kept); };
    return Tensor(detail::Call(AB_NewTensorOver, dtype, shape.data(),
                               static_cast<int>(shape.size()), data, +release,
                               new std::shared_ptr<void>(std::move(owner))));
  }

  template <class T>
  static Tensor Scalar(T value) {
    return Of<T>({}, {std::move(value)});
  }

  TF_DataType dtype() const { return TF_TensorType(get()); }
  int64_t size() const { return TF_TensorElementCount(get()); }
  Shape shape() const {
    Shape shape(static_cast<size_t>(TF_NumDims(get())));
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = TF_Dim(get(), static_cast<int>(i));
    return shape;
  }

  // The elements, which last while any copy of the tensor does. Throws unless they are Ts.
  template <class T>
  std::span<T> values() const {
    RequireType(DataTypeOf<T>());
    return {static_cast<T*>(TF_TensorData(get())), static_cast<size_t>(size())};
  }
  std::vector<std::string> strings() const {
    RequireType(TF_STRING);
    const auto* slot = static_cast<const TF_TString*>(TF_TensorData(get()));
    std::vector<std::string> texts;
    for (int64_t i = 0; i < size(); ++i, ++slot) {
      texts.emplace_back(TF_StringGetDataPointer(slot), TF_StringGetSize(slot));
    }
    return texts;
  }
  // For numbers and bools of any type.
  std::span<std::byte> bytes() const {
    detail::Require(TF_DataTypeSize(dtype()) != 0, "this tensor's elements are not plain bytes");
    return {static_cast<std::byte*>(TF_TensorData(get())), TF_TensorByteSize(get())};
  }

  TF_Tensor* get() const { return tensor_.get(); }

 private:
  // A host tensor of the eager API owns its strings, and needs no context.
  static Tensor Allocate(TF_DataType dtype, const Shape& shape) {
    return Tensor(detail::Call(TFE_AllocateHostTensor, nullptr, dtype, shape.data(),
                               static_cast<int>(shape.size())));
  }

  static Tensor Allocate(TF_DataType dtype, const Shape& shape, size_t count) {
    Tensor tensor = Allocate(dtype, shape);
    if (static_cast<size_t>(tensor.size()) == count) return tensor;
    throw Error(TF_INVALID_ARGUMENT,
                std::to_string(count) + " values do not fill the shape " + ToString(shape));
  }

  void RequireType(TF_DataType wanted) const {
    if (dtype() == wanted) return;
    throw Error(TF_INVALID_ARGUMENT, std::string("the tensor holds ") + AB_DataTypeName(dtype()) +
                                         ", not " + AB_DataTypeName(wanted));
  }

  std::shared_ptr<TF_Tensor> tensor_;
};

// The same dtype, shape and bits.
inline bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() == TF_STRING) return a.strings() == b.strings();
  const std::span<const std::byte> bytes = a.bytes();
  return bytes.empty() || std::memcmp(bytes.data(), b.bytes().data(), bytes.size()) == 0;
}

namespace detail {

// Offsets are in elements.
inline void CopyElements(const Tensor& from, int64_t from_offset, const Tensor& to,
                         int64_t to_offset, int64_t count) {
  if (from.dtype() != TF_STRING) {
    const auto size = static_cast<int64_t>(TF_DataTypeSize(from.dtype()));
    std::copy_n(from.bytes().begin() + from_offset * size, count * size,
                to.bytes().begin() + to_offset * size);
    return;
  }
  const auto* source = static_cast<const TF_TString*>(TF_TensorData(from.get())) + from_offset;
  auto* target = static_cast<TF_TString*>(TF_TensorData(to.get())) + to_offset;
  for (; count > 0; --count, ++source, ++target) {
    TF_StringCopy(target, TF_StringGetDataPointer(source), TF_StringGetSize(source));
  }
}

inline Tensor Copy(const Tensor& tensor) {
  Tensor copy = Tensor::Zeros(tensor.dtype(), tensor.shape());
  CopyElements(tensor, 0, copy, 0, tensor.size());
  return copy;
}

}  // namespace detail

// "float[8,3]"
inline std::string ToString(const Tensor& tensor) {
  return AB_DataTypeName(tensor.dtype()) + ToString(tensor.shape());
}

inline Tensor ReadNpy(const std::string& path) {
  return Tensor(detail::Call(AB_ReadNpy, path.c_str()));
}

inline void WriteNpy(const std::string& path, const Tensor& tensor) {
  detail::Call(AB_WriteNpy, path.c_str(), tensor.get());
}

}  // namespace anabranch
