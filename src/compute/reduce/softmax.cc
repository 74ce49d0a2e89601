#include "compute/reduce/softmax.h"

#include <algorithm>
#include <cmath>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/reduce/softmax.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

// The sum of exp(in[i] - peak). With kKeepsTerms, the terms go to `out`.
template <bool kKeepsTerms, bool kIsRough = false>
HWY_INLINE float SumOfExps(const float* in, float peak, float* out, int64_t count) {
  // Subtotals of this many terms keep the sum over a large vocabulary accurate.
  constexpr int64_t kChunk = 128 * kLanes;
  const D d;
  const V shift = hn::Set(d, peak);
  const auto term_of = [&](V x) HWY_ATTR {
    return kIsRough ? RoughExpOfNegative(d, x - shift) : ExpOfNegative(d, x - shift);
  };
  const int64_t whole = count / kLanes * kLanes;
  V total = hn::Zero(d);
  for (int64_t i = 0; i < whole;) {
    V subtotal = hn::Zero(d);
    for (const int64_t end = std::min(whole, i + kChunk); i < end; i += kLanes) {
      const V term = term_of(hn::LoadU(d, in + i));
      if constexpr (kKeepsTerms) hn::StoreU(term, d, out + i);
      subtotal += term;
    }
    total += subtotal;
  }
  if (const int64_t rest = count - whole; rest > 0) {
    const V term = term_of(LoadFirst(d, in + whole, rest));
    if constexpr (kKeepsTerms) StoreFirst(term, d, out + whole, rest);
    total += hn::IfThenElseZero(hn::FirstN(d, rest), term);
  }
  return SumFold::OfLanes(d, total);
}

template <bool kIsRough>
float TermsOfRow(float* row, int64_t count) {
  return 1 / SumOfExps<true, kIsRough>(row, FoldRun<QuickMaxFold>(D(), row, count), row, count);
}

// For rows that fit in a vector, which then never leave it.
template <bool kIsLog>
void SoftmaxShortRows(const float* in, float* out, int64_t rows, int64_t columns) {
  const D d;
  const V padding = hn::Set(d, QuickMaxFold::kIdentity);
  for (int64_t row = 0; row < rows; ++row, in += columns, out += columns) {
    const V x = hn::IfThenElse(hn::FirstN(d, columns), LoadFirst(d, in, columns), padding);
    const V shifted = x - hn::MaxOfLanes(d, x);
    const V terms = ExpOfNegative(d, shifted);
    const V sum = hn::SumOfLanes(d, terms);
    StoreFirst(kIsLog ? shifted - Log(d, sum) : terms / sum, d, out, columns);
  }
}

template <bool kIsLog>
void SoftmaxRows(const float* in, float* out, int64_t rows, int64_t columns) {
  if (columns <= kLanes) return SoftmaxShortRows<kIsLog>(in, out, rows, columns);
  // Each step waits for the one before, so short rows take each step in groups and overlap.
  constexpr int64_t kMostRows = 8;
  constexpr int64_t kGroupSize = 2048;
  const int64_t group = columns * kMostRows <= kGroupSize ? kMostRows : 1;
  const D d;
  float peaks[kMostRows];
  float sums[kMostRows];
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t count = std::min(group, rows - first);
    const auto row = [&](auto* matrix, int64_t i) { return matrix + (first + i) * columns; };
    for (int64_t i = 0; i < count; ++i) peaks[i] = FoldRun<QuickMaxFold>(d, row(in, i), columns);
    for (int64_t i = 0; i < count; ++i) {
      sums[i] = SumOfExps<!kIsLog>(row(in, i), peaks[i], row(out, i), columns);
    }
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (kIsLog) {
        const V peak = hn::Set(d, peaks[i]);
        const V log = hn::Set(d, std::log(sums[i]));
        Transform(d, row(in, i), row(out, i), columns,
                  [&](V x) HWY_ATTR { return x - peak - log; });
      } else {
        const V scale = hn::Set(d, 1 / sums[i]);
        Transform(d, row(out, i), row(out, i), columns, [&](V x) HWY_ATTR { return x * scale; });
      }
    }
  }
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void Softmax(const float* in, float* out, int64_t rows, int64_t columns) {
  AB_DISPATCH(SoftmaxRows<false>)(in, out, rows, columns);
}

void LogSoftmax(const float* in, float* out, int64_t rows, int64_t columns) {
  AB_DISPATCH(SoftmaxRows<true>)(in, out, rows, columns);
}

float SoftmaxTerms(float* row, int64_t count) { return AB_DISPATCH(TermsOfRow<false>)(row, count); }

float RoughSoftmaxTerms(float* row, int64_t count) {
  return AB_DISPATCH(TermsOfRow<true>)(row, count);
}

}  // namespace ab::compute
#endif
