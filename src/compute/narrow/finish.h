// From the sums of a narrow product to its outputs.
#pragma once

#include <limits>
#include "compute/narrow/bytes.h"
#include "compute/narrow/weights.h"
#include "compute/simd/epilogue.h"
#include "compute/simd/range.h"

namespace ab::compute {

// With `bytes`, the results go there and not to the floats' `data`. The activation is then a
// rounding that FitsBytes, and they are the same on every instruction set.
struct NarrowOutput {
  Destination floats;
  uint8_t* bytes = nullptr;
  // If not 0, the bias is a matrix like the output, whose rows each serve so many of the output's.
  int64_t rows_per_bias = 0;

  // The first row after this one that has another bias.
  int64_t EndOfBias(int64_t row) const {
    return rows_per_bias == 0 ? std::numeric_limits<int64_t>::max()
                              : RoundUp(row + 1, rows_per_bias);
  }
  NarrowOutput WithBiasOf(int64_t row) const {
    NarrowOutput own{floats, bytes};
    if (rows_per_bias != 0) own.floats.epilogue.bias += row / rows_per_bias * floats.stride;
    return own;
  }
};

// The grids of an input. Each serves as many consecutive rows of the result.
struct RowGrids {
  const ByteGrid* grids;
  int64_t rows_each;
};

struct StripSums {
  const int32_t* data;  // At the first of the rows and of the columns. Bits of floats for bfloat16.
  int64_t stride;       // A vector of the widest kind can be read at any column.
  Range rows;
  Range columns;
  bool is_centred = false;          // The inputs' zeros were taken off before the product.
  int32_t lowered_by = 0;           // Or else so much was.
  const int32_t* totals = nullptr;  // For shifted weights: of each row's steps, from the first on.

  // What each input still had above its value.
  int32_t ZeroLeft(ByteGrid grid) const { return is_centred ? 0 : grid.zero - lowered_by; }
};

// The lines that the bytes from this column on will go to can arrive while they are summed.
inline void PrefetchOutput(Range rows, int64_t column, const NarrowOutput& out) {
  if (out.bytes == nullptr || column % kAlignment != 0) return;
  for (int64_t row = rows.begin; row < rows.end; ++row)
    __builtin_prefetch(out.bytes + row * out.floats.stride + column, 1);
}

// For at most kWidestPanel columns. The input's grid counts only for an output of bytes.
ColumnFactors FactorsOf(Range columns, ByteGrid grid, const NarrowWeights& weights,
                        const NarrowOutput& out);

// Of activations, this applies only bounds, and the rounding to bytes.
void FinishStrip(const StripSums& sums, RowGrids grids, const NarrowWeights& weights,
                 const NarrowOutput& out);
// The others, once whole rows are done.
void FinishActivation(Range rows, Range columns, const NarrowOutput& out);

}  // namespace ab::compute
