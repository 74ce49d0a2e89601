#include "compute/narrow/weights.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "base/huge_pages.h"
#include "base/memory.h"
#include "base/threads.h"
#include "compute/narrow/steps.h"

namespace ab::compute {
namespace {

constexpr float kMostSteps = 127;
constexpr double kCyclesPerWeight = 2;

bool LieOnSteps(const Matrix<float>& weights, float scale) {
  const float inverse = 1 / scale;
  for (int64_t row = 0; row < weights.rows; ++row) {
    for (int64_t c = 0; c < weights.columns; ++c) {
      const float steps = weights(row, c) * inverse;
      if (std::abs(steps - Whole(steps)) > kWholeWithin) return false;
    }
  }
  return true;
}

// PanelExtremes, for any number of columns.
struct Extremes {
  explicit Extremes(const Matrix<float>& weights)
      : low(weights.columns),
        high(weights.columns),
        smallest(weights.columns, INFINITY),
        poison(weights.columns) {
    ParallelFor(CeilDiv(weights.columns, kWidestPanel),
                static_cast<double>(weights.rows * kWidestPanel), [&](int64_t begin, int64_t end) {
                  for (int64_t c = begin * kWidestPanel; c < end * kWidestPanel; c += kWidestPanel)
                    Take(weights, c, std::min<int64_t>(kWidestPanel, weights.columns - c));
                });
  }

  void Take(const Matrix<float>& weights, int64_t first, int64_t count) {
    const PanelExtremes panel = FindExtremes(weights.Block(0, first, weights.rows, count));
    std::copy_n(panel.low.begin(), count, &low[first]);
    std::copy_n(panel.high.begin(), count, &high[first]);
    std::copy_n(panel.smallest.begin(), count, &smallest[first]);
    std::copy_n(panel.poison.begin(), count, &poison[first]);
  }

  std::vector<float> low;
  std::vector<float> high;
  std::vector<float> smallest;
  std::vector<float> poison;
};

}  // namespace

NarrowWeights::NarrowWeights(const NarrowKernels& kernels, const Matrix<float>& weights,
                             Fit least_fit, bool may_shift)
    : kernels_(kernels),
      rows_(weights.rows),
      columns_(RoundUp(weights.columns, kernels.lanes)),
      memory_(AllocateOnHugePages(bytes())) {
  std::fill_n(scales(0), columns_ + kSlack, 1.0F);
  std::fill(sums(0), middles(columns_ + kSlack), 0);
  const auto pack = kernels.type == NarrowType::kInt8    ? &NarrowWeights::PackBytes
                    : kernels.type == NarrowType::kInt16 ? &NarrowWeights::PackShorts
                                                         : &NarrowWeights::PackBFloats;
  std::atomic<bool> is_rounded = false;
  const auto is_refused = [&] { return is_rounded && least_fit == Fit::kExact; };
  if (kernels.type == NarrowType::kBFloat16 || ChooseScales(weights, may_shift)) {
    const int64_t width = kernels.panel_width;
    std::vector<int64_t> greatest_sums(CeilDiv(weights.columns, width));
    ParallelFor(std::ssize(greatest_sums),
                kCyclesPerWeight * static_cast<double>(weights.rows * width),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end && !is_refused(); ++i) {
                    const Matrix<float> panel = weights.Block(
                        0, i * width, weights.rows, std::min(width, weights.columns - i * width));
                    const Packed packed = (this->*pack)(panel, i * width);
                    greatest_sums[i] = packed.greatest_sum;
                    if (!packed.is_exact) is_rounded = true;
                  }
                });
    greatest_sum_ = std::ranges::max(greatest_sums);
    if (!is_refused()) fit_ = is_rounded ? Fit::kRounded : Fit::kExact;
  }
  if (fit_ == Fit::kNone) memory_ = AllocateOnHugePages(0);
}

NarrowWeights::NarrowWeights(const NarrowKernels& kernels, PackedBlock block)
    : kernels_(kernels),
      rows_(block.sizes[0]),
      columns_(block.sizes[1]),
      memory_(std::move(block.memory)),
      fit_(static_cast<Fit>(block.sizes[2] & 0xf)),
      is_shifted_((block.sizes[2] & 0x10) != 0),
      offset_(static_cast<int32_t>(block.sizes[2] >> 8)),
      greatest_sum_(block.sizes[3]) {}

PackedBlock NarrowWeights::block() const {
  return {memory_,
          fit_ == Fit::kNone ? 0 : bytes(),
          {rows_, columns_, offset_ * 256 + (is_shifted_ ? 0x10 : 0) + static_cast<int>(fit_),
           greatest_sum_}};
}

int32_t NarrowWeights::steps(int64_t row, int64_t column) const {
  const int64_t first = column & -kernels_.panel_width;
  const int64_t width = std::min<int64_t>(kernels_.panel_width, columns_ - first);
  const uint32_t word = panel(first)[row / 4 * width + column - first];
  return static_cast<int8_t>(word >> row % 4 * 8) + offset_;
}

