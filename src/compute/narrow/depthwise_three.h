// What mobile networks are made of: a depthwise convolution of 3×3 taps from bytes to bytes. With
// AVX-512 VNNI, it never leaves the registers.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/finish.h"

namespace ab::compute {

bool ServesThreeByThree(const ConvShape& shape, const NarrowOutput& out);

// As ConvolveDepthwiseQuads, with the same weights and results. The lines are one image's.
void ConvolveThreeByThree(const ConvShape& shape, Bytes input, const uint32_t* quads,
                          const NarrowWeights& weights, Range lines, Range channels,
                          const NarrowOutput& out);

}  // namespace ab::compute
