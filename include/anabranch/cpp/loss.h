#pragma once

#include <cstdint>

#include "anabranch/cpp/trace.h"

namespace anabranch {

enum class Loss : uint8_t {
  kMeanSquaredError = AB_MEAN_SQUARED_ERROR,
  kCrossEntropy = AB_CROSS_ENTROPY,
  kBinaryCrossEntropy = AB_BINARY_CROSS_ENTROPY,
};

}  // namespace anabranch