void NarrowWeights::ReadRow(int64_t row, int64_t column, std::span<float> values) const {
  const int shift = 24 - static_cast<int>(row % 4) * 8;
  const int32_t offset = offset_;
  while (!values.empty()) {
    const int64_t first = column & -kernels_.panel_width;
    const int64_t width = std::min<int64_t>(kernels_.panel_width, columns_ - first);
    const int64_t count = std::min(first + width - column, std::ssize(values));
    const uint32_t* words = panel(first) + row / 4 * width + column - first;
    const float* scale = scales(column);
    const int32_t* middle = middles(column);
    for (int64_t c = 0; c < count; ++c) {
      const int32_t steps = (static_cast<int32_t>(words[c] << shift) >> 24) + offset + middle[c];
      values[c] = static_cast<float>(steps) * scale[c];
    }
    values = values.subspan(count);
    column += count;
  }
}

bool NarrowWeights::ChooseScales(const Matrix<float>& weights, bool may_shift) {
  const Extremes extremes(weights);
  if (std::ranges::any_of(extremes.poison, [](float x) { return std::isnan(x); })) return false;
  if (kernels_.type == NarrowType::kInt16) return true;  // PackShorts has its own.

  const float shared = std::ranges::min(extremes.smallest);
  const float low = std::ranges::min(extremes.low) / shared;
  const float high = std::ranges::max(extremes.high) / shared;
  if (std::isfinite(shared) && high - low < 255.5F && LieOnSteps(weights, shared)) {
    std::fill_n(scales(0), weights.columns, shared);
    offset_ =
        std::clamp(0, static_cast<int>(Whole(high)) - 127, static_cast<int>(Whole(low)) + 128);
    return true;
  }
  for (int64_t c = 0; c < weights.columns; ++c) {
    const float greatest = std::max(extremes.high[c], -extremes.low[c]);
    const float smallest = extremes.smallest[c];
    if (!std::isfinite(smallest)) continue;
    const bool had_fewer_bits = greatest < (kMostSteps - 0.5F) * smallest &&
                                LieOnSteps(weights.Block(0, c, weights.rows, 1), smallest);
    *scales(c) = had_fewer_bits ? smallest : greatest / kMostSteps;
    constexpr int64_t kTelling = 16;  // So many rows do not lie on the steps by chance.
    if (!may_shift || had_fewer_bits ||
        LieOnSteps(weights.Block(0, c, std::min(weights.rows, kTelling), 1), *scales(c)))
      continue;
    const float half = extremes.high[c] / 2 - extremes.low[c] / 2;
    *scales(c) = half / kMostSteps;
    *middles(c) = static_cast<int32_t>(std::ceil((extremes.low[c] + half) / *scales(c)));
    is_shifted_ = true;
  }
  return true;
}

NarrowWeights::Packed NarrowWeights::PackBytes(const Matrix<float>& panel, int64_t column) {
  const int64_t count = panel.columns;
  const auto [totals, sizes, worst] =
      RoundToSteps(panel, scales(column), middles(column), offset_, RoundUp(count, kernels_.lanes),
                   this->panel(column));
  std::copy_n(totals.begin(), count, sums(column));
  Packed packed{std::ranges::max(worst) <= kWholeWithin};
  for (int64_t c = 0; c < count; ++c)
    packed.greatest_sum =
        std::max<int64_t>(packed.greatest_sum, (sizes[c] + std::abs(totals[c])) / 2);
  return packed;
}

// The scales are as fine as they can be while no sum overflows.
NarrowWeights::Packed NarrowWeights::PackShorts(const Matrix<float>& panel, int64_t column) {
  const int64_t width = RoundUp(panel.columns, kernels_.lanes);
  const double most_total = 0x1p31 / kMostShortSteps - static_cast<double>(panel.rows);
  uint32_t* words = this->panel(column);
  std::fill_n(words, words_ * width, 0);
  for (int64_t c = 0; c < panel.columns; ++c) {
    double total = 0;
    double greatest = 0;
    for (int64_t row = 0; row < panel.rows; ++row) {
      total += std::abs(panel(row, c));
      greatest = std::max<double>(greatest, std::abs(panel(row, c)));
    }
    const auto scale =
        static_cast<float>(std::max({total / most_total, greatest / 32760, 0x1p-100}));
    *scales(column + c) = scale;
    for (int64_t row = 0; row < panel.rows; ++row) {
      const auto steps = static_cast<uint16_t>(static_cast<int32_t>(Whole(panel(row, c) / scale)));
      words[row / 2 * width + c] |= uint32_t{steps} << row % 2 * 16;
    }
  }
  return {false};
}

NarrowWeights::Packed NarrowWeights::PackBFloats(const Matrix<float>& panel, int64_t column) {
  const int64_t width = RoundUp(panel.columns, kernels_.lanes);
  std::array<float, kWidestPanel> room{};
  std::array<std::array<uint16_t, kWidestPanel>, 2> halves{};
  uint32_t lost_bits = 0;
  for (int64_t row = 0; row < panel.rows; ++row) {
    const float* x = RowOf(panel, row, room.data());
    kernels_.to_bfloat16(x, panel.columns, halves[row % 2].data());
    for (int64_t c = 0; c < panel.columns; ++c) lost_bits |= std::bit_cast<uint32_t>(x[c]) << 16;
    if (row % 2 == 0 && row + 1 < panel.rows) continue;
    if (row % 2 == 0) halves[1].fill(0);
    uint32_t* words = this->panel(column) + row / 2 * width;
    for (int64_t c = 0; c < width; ++c) words[c] = halves[0][c] | uint32_t{halves[1][c]} << 16;
  }
  return {lost_bits == 0};
}

}  // namespace ab::compute
