// Layers of which each reads what the one before wrote, such as MobileNet's expansion, depthwise
// convolution and projection. If the images between them are large, a thread takes a few lines at a
// time through all of them, and those images never leave its cache.
#pragma once

#include <span>

#include "compute/chain/stages.h"

namespace ab::compute {

// Gives the same bits as each stage's Make in turn. No image is empty.
void RunChain(std::span<const ChainStage> stages, const float* input, float* output);

}  // namespace ab::compute
