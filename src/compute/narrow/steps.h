// From one panel of floats to whole steps. The loops are plain, and compiled for each vector width.
#pragma once

#include <array>
#include <cstdint>

#include "compute/simd/matrix.h"

namespace ab::compute {

inline constexpr int kWidestPanel = 64;
inline constexpr float kWholeWithin = 1e-3F;

template <class T>
using PerColumn = std::array<T, kWidestPanel>;

// To the nearest integer, for small numbers. Without SSE4, std::rint is a call.
inline float Whole(float x) {
  constexpr float kShift = 0x1.8p23F;
  return x + kShift - kShift;
}

// The row's elements side by side, in `room` if they are not so already.
inline const float* RowOf(const Matrix<float>& matrix, int64_t row, float* room) {
  if (matrix.has_contiguous_rows()) return &matrix(row, 0);
  for (int64_t c = 0; c < matrix.columns; ++c) room[c] = matrix(row, c);
  return room;
}

struct PanelExtremes {
  PerColumn<float> low{};       // At most zero.
  PerColumn<float> high{};      // At least zero.
  PerColumn<float> smallest{};  // Of the sizes above zero.
  PerColumn<float> poison{};    // Zero times each weight.
};
PanelExtremes FindExtremes(const Matrix<float>& panel);

struct PanelSteps {
  PerColumn<int32_t> totals{};
  PerColumn<int32_t> sizes{};  // The sums without signs.
  PerColumn<float> worst{};    // The furthest from a whole step.
};
// Steps count from their column's middle. Writes rows of `width` words, each of which has the steps
// less `offset` of four weights.
PanelSteps RoundToSteps(const Matrix<float>& panel, const float* scales, const int32_t* middles,
                        int32_t offset, int64_t width, uint32_t* words);

}  // namespace ab::compute
