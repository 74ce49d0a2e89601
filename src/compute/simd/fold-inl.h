// Sums and extremes of runs of floats, for any Highway target. Include it after hwy/highway.h.

// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_FOLD_INL_H
#undef AB_COMPUTE_FOLD_INL_H
#else
#define AB_COMPUTE_FOLD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>

#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// NaN if either is.
template <class V>
HWY_INLINE V Maximum(V x, V y) {
  return hn::IfThenElse(hn::IsNaN(y), y, AtLeast(x, y));
}

template <class V>
HWY_INLINE V Minimum(V x, V y) {
  return hn::IfThenElse(hn::IsNaN(y), y, AtMost(x, y));
}

// Each way to fold has an identity, a combination of two vectors, and one of a vector's lanes.
struct SumFold {
  static constexpr float kIdentity = 0;
  template <class V>
  static HWY_INLINE V Combine(V x, V y) {
    return x + y;
  }
  template <class D>
  static HWY_INLINE float OfLanes(D d, hn::Vec<D> v) {
    return hn::GetLane(hn::SumOfLanes(d, v));
  }
};

template <bool kIsMax>
struct ExtremeFold {
  static constexpr float kIdentity = (kIsMax ? -1 : 1) * std::numeric_limits<float>::infinity();
  template <class V>
  static HWY_INLINE V Combine(V x, V y) {
    return kIsMax ? Maximum(x, y) : Minimum(x, y);
  }
  template <class D>
  static HWY_INLINE float OfLanes(D d, hn::Vec<D> v) {
    if (!hn::AllFalse(d, hn::IsNaN(v))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kIsMax ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
  }
};

// For a softmax. It may overlook a NaN, which then reaches every result through the sum.
struct QuickMaxFold {
  static constexpr float kIdentity = ExtremeFold<true>::kIdentity;
  template <class V>
  static HWY_INLINE V Combine(V x, V y) {
    return hn::Max(x, y);
  }
  template <class D>
  static HWY_INLINE float OfLanes(D d, hn::Vec<D> v) {
    return hn::GetLane(hn::MaxOfLanes(d, v));
  }
};

// The fold of term(in[i]). Four accumulators hide the latency, and shorten the chains of roundings.
template <class Fold, class D, class F>
HWY_INLINE float FoldTerms(D d, const float* in, int64_t count, const F& term) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto identity = hn::Set(d, Fold::kIdentity);
  auto a = identity;
  int64_t i = 0;
  if (count >= 4 * lanes) {
    auto b = identity;
    auto c = identity;
    auto e = identity;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      a = Fold::Combine(a, term(hn::LoadU(d, in + i)));
      b = Fold::Combine(b, term(hn::LoadU(d, in + i + lanes)));
      c = Fold::Combine(c, term(hn::LoadU(d, in + i + 2 * lanes)));
      e = Fold::Combine(e, term(hn::LoadU(d, in + i + 3 * lanes)));
    }
    a = Fold::Combine(Fold::Combine(a, b), Fold::Combine(c, e));
  }
  for (; i + lanes <= count; i += lanes) a = Fold::Combine(a, term(hn::LoadU(d, in + i)));
  if (i < count) {
    const auto last = term(LoadFirst(d, in + i, count - i));
    a = Fold::Combine(a, hn::IfThenElse(hn::FirstN(d, count - i), last, identity));
  }
  return Fold::OfLanes(d, a);
}

template <class Fold, class D>
HWY_INLINE float FoldRun(D d, const float* in, int64_t count) {
  return FoldTerms<Fold>(d, in, count, [](hn::Vec<D> x) HWY_ATTR { return x; });
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
