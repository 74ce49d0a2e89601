// Convolutions of which each reads what the one before wrote, such as MobileNet's expansion,
// depthwise convolution and projection. If the images between them are large, a thread takes a few
// lines at a time through all of them, and those images never leave its cache.
#pragma once

#include <span>

#include "compute/conv/convolution.h"

namespace ab::compute {

struct ConvStage {
  ConvShape shape;
  Filter filter;
  Epilogue epilogue;
};

// Gives the same bits as Convolve for each stage in turn. The output is not empty.
void ConvolveChain(std::span<const ConvStage> stages, const float* input, float* output);

}  // namespace ab::compute
