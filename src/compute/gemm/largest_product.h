// Products of which only each row's largest element matters, as when a decoder picks a token. A
// row times large weights waits for memory, so a copy in bytes, a quarter of the size, first rules
// out the columns that cannot win. Its error has a bound, and so the winner is that of float32.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "compute/simd/matrix.h"

namespace ab::compute {

bool ScreeningPays(int64_t rows, int64_t depth, int64_t columns);

class ScreenedWeights {
 public:
  // On all threads. They must not be empty.
  explicit ScreenedWeights(const Matrix<float>& weights);

  // out = row * weights + bias wherever that may be the largest, and something less than the
  // largest elsewhere. `weights` are those that it was made from, and `bias` may be null.
  void Multiply(const float* row, const Matrix<float>& weights, const float* bias,
                float* out) const;

 private:
  std::shared_ptr<void> bytes_;  // Column after column.
  std::vector<float> steps_;     // What one of a column's units stands for.
  float largest_step_ = 0;
};

}  // namespace ab::compute
