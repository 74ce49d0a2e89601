#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tensor/buffer.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace ab {

// A dense, row-major array. Copies share their elements, so write only to a tensor that you made
// or that is_unique(). Elements are aligned for their type and no further.
class Tensor {
 public:
  // No tensor; it converts to false.
  Tensor() = default;
  // Plain elements are uninitialised, the others empty.
  Tensor(DType dtype, const Shape& shape);
  Tensor(const Tensor&) = default;
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(const Tensor&) = default;
  Tensor& operator=(Tensor&& other) noexcept {
    dtype_ = std::exchange(other.dtype_, DType::kInvalid);
    may_be_shelved_ = other.may_be_shelved_;
    size_ = other.size_;
    data_ = other.data_;
    buffer_ = std::move(other.buffer_);
    shape_ = std::move(other.shape_);
    return *this;
  }
  ~Tensor() = default;

  static Tensor Zeros(DType dtype, const Shape& shape);

  template <class T>
  static Tensor Scalar(T value) {
    Tensor tensor(kDTypeOf<T>, {});
    tensor.scalar<T>() = std::move(value);
    return tensor;
  }

  template <class T>
  static Tensor Of(const Shape& shape, const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, shape);
    Require(std::cmp_equal(values.size(), tensor.size()), "{} values do not fill the shape {}",
            values.size(), shape);
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }

  template <class T>
  static Tensor Vector(const std::vector<T>& values) {
    return Of({static_cast<int64_t>(values.size())}, values);
  }

  // An int32 or int64 tensor. Throws INVALID_ARGUMENT if a value does not fit.
  static Tensor OfIntegers(DType dtype, const Shape& shape, std::span<const int64_t> values);

  // A resource or variant scalar.
  static Tensor OfObject(DType dtype, ObjectPtr object);

  // Over a client's memory; `release` is called when the last copy goes.
  static Tensor Adopt(DType dtype, const Shape& shape, void* data, std::function<void()> release);

  // Over memory that outlives every copy, such as a plan's arena.
  static Tensor Borrow(DType dtype, const Shape& shape, void* data);

  explicit operator bool() const { return dtype_ != DType::kInvalid; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t dim(int axis) const { return shape_[axis]; }
  int64_t size() const { return size_; }
  size_t byte_size() const { return size_ * SizeOf(dtype_); }

  std::byte* bytes() { return static_cast<std::byte*>(Elements()); }
  const std::byte* bytes() const { return static_cast<const std::byte*>(Elements()); }

  template <class T>
  T* data() {
    assert(sizeof(T) == SizeOf(dtype_));
    return static_cast<T*>(Elements());
  }
  template <class T>
  const T* data() const {
    assert(sizeof(T) == SizeOf(dtype_));
    return static_cast<const T*>(Elements());
  }
  template <class T>
  std::span<T> values() {
    return {data<T>(), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(size_)};
  }

  // The only element. Throws INVALID_ARGUMENT if there are more or none.
  template <class T>
  T& scalar() {
    RequireOneElement();
    return *data<T>();
  }
  template <class T>
  const T& scalar() const {
    RequireOneElement();
    return *data<T>();
  }

  // The elements of a tensor of any integer type.
  Dims ToIntegers() const;
  int64_t ToInteger() const;

  // The object of a resource or variant scalar. Throws INVALID_ARGUMENT unless it is a T, which
  // names itself in T::kKind.
  template <class T>
  T& object() const {
    T* found = IsObject() ? dynamic_cast<T*>(scalar<ObjectPtr>().get()) : nullptr;
    if (found == nullptr) ThrowWrongObject(T::kKind);
    return *found;
  }

  // These share the elements.
  Tensor Reshaped(const Shape& shape) const;
  Tensor Bitcast(DType dtype, const Shape& shape) const;
  Tensor Part(int64_t offset, const Shape& shape) const;  // The elements from `offset` on.
  Tensor Rows(int64_t begin, int64_t end) const;          // A range of the first dimension.
  Tensor Row(int64_t index) const;                        // Without the first dimension.

  Tensor Clone() const;

  // Whether nothing else can see the elements, so that they may be changed in place.
  bool is_unique() const { return buffer_ && buffer_.unique() && !buffer_.exposed(); }
  // This tensor, or a clone if a client could change the elements. For values that are kept.
  Tensor Detached() const { return buffer_ && !buffer_.exposed() ? *this : Clone(); }
  const Buffer& buffer() const { return buffer_; }

  // Most weights are only ever read to be packed, and need not be in memory twice.
  //
  // AllowShelving is for whoever has just filled a tensor of its own. Shelve calls `copy`, which
  // may read at address() and returns what writes the elements there again, or null. If nothing
  // else has read them, their memory then goes back to the system until something does.
  void AllowShelving();
  void Shelve(FunctionRef<Buffer::Restore()> copy) const;
  const void* address() const { return data_; }

  // Plain elements that begin shelved, as they are kept in another form. Each Shelve has `fill`
  // write them for its `copy` alone.
  static Tensor Deferred(DType dtype, const Shape& shape, Buffer::Source source);
  // Empty unless it is deferred, and nothing but Shelve has had its elements.
  std::string_view source_name() const {
    return may_be_shelved_ ? buffer_.SourceName(byte_size()) : std::string_view();
  }
  // Its Source's, on the same terms.
  std::shared_ptr<const void> twin() const {
    return may_be_shelved_ ? buffer_.Twin(dtype_, size_) : nullptr;
  }

  // Becomes no tensor.
  void Reset() {
    dtype_ = DType::kInvalid;
    buffer_ = {};
  }

 private:
  Tensor(DType dtype, const Shape& shape, Buffer buffer, void* data);
  Tensor ViewAs(DType dtype, const Shape& shape) const;

  void* Elements() const {
    if (may_be_shelved_) [[unlikely]]
      buffer_.Unshelve();
    return data_;
  }

  bool IsObject() const { return dtype_ == DType::kResource || dtype_ == DType::kVariant; }
  void RequireOneElement() const {
    Require(size_ == 1, "expected a scalar, but the shape is {}", shape_);
  }
  [[noreturn]] void ThrowWrongObject(std::string_view wanted) const;

  DType dtype_ = DType::kInvalid;
  bool may_be_shelved_ = false;
  int64_t size_ = 0;
  void* data_ = nullptr;
  Buffer buffer_;
  Shape shape_;
};

// Copies `count` elements of any type between tensors of one dtype. Offsets are in elements.
void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset,
                  int64_t count);

// Sets every element to zero, false or empty.
void FillWithZeros(Tensor& tensor);

// Same dtype, shape and bits. Objects compare by identity.
bool Identical(const Tensor& a, const Tensor& b);

// The first elements, as "3" for a scalar and "[1 2 3 ...]" otherwise. Negative: all of them.
std::string Summarize(const Tensor& tensor, int64_t most_elements = 6);

// "float[2,3]".
std::string ToString(const Tensor& tensor);

}  // namespace ab

template <>
struct fmt::formatter<ab::Tensor> : ab::FormatWithToString {};
