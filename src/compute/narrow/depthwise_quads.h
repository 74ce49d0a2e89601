// Depthwise convolution of bytes with AVX-512 VNNI, which multiplies four lines' taps at once.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/finish.h"

namespace ab::compute {

inline constexpr int64_t kQuadSlab = 64;  // Channels that are done together.

// Some lines of the output, on this thread. The channels begin at a multiple of kQuadSlab.
void ConvolveDepthwiseQuads(const ConvShape& shape, Bytes input, const uint32_t* quads,
                            const NarrowWeights& weights, Range lines, Range channels,
                            const NarrowOutput& out);

}  // namespace ab::compute
