// The steps of batch and layer normalisation of floats, on this thread. `out` may be `in`.
#pragma once

#include <cstdint>

namespace ab::compute {

struct Moments {
  float mean;
  float variance;  // Divided by the count, not one less.
};

// Of `runs` runs of `length` elements, which start `stride` apart. It reads them twice, because the
// mean of squares less the squared mean is all rounding error when the mean is large.
Moments MomentsOf(const float* in, int64_t runs, int64_t length, int64_t stride);

// out[i] = (in[i] - mean) * factor + offset.
void Normalize(const float* in, float* out, int64_t count, float mean, float factor, float offset);

// The same for a matrix, with a mean, a factor and an offset for each column.
struct ColumnNorms {
  const float* means;
  const float* factors;
  const float* offsets;
};
void NormalizeColumns(const float* in, float* out, int64_t rows, int64_t columns,
                      const ColumnNorms& norms);

// (x - mean) / sqrt(variance + epsilon) * scale + offset, with the moments of x's row and the scale
// and offset of its column.
struct LayerWeights {
  const float* scales;
  const float* offsets;
  float epsilon;
};
void LayerNorm(const float* in, float* out, int64_t rows, int64_t columns,
               const LayerWeights& weights);

}  // namespace ab::compute
