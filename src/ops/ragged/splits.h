// A ragged tensor is a dense tensor of values under one or more levels of splits. Row i of a level
// holds the rows of the next level, or the values, from splits[i] up to splits[i + 1].
#pragma once

#include <cstdint>

#include "framework/op.h"

namespace ab {

// One level, checked: it starts at zero and never decreases.
class Splits {
 public:
  // From a vector of int32 or int64. Throws INVALID_ARGUMENT.
  explicit Splits(const Tensor& splits);
  // From the row of each item. Throws INVALID_ARGUMENT unless those are sorted and in [0, rows).
  static Splits OfRowIds(const Tensor& row_ids, int64_t rows);

  int64_t operator[](int64_t row) const { return splits_.data<int64_t>()[row]; }
  int64_t rows() const { return splits_.size() - 1; }
  int64_t total() const { return (*this)[rows()]; }
  int64_t Length(int64_t row) const { return (*this)[row + 1] - (*this)[row]; }
  int64_t Longest() const;

  // Throws INVALID_ARGUMENT unless the rows hold this many items in all.
  void RequireTotal(int64_t items) const;

 private:
  Tensor splits_;
};

// For shape rules: the rows that an input of splits describes, or kUnknown.
int64_t RowsOfSplits(const Site& site, int input);

}  // namespace ab
