#pragma once

#include "base/memory.h"
#include "compute/narrow/kernels.h"
#include "compute/simd/matrix.h"
#include "compute/simd/packed_block.h"

namespace ab::compute {

// Weights as narrow numbers, in panels that a table of kernels reads. For int8, each column has a
// scale of its own, from -127 to 127 steps. Weights that already lie on such steps keep them, as do
// those that lie on any 256 steps of one scale.
class NarrowWeights {
 public:
  enum class Fit : uint8_t { kExact, kRounded, kNone };

  // It runs on all threads. Weights that fit worse than `least_fit` are left with kNone, as are
  // those for integers that are not finite.
  //
  // A column often reaches much further to one side. With `may_shift`, one that must be rounded
  // spreads its steps over just what it has. Only ConvolveNarrow takes such weights.
  NarrowWeights(const NarrowKernels& kernels, const Matrix<float>& weights,
                Fit least_fit = Fit::kRounded, bool may_shift = false);
  NarrowWeights(const NarrowKernels& kernels, PackedBlock block);
  PackedBlock block() const;

  const NarrowKernels& kernels() const { return kernels_; }
  Fit fit() const { return fit_; }

  int64_t rows() const { return rows_; }
  int64_t words() const { return words_; }  // Of a column.
  // What a weight has more steps than its byte says.
  int32_t offset() const { return offset_; }
  // Whether some column's steps count from a middle that is not zero.
  bool is_shifted() const { return is_shifted_; }
  // No column's positive steps add up to more, nor its negative ones to less.
  int64_t greatest_sum() const { return greatest_sum_; }
  int32_t steps(int64_t row, int64_t column) const;
  // For int8: what the steps of a row stand for, from a column on.
  void ReadRow(int64_t row, int64_t column, std::span<float> values) const;

  // From a column that begins a panel.
  uint32_t* panel(int64_t column) const {
    return static_cast<uint32_t*>(memory_.get()) + column * words_;
  }
  // A vector of the widest kind can be read at any column of these three.
  float* scales(int64_t column) const { return reinterpret_cast<float*>(panel(columns_)) + column; }
  int32_t* sums(int64_t column) const {
    return reinterpret_cast<int32_t*>(scales(columns_ + kSlack)) + column;
  }
  int32_t* middles(int64_t column) const { return sums(columns_ + kSlack) + column; }

 private:
  static constexpr int64_t kSlack = 16;

  struct Packed {
    bool is_exact = true;
    int64_t greatest_sum = 0;
  };

  size_t bytes() const { return (columns_ * words_ + 3 * (columns_ + kSlack)) * sizeof(uint32_t); }
  // False if a weight is not finite.
  bool ChooseScales(const Matrix<float>& weights, bool may_shift);
  Packed PackBytes(const Matrix<float>& panel, int64_t column);
  Packed PackShorts(const Matrix<float>& panel, int64_t column);
  Packed PackBFloats(const Matrix<float>& panel, int64_t column);

  const NarrowKernels& kernels_;
  int64_t rows_;
  int64_t words_ = CeilDiv(rows_ * kernels_.element_bytes(), sizeof(uint32_t));
  int64_t columns_;  // In whole vectors.
  std::shared_ptr<void> memory_;
  Fit fit_ = Fit::kNone;
  bool is_shifted_ = false;
  int32_t offset_ = 0;
  int64_t greatest_sum_ = 0;
};

}  // namespace ab::compute
