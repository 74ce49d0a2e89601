// WAV files of 16-bit samples.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tensor/tensor.h"

namespace ab {

struct Audio {
  Tensor samples;       // float[frames, channels], in [-1, 1].
  int32_t sample_rate;  // Frames a second.
};

// Each throws INVALID_ARGUMENT.
Audio DecodeWav(std::string_view file);
std::string EncodeWav(const Audio& audio);  // Clips samples that are out of range.

}  // namespace ab
