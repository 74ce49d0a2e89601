#include "compute/gemm/largest_product.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/huge_pages.h"
#include "base/threads.h"
#include "compute/gemm/gemm.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/gemm/largest_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// Rounds to multiples of the step that it returns. That is infinite unless all values are finite.
float RoundColumn(const float* values, int64_t count, int8_t* bytes) {
  constexpr float kLeastStep = 1e-30F;  // Its reciprocal is finite.
  const hn::ScalableTag<float> d;
  const hn::Rebind<int8_t, decltype(d)> d8;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  auto largest = hn::Zero(d);
  for (int64_t k = 0; k < count; k += lanes) {
    const auto x =
        k + lanes <= count ? hn::LoadU(d, values + k) : LoadFirst(d, values + k, count - k);
    largest = hn::Max(largest, hn::IfThenElse(hn::IsFinite(x), hn::Abs(x), hn::Inf(d)));
  }
  const float step = std::max(hn::GetLane(hn::MaxOfLanes(d, largest)) / 127, kLeastStep);
  if (std::isinf(step)) {
    std::fill_n(bytes, count, 0);
    return step;
  }
  int64_t k = 0;
  for (const auto scale = hn::Set(d, 1 / step); k + lanes <= count; k += lanes) {
    const auto units = hn::NearestInt(hn::Mul(hn::LoadU(d, values + k), scale));
    hn::StoreU(hn::DemoteTo(d8, units), d8, bytes + k);
  }
  for (; k < count; ++k) bytes[k] = static_cast<int8_t>(std::lrint(values[k] / step));
  return step;
}

// out[i] = row i of the matrix times the vector. The sums must fit 32 bits.
void DotByteRows(const Matrix<int8_t>& matrix, const int16_t* vector, float* out) {
  constexpr int kRows = 4;  // Each from its own part of the matrix, for the prefetchers.
  const hn::ScalableTag<int32_t> d;
  const hn::ScalableTag<int16_t> d16;
  const hn::Rebind<int8_t, decltype(d16)> d8;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d16));
  const int64_t apart = CeilDiv(matrix.rows, kRows);
  for (int64_t first = 0; first < apart; ++first) {
    const int8_t* rows[kRows];
    hn::Vec<decltype(d)> sums[kRows];
    hn::Vec<decltype(d)> more[kRows];
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) {
      rows[r] = &matrix(std::min(first + r * apart, matrix.rows - 1), 0);
      sums[r] = more[r] = hn::Zero(d);
    }
    int64_t k = 0;
    for (; k + lanes <= matrix.columns; k += lanes) {
      const auto x = hn::LoadU(d16, vector + k);
      HWY_UNROLL(4)
      for (int r = 0; r < kRows; ++r) {
        const auto units = hn::PromoteTo(d16, hn::LoadU(d8, rows[r] + k));
        sums[r] = hn::ReorderWidenMulAccumulate(d, units, x, sums[r], more[r]);
      }
    }
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) {
      int32_t sum = hn::GetLane(hn::SumOfLanes(d, hn::RearrangeToOddPlusEven(sums[r], more[r])));
      for (int64_t i = k; i < matrix.columns; ++i) sum += rows[r][i] * vector[i];
      if (first + r * apart < matrix.rows) out[first + r * apart] = static_cast<float>(sum);
    }
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

bool ScreeningPays(int64_t rows, int64_t depth, int64_t columns) {
  // Smaller weights stay in a cache, and more rows share the wait for them.
  constexpr int64_t kFewestWeights = 1 << 20;
  constexpr int64_t kFewestColumns = 1024;
  constexpr int64_t kLeastDepth = 64;
  constexpr int64_t kDeepest = 1 << 14;  // Beyond it, the bound rules out too little.
  return rows <= 2 && depth >= kLeastDepth && depth <= kDeepest && columns >= kFewestColumns &&
         depth * columns >= kFewestWeights;
}

