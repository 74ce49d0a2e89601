#pragma once

#include <cstdint>
#include <span>

#include "compute/simd/epilogue.h"

namespace ab::compute {

struct JoinedPart {
  const float* data;
  int64_t channels;
};

// Puts the channels of one line of each image side by side, and applies the scale, the bias and the
// activation of `out`. The line of parts[place] lies at `placed`.
void JoinLine(std::span<const JoinedPart> parts, int64_t line, int64_t width, int64_t place,
              const float* placed, const Destination& out);

}  // namespace ab::compute
