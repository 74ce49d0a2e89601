// Convolution with narrow weights, from float32 to float32. A product with a matrix is one whose
// rows are images of one pixel.
//
// The input is rounded to the weights' type as it comes. For int8, a pointwise convolution takes a
// range from each pixel, and any other from each image, so no result depends on its batch. An
// input that is known to lie on a grid keeps that.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/weights.h"

namespace ab::compute {

// Whether these kernels serve the shape, and faster than float32 does. The batch plays no part.
bool NarrowPays(const NarrowKernels& kernels, ConvShape shape, bool has_grid);

// For one group in two dimensions. The result does not depend on the number of threads.
void ConvolveNarrow(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                    float* output, const Epilogue& epilogue = {},
                    std::optional<ByteGrid> grid = {});

}  // namespace ab::compute
