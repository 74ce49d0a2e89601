// Convolution with narrow weights, for one group in two dimensions. A product with a matrix is one
// whose rows are images of one pixel. No result depends on its batch or on the number of threads.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/finish.h"

namespace ab::compute {

// Whether either function serves the shape, which is not empty.
bool CanConvolveNarrow(const ConvShape& shape);

// Whether they serve it, and faster than float32 does even though the input must be rounded. The
// batch plays no part. `is_stored`: the model's file has the weights as bytes.
bool NarrowPays(const NarrowKernels& kernels, ConvShape shape, bool is_stored);

// The input is rounded to the weights' type. For integers, a pointwise convolution takes a range
// from each pixel, and any other from each image.
bool RoundsEachPixel(const Window& window);
void ConvolveNarrow(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                    const NarrowOutput& out);

void ConvolveBytes(const ConvShape& shape, Bytes input, const NarrowWeights& weights,
                   const NarrowOutput& out);

}  // namespace ab::compute
