// A sparse tensor is three dense ones: the coordinates of its entries [count, rank], their values
// [count], and the shape that it stands for [rank].
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/op.h"
#include "ops/array/indices.h"

namespace ab {

// Either may be kUnknown.
struct SparseSizes {
  int64_t count;
  int64_t rank;
};

// For shape rules: checks that these three inputs fit together.
SparseSizes CheckSparse(const Site& site, int indices, int values, int shape);

// Describes the three outputs from 0 on.
void SetSparseShapes(Inference& c, SparseSizes sizes);

// Throws INVALID_ARGUMENT if a size is negative.
Shape DenseShape(const Tensor& sizes);

// The coordinates of a sparse tensor's entries, for one scope. A vector has one for each entry.
class Coordinates {
 public:
  using Index = std::span<const int64_t>;

  explicit Coordinates(const Tensor& indices)
      : list_(indices),
        count_(indices.rank() > 0 ? indices.dim(0) : 1),
        rank_(indices.rank() > 1 ? indices.dim(1) : 1) {}

  int64_t count() const { return count_; }
  int64_t rank() const { return rank_; }
  Index operator[](int64_t entry) const { return list_.span().subspan(entry * rank_, rank_); }

  // Throws INVALID_ARGUMENT unless every entry lies in `shape`, which must be of this rank.
  void RequireInside(const Shape& shape) const;

  // The sum of an entry's coordinates times `strides`. It wraps if the entry is out of bounds.
  int64_t Offset(int64_t entry, const Dims& strides) const;

  // Whether entry a comes before entry b in row-major order.
  bool Precedes(int64_t a, int64_t b) const;

 private:
  IndexList list_;
  int64_t count_;
  int64_t rank_;
};

// The entries of each row of a sparse tensor, in the order in which they were given.
class EntriesByRow {
 public:
  // Throws INVALID_ARGUMENT unless each entry's first coordinate is in [0, rows).
  EntriesByRow(const Tensor& indices, int64_t rows);

  std::span<const int64_t> operator[](int64_t row) const {
    const int64_t* starts = starts_.data<int64_t>();
    return std::span(entries_).subspan(starts[row], starts[row + 1] - starts[row]);
  }

 private:
  Tensor starts_;
  std::vector<int64_t> entries_;
};

// Fills `tensor` with copies of `pattern`, whose size must divide its own.
void FillWithCopies(const Tensor& pattern, Tensor& tensor);

}  // namespace ab
