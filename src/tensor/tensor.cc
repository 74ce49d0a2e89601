#include "tensor/tensor.h"

#include <cstring>

#include "base/limits.h"
#include "base/memory.h"

namespace ab {
namespace {

int64_t CheckedSize(const Shape& shape) {
  if (shape.is_scalar()) return 1;
  Require(shape.rank() <= kMaxRank, "a tensor has at most {} dimensions, not {}", kMaxRank,
          shape.rank());
  const int64_t size = shape.num_elements();
  Require(size >= 0, "a tensor cannot have the shape {}: every dimension must be 0 or more", shape);
  return size;
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return std::string(tensor.data<String>()[index].view());
  if (!IsPlain(tensor.dtype())) {
    const ObjectPtr& object = tensor.data<ObjectPtr>()[index];
    return fmt::format("<{}>", object ? object->Describe() : "empty");
  }
  if (!(kFloating | kInteger | kComplex | DTypeSet{DType::kBool}).contains(tensor.dtype())) {
    return "?";
  }
  return Dispatch<Union<Numbers, Types<bool, Half, BFloat16>>>(tensor.dtype(), [&]<class T> {
    const T value = tensor.data<T>()[index];
    if constexpr (kIsComplex<T>) {
      return fmt::format("({},{})", value.real(), value.imag());
    } else if constexpr (std::is_arithmetic_v<T>) {
      return fmt::format("{}", value);
    } else {
      return fmt::format("{}", static_cast<float>(value));
    }
  });
}

int64_t IntegerAt(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kInt32) return tensor.data<int32_t>()[index];
  Require(kInteger.contains(tensor.dtype()), "expected integers, but got {}", tensor);
  return Dispatch<Integers>(tensor.dtype(),
                            [&]<class T> { return static_cast<int64_t>(tensor.data<T>()[index]); });
}

}  // namespace

Tensor::Tensor(DType dtype, const Shape& shape)
    : dtype_(dtype),
      size_(CheckedSize(shape)),
      buffer_(Buffer::Allocate(dtype, size_)),
      shape_(shape) {
  data_ = buffer_.data();  // NOLINT(cppcoreguidelines-prefer-member-initializer)
}

Tensor::Tensor(DType dtype, const Shape& shape, Buffer buffer, void* data)
    : dtype_(dtype),
      size_(CheckedSize(shape)),
      data_(data),
      buffer_(std::move(buffer)),
      shape_(shape) {}

Tensor Tensor::Zeros(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  if (IsPlain(dtype)) FillWithZeros(tensor);
  return tensor;
}

Tensor Tensor::OfIntegers(DType dtype, const Shape& shape, std::span<const int64_t> values) {
  Tensor tensor(dtype, shape);
  Require(std::cmp_equal(values.size(), tensor.size()), "{} values do not fill the shape {}",
          values.size(), shape);
  Dispatch<Indices>(dtype, [&]<class T> {
    T* out = tensor.data<T>();
    for (const int64_t value : values) {
      Require(std::in_range<T>(value), "{} does not fit in {}. Ask for int64.", value, dtype);
      *out++ = static_cast<T>(value);
    }
  });
  return tensor;
}

Tensor Tensor::OfObject(DType dtype, ObjectPtr object) {
  Tensor tensor(dtype, {});
  tensor.scalar<ObjectPtr>() = std::move(object);
  return tensor;
}

Tensor Tensor::Adopt(DType dtype, const Shape& shape, void* data, std::function<void()> release) {
  return {dtype, shape, Buffer::Adopt(data, std::move(release)), data};
}

Tensor Tensor::Borrow(DType dtype, const Shape& shape, void* data) {
  return {dtype, shape, Buffer(), data};
}

Dims Tensor::ToIntegers() const {
  Dims values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = IntegerAt(*this, i);
  return values;
}

int64_t Tensor::ToInteger() const {
  RequireOneElement();
  return IntegerAt(*this, 0);
}

Tensor Tensor::ViewAs(DType dtype, const Shape& shape) const {
  Tensor view(dtype, shape, buffer_, data_);
  view.may_be_shelved_ = may_be_shelved_;
  return view;
}

void Tensor::AllowShelving() {
  constexpr size_t kFewestShelvedBytes = 32 << 10;
  if (dtype_ != DType::kFloat || byte_size() < kFewestShelvedBytes || !is_unique()) return;
  buffer_.AllowShelving();
  may_be_shelved_ = true;
}

