#include "compute/reduce/normalize.h"

#include <algorithm>
#include <cmath>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/reduce/normalize.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

// The sum of term(x) over a run. Subtotals are added in double, so that long runs stay accurate.
template <class F>
HWY_INLINE double SumOf(const float* in, int64_t length, const F& term) {
  constexpr int64_t kChunk = 256 * kLanes;
  double total = 0;
  for (int64_t i = 0; i < length; i += kChunk) {
    total += FoldTerms<SumFold>(D(), in + i, std::min(kChunk, length - i), term);
  }
  return total;
}

HWY_INLINE double Sum(const float* in, int64_t length) {
  return SumOf(in, length, [](V x) HWY_ATTR { return x; });
}

HWY_INLINE double SumOfSquaresAbout(float mean, const float* in, int64_t length) {
  const V center = hn::Set(D(), mean);
  return SumOf(in, length, [&](V x) HWY_ATTR { return (x - center) * (x - center); });
}

Moments MomentsOfRuns(const float* in, int64_t runs, int64_t length, int64_t stride) {
  const double share = 1 / static_cast<double>(runs * length);
  double sum = 0;
  for (int64_t i = 0; i < runs; ++i) sum += Sum(in + i * stride, length);
  const auto mean = static_cast<float>(sum * share);
  double squares = 0;
  for (int64_t i = 0; i < runs; ++i) squares += SumOfSquaresAbout(mean, in + i * stride, length);
  return {mean, static_cast<float>(squares * share)};
}

void NormalizeRun(const float* in, float* out, int64_t count, float mean, float factor,
                  float offset) {
  const D d;
  Transform(d, in, out, count, [=](V x) HWY_ATTR {
    return hn::MulAdd(x - hn::Set(d, mean), hn::Set(d, factor), hn::Set(d, offset));
  });
}

// Fills a row with function(load), where load(p) gives the vector of the row `p` at that place.
template <class F>
HWY_INLINE void FillRow(float* out, int64_t count, const F& function) {
  int64_t i = 0;
  const auto whole = [&](const float* row) HWY_ATTR { return hn::LoadU(D(), row + i); };
  const auto last = [&](const float* row) HWY_ATTR { return LoadFirst(D(), row + i, count - i); };
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(function(whole), D(), out + i);
  if (i < count) StoreFirst(function(last), D(), out + i, count - i);
}

void NormalizeEachColumn(const float* in, float* out, int64_t rows, int64_t columns,
                         ColumnNorms norms) {
  for (int64_t row = 0; row < rows; ++row, in += columns, out += columns) {
    FillRow(out, columns, [&](const auto& load) HWY_ATTR {
      return hn::MulAdd(load(in) - load(norms.means), load(norms.factors), load(norms.offsets));
    });
  }
}

void NormalizeEachRow(const float* in, float* out, int64_t rows, int64_t columns,
                      LayerWeights weights) {
  // Each step waits for the one before, so rows take each step in groups and overlap.
  constexpr int64_t kGroup = 8;
  const double share = 1 / static_cast<double>(columns);
  float means[kGroup];
  float factors[kGroup];
  for (int64_t first = 0; first < rows; first += kGroup) {
    const int64_t count = std::min(kGroup, rows - first);
    for (int64_t i = 0; i < count; ++i) {
      means[i] = static_cast<float>(Sum(in + i * columns, columns) * share);
    }
    for (int64_t i = 0; i < count; ++i) {
      const double variance = SumOfSquaresAbout(means[i], in + i * columns, columns) * share;
      factors[i] = 1 / std::sqrt(static_cast<float>(variance) + weights.epsilon);
    }
    for (int64_t i = 0; i < count; ++i, in += columns, out += columns) {
      const V mean = hn::Set(D(), means[i]);
      const V factor = hn::Set(D(), factors[i]);
      FillRow(out, columns, [&](const auto& load) HWY_ATTR {
        return hn::MulAdd((load(in) - mean) * factor, load(weights.scales), load(weights.offsets));
      });
    }
  }
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

Moments MomentsOf(const float* in, int64_t runs, int64_t length, int64_t stride) {
  return AB_DISPATCH(MomentsOfRuns)(in, runs, length, stride);
}

void Normalize(const float* in, float* out, int64_t count, float mean, float factor, float offset) {
  AB_DISPATCH(NormalizeRun)(in, out, count, mean, factor, offset);
}

void NormalizeColumns(const float* in, float* out, int64_t rows, int64_t columns,
                      const ColumnNorms& norms) {
  AB_DISPATCH(NormalizeEachColumn)(in, out, rows, columns, norms);
}

void LayerNorm(const float* in, float* out, int64_t rows, int64_t columns,
               const LayerWeights& weights) {
  AB_DISPATCH(NormalizeEachRow)(in, out, rows, columns, weights);
}

}  // namespace ab::compute
#endif
