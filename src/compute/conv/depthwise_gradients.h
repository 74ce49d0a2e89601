// The gradients of a depthwise convolution in float32, with one output for each input channel.
#pragma once

#include "compute/conv/convolution.h"

namespace ab::compute {

// Whether the two below serve this shape.
bool SuitsDepthwiseGradients(const ConvShape& shape);

void DepthwiseInputGradient(const ConvShape& shape, const float* gradient, const float* filter,
                            float* input);
// Its sums do not depend on the number of threads.
void DepthwiseFilterGradient(const ConvShape& shape, const float* input, const float* gradient,
                             float* filter);

}  // namespace ab::compute
