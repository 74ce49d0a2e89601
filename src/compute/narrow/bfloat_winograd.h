// Winograd's method with tiles of 2, whose products are in bfloat16. Its transforms only add and
// halve, so it errs about twice as much as the plain product does. Larger tiles would err far more.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/weights.h"

namespace ab::compute {

// For a shape that NarrowPays for.
bool BFloatWinogradPays(const NarrowKernels& kernels, ConvShape shape);

// The columns are [panel of outputs, point, output].
NarrowWeights TransformToBFloats(const NarrowKernels& kernels, const ConvShape& shape,
                                 const float* filter);

void ConvolveBFloatsByWinograd(const ConvShape& shape, const float* input,
                               const NarrowWeights& transformed, const Destination& out);

}  // namespace ab::compute
