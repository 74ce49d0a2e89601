#pragma once

#include "compute/conv/convolution.h"

namespace ab::compute {

// Convolve, where each group has one input channel.
void ConvolveDepthwise(const ConvShape& shape, const float* input, const float* filter,
                       const Destination& out);

// ConvolveLines, where each group also has one output channel.
void ConvolveDepthwiseLines(const Window& window, const LineRing& input, const float* filter,
                            Range lines, const Destination& out);

}  // namespace ab::compute
