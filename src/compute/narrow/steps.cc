#include "compute/narrow/steps.h"

#include <algorithm>
#include <cmath>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/steps.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

PanelExtremes ExtremesOf(const Matrix<float>& panel) {
  constexpr float kTiny = 0x1p-100F;
  const int64_t count = panel.columns;
  PerColumn<float> room{}, lows{}, highs{}, sizes{}, poisons{};
  sizes.fill(INFINITY);
  for (int64_t row = 0; row < panel.rows; ++row) {
    const float* x = RowOf(panel, row, room.data());
    for (int64_t c = 0; c < count; ++c) {
      const float size = std::abs(x[c]) > kTiny ? std::abs(x[c]) : INFINITY;
      lows[c] = x[c] < lows[c] ? x[c] : lows[c];
      highs[c] = x[c] > highs[c] ? x[c] : highs[c];
      sizes[c] = size < sizes[c] ? size : sizes[c];
      poisons[c] += x[c] * 0;
    }
  }
  return {lows, highs, sizes, poisons};
}

// Inputs are often all positive, and what harms most is then the sum of a column's errors. So each
// rounding leans a little against that sum, which changes only weights that are near a half step.
PanelSteps StepsOf(const Matrix<float>& panel, const float* scales, const int32_t* middles,
                   int32_t offset, int64_t width, uint32_t* out) {
  constexpr float kLeaning = 0.05F;
  const int64_t count = panel.columns;
  const auto least = static_cast<float>(offset - 128);
  const auto greatest = static_cast<float>(offset + 127);
  PerColumn<float> room{}, inverses{}, shifts{}, errors{}, worst{};
  PerColumn<int32_t> totals{}, sizes{};
  PerColumn<uint32_t> words{};
  for (int64_t c = 0; c < count; ++c) {
    inverses[c] = 1 / scales[c];
    shifts[c] = static_cast<float>(middles[c]);
  }
  for (int64_t row = 0; row < panel.rows; ++row) {
    const float* x = RowOf(panel, row, room.data());
    const int shift = static_cast<int>(row % 4) * 8;
    for (int64_t c = 0; c < count; ++c) {
      const float real = x[c] * inverses[c] - shifts[c];
      float whole = Whole(real + kLeaning * errors[c]);
      whole = whole < least ? least : whole;
      whole = whole > greatest ? greatest : whole;
      errors[c] += real - whole;
      worst[c] = std::abs(real - whole) > worst[c] ? std::abs(real - whole) : worst[c];
      const auto steps = static_cast<int32_t>(whole);
      totals[c] += steps;
      sizes[c] += std::abs(steps);
      words[c] |= static_cast<uint32_t>((steps - offset) & 0xff) << shift;
    }
    if (row % 4 < 3 && row + 1 < panel.rows) continue;
    std::copy_n(words.begin(), width, out + row / 4 * width);
    words.fill(0);
  }
  return {totals, sizes, worst};
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

PanelExtremes FindExtremes(const Matrix<float>& panel) { return AB_DISPATCH(ExtremesOf)(panel); }

PanelSteps RoundToSteps(const Matrix<float>& panel, const float* scales, const int32_t* middles,
                        int32_t offset, int64_t width, uint32_t* words) {
  return AB_DISPATCH(StepsOf)(panel, scales, middles, offset, width, words);
}

}  // namespace ab::compute
#endif
