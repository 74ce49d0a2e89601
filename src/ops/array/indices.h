// Reading and checking tensors of indices.
#pragma once

#include <cstdint>
#include <span>

#include "base/memory.h"
#include "format/proto/attrs.h"
#include "tensor/tensor.h"

namespace ab {

// The elements of a tensor of any integer type, as int64, for one scope.
class IndexList {
 public:
  explicit IndexList(const Tensor& indices);
  // Throws INVALID_ARGUMENT unless all are in [0, limit).
  IndexList(const Tensor& indices, int64_t limit);

  std::span<const int64_t> span() const { return values_.span(); }
  int64_t size() const { return static_cast<int64_t>(values_.size()); }
  int64_t operator[](int64_t index) const { return values_[index]; }

 private:
  Scratch<int64_t> values_;
};

// What to do about an index that is out of range.
enum class BadIndices : uint8_t { kRefuse, kIgnore };

// From the attribute bad_indices_policy, which the op may lack.
BadIndices BadIndicesPolicy(const Attrs& attrs);

// The slices of a tensor that are picked by coordinates in its first dimensions.
class SliceList {
 public:
  static constexpr int64_t kIgnored = -1;

  // `indices` is a run of `count` tuples of `depth` coordinates. `depth` is at most the rank.
  SliceList(const Shape& shape, const Tensor& indices, int64_t count, int depth, BadIndices policy);

  // For each tuple, the number of its slice or kIgnored.
  std::span<const int64_t> span() const { return slices_.span(); }
  int64_t slice_size() const { return slice_size_; }

 private:
  Scratch<int64_t> slices_;
  int64_t slice_size_;
};

}  // namespace ab
