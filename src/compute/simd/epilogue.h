#pragma once

#include <cstdint>

#include "compute/simd/activation.h"

namespace ab::compute {

// What a GEMM or a convolution does to its sums before it stores them:
//
//   y = activation(sum * scale[column] + bias[column] + residual)
//
// Any pointer may be null. The residual is laid out like the output and, but for what gemm.h
// allows, does not overlap it. With `slopes`, the activation is none, and what is negative is
// multiplied by slopes[column].
struct Epilogue {
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  Activation activation{};
  const float* slopes = nullptr;  // Only float32's kernels take them.
};

// Where the rows of a result go. For an image, a row is a pixel and a column is a channel.
struct Destination {
  float* data = nullptr;
  int64_t stride = 0;
  Epilogue epilogue{};

  // The part that begins at this element.
  Destination At(int64_t row, int64_t column) const {
    const auto advance = [](const float* p, int64_t n) { return p == nullptr ? p : p + n; };
    const int64_t offset = row * stride + column;
    return {data + offset,
            stride,
            {advance(epilogue.scale, column), advance(epilogue.bias, column),
             advance(epilogue.residual, offset), epilogue.activation,
             advance(epilogue.slopes, column)}};
  }
};

}  // namespace ab::compute
