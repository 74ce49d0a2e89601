// Pooling in float32, channels last. compute/conv/plain_loops.h serves the other types.
#pragma once

#include <cstdint>

#include "compute/conv/line_ring.h"
#include "compute/conv/window.h"

namespace ab::compute {

// Padding takes no part: an average is over the pixels that the window finds inside the image.
enum class Pooling : uint8_t { kMax, kAverage };

void Pool(Pooling pooling, const Window& window, int64_t channels, const float* input,
          float* output);

// Some lines of that, on this thread. `to` is at the first of them.
void PoolLines(Pooling pooling, const Window& window, int64_t channels, const LineRing& input,
               Range lines, float* to);

}  // namespace ab::compute
