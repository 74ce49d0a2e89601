#include "compute/narrow/weights.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/huge_pages.h"
#include "base/memory.h"
#include "base/threads.h"
#include "tensor/half.h"

namespace ab::compute {
namespace {

constexpr float kMostSteps = 127;
constexpr double kCyclesPerWeight = 4;

// To the nearest integer, for small numbers. Without SSE4, std::rint is a call.
float Whole(float x) {
  constexpr float kShift = 0x1.8p23F;
  return x + kShift - kShift;
}

bool IsWhole(float steps) { return std::abs(steps - Whole(steps)) < 1e-3F; }

}  // namespace

NarrowWeights::NarrowWeights(const NarrowKernels& kernels, const Matrix<float>& weights,
                             int64_t taps)
    : kernels_(kernels),
      tap_words_(CeilDiv(weights.rows / taps, kernels.word_elements)),
      column_bytes_(taps * tap_words_ * kernels.word_elements *
                    (kernels.type == NarrowType::kInt8 ? 1 : 2)),
      columns_(RoundUp(weights.columns, kernels.lanes)),
      memory_(AllocateOnHugePages(bytes())) {
  std::fill_n(scales(0), columns_, 1.0F);
  std::fill_n(sums(0), columns_, 0);
  const bool is_int8 = kernels.type == NarrowType::kInt8;
  if (is_int8) ChooseScales(weights);
  if (!is_finite_) return;
  std::atomic<bool> is_exact = true;
  const int64_t width = kernels.panel_width;
  ParallelFor(CeilDiv(weights.columns, width),
              kCyclesPerWeight * static_cast<double>(weights.rows * width),
              [&](int64_t begin, int64_t end) {
                for (int64_t column = begin * width; column < end * width; column += width) {
                  if (!(is_int8 ? PackPanel<int8_t>(weights, taps, column)
                                : PackPanel<BFloat16>(weights, taps, column)))
                    is_exact = false;
                }
              });
  is_exact_ = is_exact;
}

NarrowWeights::NarrowWeights(const NarrowKernels& kernels, PackedBlock block)
    : kernels_(kernels),
      tap_words_(block.sizes[0]),
      column_bytes_(block.sizes[1]),
      columns_(block.sizes[2]),
      memory_(std::move(block.memory)),
      is_finite_((block.sizes[3] & 1) != 0),
      is_exact_((block.sizes[3] & 2) != 0) {}

PackedBlock NarrowWeights::block() const {
  const int flags = (is_finite_ ? 1 : 0) | (is_exact_ ? 2 : 0);
  return {memory_, is_finite_ ? bytes() : 0, {tap_words_, column_bytes_, columns_, flags}};
}

void NarrowWeights::ChooseScales(const Matrix<float>& weights) {
  constexpr float kTiny = 0x1p-100F;
  std::vector<float> greatest(weights.columns, kTiny);
  std::vector<float> least(weights.columns, INFINITY);  // Above zero.
  std::vector<float> poison(weights.columns);
  ParallelFor(weights.columns, static_cast<double>(weights.rows), [&](int64_t begin, int64_t end) {
    for (int64_t row = 0; row < weights.rows; ++row) {
      for (int64_t c = begin; c < end; ++c) {
        const float size = std::abs(weights(row, c));
        greatest[c] = std::max(greatest[c], size);
        least[c] = std::min(least[c], size > kTiny ? size : INFINITY);
        poison[c] += size * 0;
      }
    }
  });
  is_finite_ = std::ranges::none_of(poison, [](float x) { return std::isnan(x); });
  if (!is_finite_) return;

  // Sets the scales, and tells whether no weight would be rounded.
  const auto suit = [&](const auto& scale_of) {
    for (int64_t c = 0; c < weights.columns; ++c) {
      *scales(c) = greatest[c] == kTiny ? 1 : scale_of(c);
      if (greatest[c] > (kMostSteps + 0.5F) * *scales(c) || least[c] < *scales(c) / 2) return false;
    }
    bool are_whole = true;
    for (int64_t row = 0; row < weights.rows && are_whole; ++row) {
      for (int64_t c = 0; c < weights.columns; ++c)
        are_whole &= IsWhole(weights(row, c) / *scales(c));
    }
    return are_whole;
  };
  // A file may have had one scale for all columns, or fewer bits.
  const float shared = std::ranges::min(least);
  if (suit([&](int64_t) { return shared; }) || suit([&](int64_t c) { return least[c]; })) return;
  for (int64_t c = 0; c < weights.columns; ++c) *scales(c) = greatest[c] / kMostSteps;
}

template <class T>
bool NarrowWeights::PackPanel(const Matrix<float>& weights, int64_t taps, int64_t column) {
  const int64_t columns = std::min<int64_t>(kernels_.panel_width, weights.columns - column);
  const int64_t width = RoundUp(columns, kernels_.lanes);
  const int64_t channels = weights.rows / taps;
  const int group = kernels_.word_elements;
  std::byte* bytes = panel(column);
  std::fill_n(bytes, width * column_bytes_, std::byte{0});
  std::vector<float> inverses(columns);
  for (int64_t c = 0; c < columns; ++c) inverses[c] = 1 / *scales(column + c);
  std::vector<int32_t> totals(columns);
  bool is_exact = true;
  for (int64_t row = 0; row < weights.rows; ++row) {
    const int64_t word = row / channels * tap_words_ + row % channels / group;
    T* to = reinterpret_cast<T*>(bytes) + word * width * group + row % channels % group;
    const float* from = &weights(row, column);
    for (int64_t c = 0, stride = weights.column_stride; c < columns; ++c) {
      const float value = from[c * stride];
      if constexpr (std::is_same_v<T, int8_t>) {
        const auto steps = static_cast<int32_t>(Whole(value * inverses[c]));
        to[c * group] = static_cast<int8_t>(steps);
        totals[c] += steps;
        is_exact &= IsWhole(value * inverses[c]);
      } else {
        to[c * group] = T(value);
        is_exact &= static_cast<float>(T(value)) == value;
      }
    }
  }
  std::ranges::copy(totals, sums(column));
  return is_exact;
}

}  // namespace ab::compute