ScreenedWeights::ScreenedWeights(const Matrix<float>& weights)
    : bytes_(AllocateOnHugePages(weights.rows * weights.columns)), steps_(weights.columns) {
  const int64_t depth = weights.rows;
  auto* bytes = static_cast<int8_t*>(bytes_.get());
  ParallelFor(weights.columns, static_cast<double>(depth), [&](int64_t begin, int64_t end) {
    const Scratch<float> gathered(depth);
    for (int64_t j = begin; j < end; ++j) {
      const float* column = &weights(0, j);
      if (weights.row_stride != 1) {
        for (int64_t k = 0; k < depth; ++k) gathered.data()[k] = weights(k, j);
        column = gathered.data();
      }
      steps_[j] = AB_DISPATCH(RoundColumn)(column, depth, bytes + j * depth);
    }
  });
  largest_step_ = std::ranges::max(steps_);
}

void ScreenedWeights::Multiply(const float* row, const Matrix<float>& weights, const float* bias,
                               float* out) const {
  using Limits = std::numeric_limits<float>;
  const int64_t depth = weights.rows;
  const int64_t columns = weights.columns;
  const auto multiply = [&](int64_t first, int64_t count) {
    Gemm({row, 1, depth}, weights.Block(0, first, depth, count),
         Destination{out, columns, {.bias = bias}}.At(0, first));
  };

  double norm = 0;
  double largest = 0;
  for (int64_t k = 0; k < depth; ++k) {
    norm += std::abs(row[k]);
    largest = std::max<double>(largest, std::abs(row[k]));
  }
  // Nothing bounds a sum that may overflow, or be NaN.
  if (!(norm * std::max(largest_step_, 1.0F) < Limits::max() / 1024)) return multiply(0, columns);

  // The row in 16 bits, and coarsely enough for its sums with bytes to fit 32.
  const auto unit = static_cast<float>(std::max({largest / 32000, norm / (1 << 23), 1e-30}));
  const Scratch<int16_t> units(depth);
  double lost = 0;
  for (int64_t k = 0; k < depth; ++k) {
    units.data()[k] = static_cast<int16_t>(std::lrint(row[k] / unit));
    lost += std::abs(row[k] - double{unit} * units.data()[k]);
  }
  // In steps: each weight is off by a half and is at most 127, the row by `lost`, and the sum in
  // float32 by its roundings. Each of those may also flush a denormal.
  const auto roundings = static_cast<float>(depth + 8);
  const auto slack =
      static_cast<float>(norm / 2 + 128 * (lost + norm * roundings * Limits::epsilon()));
  const float flushed = 2 * roundings * Limits::min();
  const Matrix<int8_t> bytes{static_cast<const int8_t*>(bytes_.get()), columns, depth};
  ParallelFor(columns, static_cast<double>(depth) / 8, [&](int64_t begin, int64_t end) {
    AB_DISPATCH(DotByteRows)(bytes.Block(begin, 0, end - begin, depth), units.data(), out + begin);
    for (int64_t j = begin; j < end; ++j) out[j] = (out[j] * unit + slack) * steps_[j] + flushed;
    for (int64_t j = begin; bias != nullptr && j < end; ++j) out[j] += bias[j];
  });

  int64_t favourite = 0;
  float highest = out[0];
  for (int64_t j = 1; j < columns; ++j) {
    if (out[j] > highest) [[unlikely]]
      highest = out[favourite = j];
  }
  multiply(favourite, 1);
  const float reached = out[favourite];
  const auto contends = [reached](float bound) { return !(bound < reached); };
  // A column on its own costs as much as this many in order.
  const int64_t most = columns / (weights.row_stride == 1 ? 4 : 64);
  if (std::count_if(out, out + columns, contends) > most) return multiply(0, columns);
  for (int64_t j = 0; j < columns; ++j) {
    if (contends(out[j])) multiply(j, 1);
  }
}

}  // namespace ab::compute
#endif
