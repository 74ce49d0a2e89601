// Boxes within a tensor. A partitioned variable is saved as one for each partition.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tensor/tensor.h"

namespace ab {

struct TensorSlice {
  // As a length: the whole dimension. Files tell this from a length that happens to cover it.
  static constexpr int64_t kAll = -1;

  Shape whole;  // Of the tensor that this is a part of.
  Dims start{};
  Dims length{};

  static TensorSlice Whole(const Shape& shape);

  // Reads TensorFlow's notation: the whole shape, then "start,length" or "-" for each dimension, as
  // in "10 4 0,5:-". Empty text gives nothing. Throws INVALID_ARGUMENT.
  static std::optional<TensorSlice> Parse(std::string_view text);

  // Throws INVALID_ARGUMENT unless the slice lies within a complete shape.
  void Check() const;

  Shape shape() const;
  bool is_whole() const { return shape() == whole; }
};

// In the notation that Parse reads.
std::string ToString(const TensorSlice& slice);

// The elements that two slices of one tensor have in common, which may be none.
TensorSlice Intersect(const TensorSlice& a, const TensorSlice& b);

// Copies the elements in common, between tensors that hold these slices.
void CopyIntersection(const Tensor& from, const TensorSlice& from_slice, Tensor& to,
                      const TensorSlice& to_slice);

// The key under which a checkpoint's table holds this slice of the named tensor.
std::string SliceKey(std::string_view name, const TensorSlice& slice);

}  // namespace ab

template <>
struct fmt::formatter<ab::TensorSlice> : ab::FormatWithToString {};
