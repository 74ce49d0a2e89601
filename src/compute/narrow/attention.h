// Attention whose scores are a narrow product. Its weights are bfloat16 or floats: in a long
// sequence, the many that a byte would round to zero can be most of the sum.
#pragma once

#include "compute/gemm/attention.h"
#include "compute/narrow/kernels.h"

namespace ab::compute {

bool NarrowAttentionPays(const NarrowKernels& kernels, int64_t queries, int64_t keys,
                         int64_t depth);

// For a head without a gate.
void AttendNarrow(const NarrowKernels& kernels, const AttentionHead& head, float* out,
                  int64_t stride);

}  // namespace ab::compute