Tensor Tensor::Deferred(DType dtype, const Shape& shape, Buffer::Source source) {
  Buffer buffer = Buffer::Defer(dtype, shape.num_elements(), std::move(source));
  void* data = buffer.data();
  Tensor tensor(dtype, shape, std::move(buffer), data);
  tensor.may_be_shelved_ = true;
  return tensor;
}

void Tensor::Shelve(FunctionRef<Buffer::Restore()> copy) const {
  if (may_be_shelved_) return buffer_.Shelve(byte_size(), copy);
  copy();
}

Tensor Tensor::Reshaped(const Shape& shape) const {
  Tensor view = ViewAs(dtype_, shape);
  Require(view.size_ == size_, "cannot view {} as {}: the sizes differ", shape_, shape);
  return view;
}

Tensor Tensor::Bitcast(DType dtype, const Shape& shape) const {
  Tensor view = ViewAs(dtype, shape);
  Require(dtype == dtype_ || (IsPlain(dtype) && IsPlain(dtype_) && SizeOf(dtype) != 0),
          "cannot view {} as {}", dtype_, dtype);
  Require(ByteCount(view.size_, SizeOf(dtype)) == byte_size(),
          "cannot view {} as {}: the sizes in bytes differ", *this, view);
  return view;
}

Tensor Tensor::Part(int64_t offset, const Shape& shape) const {
  Tensor part = ViewAs(dtype_, shape);
  Require(offset >= 0 && part.size_ <= size_ - offset, "{} has no {} at element {}", *this, shape,
          offset);
  if (offset != 0) part.data_ = static_cast<std::byte*>(data_) + offset * SizeOf(dtype_);
  return part;
}

Tensor Tensor::Rows(int64_t begin, int64_t end) const {
  Require(rank() > 0 && 0 <= begin && begin <= end && end <= dim(0), "{} has no rows {} to {}",
          *this, begin, end);
  Shape shape = shape_;
  shape[0] = end - begin;
  return Part(begin * shape_.num_elements(1, rank()), shape);
}

Tensor Tensor::Row(int64_t index) const {
  Tensor row = Rows(index, index + 1);
  row.shape_.erase(0);
  return row;
}

Tensor Tensor::Clone() const {
  Tensor copy(dtype_, shape_);
  CopyElements(*this, 0, copy, 0, size_);
  return copy;
}

void Tensor::ThrowWrongObject(std::string_view wanted) const {
  throw InvalidArgument("expected a {}, but got {}", wanted,
                        IsObject() ? ElementText(*this, 0) : ToString(*this));
}

void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset,
                  int64_t count) {
  assert(from.dtype() == to.dtype());
  assert(from_offset + count <= from.size() && to_offset + count <= to.size());
  if (count == 0) return;
  if (IsPlain(from.dtype())) {
    const size_t size = SizeOf(from.dtype());
    std::memcpy(to.bytes() + to_offset * size, from.bytes() + from_offset * size, count * size);
  } else if (from.dtype() == DType::kString) {
    std::copy_n(from.data<String>() + from_offset, count, to.data<String>() + to_offset);
  } else {
    std::copy_n(from.data<ObjectPtr>() + from_offset, count, to.data<ObjectPtr>() + to_offset);
  }
}

void FillWithZeros(Tensor& tensor) {
  if (IsPlain(tensor.dtype())) {
    std::fill_n(tensor.bytes(), tensor.byte_size(), std::byte{0});
  } else if (tensor.dtype() == DType::kString) {
    for (String& text : tensor.values<String>()) text.Clear();
  } else {
    for (ObjectPtr& object : tensor.values<ObjectPtr>()) object.reset();
  }
}

bool Identical(const Tensor& a, const Tensor& b) {
  if (!a || !b) return !a && !b;
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.size() == 0 || a.address() == b.address()) return true;
  if (IsPlain(a.dtype())) return std::memcmp(a.bytes(), b.bytes(), a.byte_size()) == 0;
  if (a.dtype() == DType::kString) {
    return std::ranges::equal(a.values<String>(), b.values<String>());
  }
  return std::ranges::equal(a.values<ObjectPtr>(), b.values<ObjectPtr>());
}

std::string Summarize(const Tensor& tensor, int64_t most_elements) {
  if (tensor.rank() == 0) return ElementText(tensor, 0);
  const int64_t shown = most_elements < 0 ? tensor.size() : std::min(most_elements, tensor.size());
  std::string text = "[";
  for (int64_t i = 0; i < shown; ++i) text += (i > 0 ? " " : "") + ElementText(tensor, i);
  return text + (shown < tensor.size() ? " ...]" : "]");
}

std::string ToString(const Tensor& tensor) {
  return fmt::format("{}{}", tensor.dtype(), tensor.shape());
}

}  // namespace ab
