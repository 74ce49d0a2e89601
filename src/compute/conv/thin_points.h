// The products at all of Winograd's points, for so few channels that a GEMM would spend most of its
// time on starting and finishing tiles. The results are the same.
#pragma once

#include "compute/conv/winograd_transforms.h"

namespace ab::compute {

inline constexpr int kThinTiles = 8;

bool HasThinProducts(int64_t inputs, int64_t outputs);

// For kThinTiles tiles or more, on this thread. `filter` has a dense matrix for each point.
void MultiplyThinPoints(int points, int64_t tiles, const Points& from, const float* filter,
                        const Points& to);

}  // namespace ab::compute
