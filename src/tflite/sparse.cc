// A sparse tensor is a tree with a level for each axis, and then one for each axis of its blocks,
// in the file's `order`. Its leaves are the values. A node of a dense level has all its children.
// Node n of a sparse one has those at indices[segments[n]] to indices[segments[n + 1] - 1].
#include "tflite/sparse.h"

#include <algorithm>
#include <numeric>

namespace ab::tflite {
namespace {

// An axis of the tree.
struct Extent {
  int64_t size;
  int64_t stride;
};

std::vector<int64_t> IndicesOf(fb::Indices type, const void* table) {
  Require(table != nullptr, "a sparse level lacks its indices");
  switch (type) {
    case fb::Indices::Int32s:
      return ListOf<int64_t>(static_cast<const fb::Int32s*>(table)->values());
    case fb::Indices::Uint16s:
      return ListOf<int64_t>(static_cast<const fb::Uint16s*>(table)->values());
    case fb::Indices::Uint8s:
      return ListOf<int64_t>(static_cast<const fb::Uint8s*>(table)->values());
    default:
      throw InvalidArgument("a sparse level has indices of no known type");
  }
}

// One for each level.
std::vector<Extent> ExtentsOf(const fb::Sparsity& sparsity, const Shape& shape) {
  const std::vector<int> order = ListOf<int>(sparsity.order());
  const std::vector<int> blocked = ListOf<int>(sparsity.blocked_axes());
  std::vector<int> sorted = order, all(shape.rank() + blocked.size());
  std::ranges::sort(sorted);
  std::iota(all.begin(), all.end(), 0);
  Require(sorted == all, "a sparse tensor's levels are not its axes");
  std::vector<Extent> by_axis;
  by_axis.reserve(all.size());
  for (int axis = 0; axis < shape.rank(); ++axis)
    by_axis.push_back({shape[axis], shape.num_elements(axis + 1, shape.rank())});
  for (const int axis : blocked) {
    const auto level = std::ranges::find(order, std::ssize(by_axis)) - order.begin();
    const int64_t size = At(sparsity.levels(), level, "sparse level")->size();
    const Extent whole = by_axis[CheckedAxis(axis, shape.rank())];
    Require(size > 0 && whole.size % size == 0, "{} has no blocks of {}", shape, size);
    by_axis[CheckedAxis(axis, shape.rank())] = {whole.size / size, whole.stride * size};
    by_axis.push_back({size, whole.stride});
  }
  std::vector<Extent> extents;
  extents.reserve(order.size());
  for (const int axis : order) extents.push_back(by_axis[axis]);
  return extents;
}

// From the offsets of a level's nodes in the dense tensor, to those of their children.
std::vector<int64_t> Children(const std::vector<int64_t>& parents, const fb::Level& level,
                              Extent extent) {
  std::vector<int64_t> children;
  if (!level.is_sparse()) {
    for (const int64_t parent : parents) {
      for (int64_t i = 0; i < extent.size; ++i) children.push_back(parent + i * extent.stride);
    }
    return children;
  }
  const std::vector<int64_t> segments = IndicesOf(level.segments_type(), level.segments());
  const std::vector<int64_t> indices = IndicesOf(level.indices_type(), level.indices());
  Require(segments.size() > parents.size() && segments.front() == 0 &&
              std::ranges::is_sorted(segments) && segments.back() <= std::ssize(indices),
          "a sparse level's segments do not fit its indices");
  for (size_t n = 0; n < parents.size(); ++n) {
    Require(segments[n + 1] - segments[n] <= extent.size, "a sparse level repeats an index");
    for (int64_t i = segments[n]; i < segments[n + 1]; ++i) {
      Require(indices[i] >= 0 && indices[i] < extent.size, "the sparse index {} is not below {}",
              indices[i], extent.size);
      children.push_back(parents[n] + indices[i] * extent.stride);
    }
  }
  return children;
}

}  // namespace

Tensor Densified(const Tensor& values, const fb::Sparsity& sparsity, const Shape& shape) {
  // Pruned networks keep one weight in a hundred or more.
  constexpr int64_t kMostForEachKept = 1000;
  constexpr int64_t kMostWithoutAny = 1 << 20;
  if (shape.num_elements() > kMostWithoutAny + kMostForEachKept * values.size())
    throw Unimplemented("a sparse {} keeps only {} elements. One in {} is the least supported.",
                        shape, values.size(), kMostForEachKept);
  Tensor dense = Tensor::Zeros(values.dtype(), shape);
  if (dense.size() == 0) return dense;
  std::vector<int64_t> offsets = {0};
  for (int level = 0; const Extent& extent : ExtentsOf(sparsity, shape))
    offsets = Children(offsets, *At(sparsity.levels(), level++, "sparse level"), extent);
  Require(std::ssize(offsets) <= values.size(), "a sparse tensor has {} values for {} places",
          values.size(), offsets.size());
  const size_t size = SizeOf(values.dtype());
  for (size_t i = 0; i < offsets.size(); ++i)
    std::memcpy(dense.bytes() + offsets[i] * size, values.bytes() + i * size, size);
  return dense;
}

}  // namespace ab::tflite
