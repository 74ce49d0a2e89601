#pragma once

#include "compute/narrow/kernels.h"
#include "compute/simd/matrix.h"
#include "compute/simd/packed_block.h"

namespace ab::compute {

// Weights as narrow numbers, in panels that a table of kernels reads. For int8, each column has a
// scale of its own, from -127 to 127 steps. Weights that already lie on such steps keep them.
class NarrowWeights {
 public:
  // The rows are those of each tap in turn. It runs on all threads.
  NarrowWeights(const NarrowKernels& kernels, const Matrix<float>& weights, int64_t taps);
  NarrowWeights(const NarrowKernels& kernels, PackedBlock block);
  PackedBlock block() const;

  const NarrowKernels& kernels() const { return kernels_; }
  bool is_finite() const { return is_finite_; }
  // Whether nothing was rounded.
  bool is_exact() const { return is_exact_; }

  int64_t tap_words() const { return tap_words_; }
  int64_t column_bytes() const { return column_bytes_; }
  // Each from a column that begins a panel.
  std::byte* panel(int64_t column) const {
    return static_cast<std::byte*>(memory_.get()) + column * column_bytes_;
  }
  float* scales(int64_t column) const { return reinterpret_cast<float*>(panel(columns_)) + column; }
  int32_t* sums(int64_t column) const {
    return reinterpret_cast<int32_t*>(scales(columns_)) + column;
  }

 private:
  size_t bytes() const { return columns_ * (column_bytes_ + sizeof(float) + sizeof(int32_t)); }
  void ChooseScales(const Matrix<float>& weights);
  // Returns whether it is exact.
  template <class T>
  bool PackPanel(const Matrix<float>& weights, int64_t taps, int64_t column);

  const NarrowKernels& kernels_;
  int64_t tap_words_;
  int64_t column_bytes_;
  int64_t columns_;  // In whole vectors.
  std::shared_ptr<void> memory_;
  bool is_finite_ = true;
  bool is_exact_ = true;
};

}  // namespace ab::compute
