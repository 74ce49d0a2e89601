// After a ReLU, half or more of a layer's inputs are zeros, whose products need not be made.
#pragma once

#include "compute/gemm/gemm_kernel.h"

namespace ab::compute {

inline constexpr int kSparseVectors = 8;  // Of columns, in a tile.

// False too if neither its rows nor its columns are contiguous.
bool IsFinite(const Matrix<float>& matrix);

// If `strip.a` has enough zeros, multiplies it with the rows of b from `first_row` on, for as many
// of the columns as it can. Returns the rest. The sums are those of the dense tiles, in the same
// order, so no result depends on which way it was made. `b` is packed and finite.
Range MultiplySparse(Strip& strip, const RightOperand& b, int64_t first_row, Range columns,
                     const Destination& out);

}  // namespace ab::compute
