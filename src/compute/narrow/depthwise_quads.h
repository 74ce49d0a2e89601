// Depthwise convolution of bytes with AVX-512 VNNI, which multiplies four lines' taps at once.
#pragma once

#include <vector>

#include "compute/conv/convolution.h"
#include "compute/narrow/finish.h"

namespace ab::compute {

// Empty if this CPU or these weights cannot be served.
std::vector<uint32_t> PackDepthwiseQuads(const ConvShape& shape, const NarrowWeights& weights);

// Some lines of the output, on this thread. The channels begin at a multiple of 64.
void ConvolveDepthwiseQuads(const ConvShape& shape, Bytes input, const uint32_t* quads,
                            const NarrowWeights& weights, Range lines, Range channels,
                            const NarrowOutput& out);

}  // namespace ab::compute
