// The first layer of a small network for photos: three channels to a vector or two. A GEMM would
// spend most of its time on finding the taps.
#pragma once

#include "compute/conv/convolution.h"

namespace ab::compute {

bool SuitsColourKernel(const ConvShape& shape);

// ConvolveLines, for lines of any images. `panel` is the filter as PackedMatrices has it.
void ConvolveColourLines(const ConvShape& shape, const LineRing& input, const float* panel,
                         Range lines, const Destination& out);

}  // namespace ab::compute
