#include "compute/map/map.h"

#include <cmath>
#include <limits>
#include <utility>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/map/map.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/fold-inl.h"
#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

HWY_INLINE V Splat(float x) { return hn::Set(D(), x); }

// Reads an operand as vectors. A repeated one is read again and again from a vector of copies, so
// that one loop serves every combination.
class Source {
 public:
  HWY_INLINE Source(const Stretch& stretch, int index, float* copies)
      : data_(stretch.operand<float>(index)), mask_(-stretch.step(index)) {
    if (mask_ != 0) return;
    hn::Store(Splat(*data_), D(), copies);
    data_ = copies;
  }

  HWY_INLINE V At(int64_t i) const { return hn::LoadU(D(), data_ + (i & mask_)); }
  HWY_INLINE V At(int64_t i, int64_t count) const {
    return LoadFirst(D(), data_ + (i & mask_), count);
  }

 private:
  const float* data_;
  int64_t mask_;
};

template <class F>
void RunUnary(const Stretch& stretch) {
  Transform(D(), stretch.operand<float>(0), static_cast<float*>(stretch.out), stretch.count, F());
}

template <class F, int... kIndex>
void RunSeveral(const Stretch& stretch) {
  HWY_ALIGN float copies[sizeof...(kIndex)][kLanes];
  const Source in[] = {Source(stretch, kIndex, copies[kIndex])...};
  auto* out = static_cast<float*>(stretch.out);
  const int64_t count = stretch.count;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(F()(in[kIndex].At(i)...), D(), out + i);
  if (i < count) StoreFirst(F()(in[kIndex].At(i, count - i)...), D(), out + i, count - i);
}

// Cycles an element, for choosing a number of threads.
constexpr float kLight = 0.3F;
constexpr float kHeavy = 1.2F;

template <class F>
Loop MakeLoop(float cycles, F /*function*/) {
  if constexpr (std::is_invocable_v<F, V>) {
    return {&RunUnary<F>, cycles};
  } else if constexpr (std::is_invocable_v<F, V, V>) {
    return {&RunSeveral<F, 0, 1>, cycles};
  } else {
    return {&RunSeveral<F, 0, 1, 2>, cycles};
  }
}

// Replaces the lanes of `y` whose angle is too large for ShiftedSin.
HWY_NOINLINE V WithLargeAngles(V x, V y, bool is_cos) {
  HWY_ALIGN float angles[kLanes];
  HWY_ALIGN float results[kLanes];
  hn::Store(x, D(), angles);
  hn::Store(y, D(), results);
  for (int64_t i = 0; i < kLanes; ++i) {
    if (std::abs(angles[i]) > kLargestAngle) {
      results[i] = is_cos ? std::cos(angles[i]) : std::sin(angles[i]);
    }
  }
  return hn::Load(D(), results);
}

template <bool kIsCos>
HWY_INLINE V SinOrCos(V x) {
  const V y = ShiftedSin<kIsCos>(D(), x);
  return hn::AllFalse(D(), hn::Abs(x) > Splat(kLargestAngle)) ? y : WithLargeAngles(x, y, kIsCos);
}

HWY_INLINE V Sign(V x) {
  const V unit = hn::IfThenZeroElse(x == Splat(0), hn::CopySign(Splat(1), x));
  return hn::IfThenElse(hn::IsNaN(x), x, unit);
}

HWY_INLINE V Elu(V x) { return ActivateAs<Activation::Kind::kElu>(D(), x, Splat(0)); }

HWY_INLINE V Selu(V x) {
  const V below = Expm1OfNegative(D(), x) * Splat(kSeluAlpha);
  return hn::IfThenElse(x < Splat(0), below, x) * Splat(kSeluScale);
}

// Unlike a square root, it takes minus zero and minus infinity to their opposites.
HWY_INLINE V PowHalf(V x) {
  const V minus_infinity = Splat(-std::numeric_limits<float>::infinity());
  return hn::Abs(hn::IfThenElse(x == minus_infinity, x, hn::Sqrt(x)));
}

// Models raise whole tensors to few powers: 2 in a variance, 3 in GELU, 1/2 in a norm.
void RunPow(const Stretch& stretch) {
  const auto* x = stretch.operand<float>(0);
  const auto* y = stretch.operand<float>(1);
  auto* out = static_cast<float*>(stretch.out);
  const int64_t count = stretch.count;
  if (stretch.step(0) == 1 && stretch.step(1) == 0) {
    if (*y == 2) return Transform(D(), x, out, count, [](V v) HWY_ATTR { return v * v; });
    if (*y == 3) return Transform(D(), x, out, count, [](V v) HWY_ATTR { return v * v * v; });
    if (*y == 0.5F) return Transform(D(), x, out, count, [](V v) HWY_ATTR { return PowHalf(v); });
  }
  for (int64_t i = 0; i < count; ++i) {
    out[i] = std::pow(x[i * stretch.step(0)], y[i * stretch.step(1)]);
  }
}

void RunSelect(const Stretch& stretch) {
  const auto* condition = stretch.operand<uint8_t>(0);
  auto* out = static_cast<float*>(stretch.out);
  const int64_t count = stretch.count;
  HWY_ALIGN float copies[2][kLanes];
  const Source yes(stretch, 1, copies[0]);
  const Source no(stretch, 2, copies[1]);
  const hn::Rebind<uint8_t, D> bytes;
  const hn::Rebind<int32_t, D> ints;
  const bool varies = stretch.step(0) == 1;
  const auto first = hn::Set(bytes, *condition);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto flags = hn::PromoteTo(ints, varies ? hn::LoadU(bytes, condition + i) : first);
    const auto is_false = hn::RebindMask(D(), flags == hn::Zero(ints));
    hn::StoreU(hn::IfThenElse(is_false, no.At(i), yes.At(i)), D(), out + i);
  }
  for (; i < count; ++i) {
    const int chosen = condition[varies ? i : 0] != 0 ? 1 : 2;
    out[i] = stretch.operand<float>(chosen)[i * stretch.step(chosen)];
  }
}

Loop FindLoop(Map map) {
  using enum Map;
  // clang-format off
  switch (map) {
    case kAbs: return MakeLoop(kLight, [](V x) HWY_ATTR { return hn::Abs(x); });
    case kNegate: return MakeLoop(kLight, [](V x) HWY_ATTR { return hn::Neg(x); });
    case kSign: return MakeLoop(kLight, [](V x) HWY_ATTR { return Sign(x); });
    case kSquare: return MakeLoop(kLight, [](V x) HWY_ATTR { return x * x; });
    case kSqrt: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return hn::Sqrt(x); });
    case kRsqrt: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Splat(1) / hn::Sqrt(x); });
    case kReciprocal: return MakeLoop(kLight, [](V x) HWY_ATTR { return Splat(1) / x; });
    case kFloor: return MakeLoop(kLight, [](V x) HWY_ATTR { return hn::Floor(x); });
    case kCeil: return MakeLoop(kLight, [](V x) HWY_ATTR { return hn::Ceil(x); });
    case kRound: return MakeLoop(kLight, [](V x) HWY_ATTR { return hn::Round(x); });
    case kExp: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Exp(D(), x); });
    case kExpm1: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Expm1(D(), x); });
    case kLog: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Log(D(), x); });
    case kLog1p: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Log1p(D(), x); });
    case kSin: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return SinOrCos<false>(x); });
    case kCos: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return SinOrCos<true>(x); });
    case kTanh: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Tanh(D(), x); });
    case kSigmoid: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Sigmoid(D(), x); });
    case kErf: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Erf(D(), x); });
    case kErfc: return MakeLoop(2 * kHeavy, [](V x) HWY_ATTR { return Erfc(D(), x); });
    case kRelu: return MakeLoop(kLight, [](V x) HWY_ATTR { return AtLeast(x, Splat(0)); });
    case kRelu6: return MakeLoop(kLight, [](V x) HWY_ATTR { return Clamp(D(), x, 0, 6); });
    case kElu: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Elu(x); });
    case kSelu: return MakeLoop(kHeavy, [](V x) HWY_ATTR { return Selu(x); });
    case kSoftplus: return MakeLoop(2 * kHeavy, [](V x) HWY_ATTR { return Softplus(D(), x); });
    case kAdd: return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return x + y; });
    case kSubtract: return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return x - y; });
    case kMultiply: return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return x * y; });
    case kDivide: return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return x / y; });
    case kDivideOrZero:
      return MakeLoop(kLight, [](V x, V y) HWY_ATTR {
        return hn::IfThenZeroElse(y == Splat(0), x / y);
      });
    case kMaximum: return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return Maximum(x, y); });
    case kMinimum: return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return Minimum(x, y); });
    case kSquaredDifference:
      return MakeLoop(kLight, [](V x, V y) HWY_ATTR { return (x - y) * (x - y); });
    case kPow: return {&RunPow, 4 * kHeavy};
    case kLeakyRelu:
      return MakeLoop(kLight, [](V x, V slope) HWY_ATTR {
        return ActivateAs<Activation::Kind::kLeakyRelu>(D(), x, slope);
      });
    case kReluGradient:
      return MakeLoop(kLight, [](V gradient, V x) HWY_ATTR {
        return gradient * hn::IfThenElseZero(x > Splat(0), Splat(1));
      });
    case kRelu6Gradient:
      return MakeLoop(kLight, [](V gradient, V x) HWY_ATTR {
        return gradient * hn::IfThenElseZero(hn::And(x > Splat(0), x < Splat(6)), Splat(1));
      });
    case kSigmoidGradient:
      return MakeLoop(kLight, [](V y, V dy) HWY_ATTR { return dy * y * (Splat(1) - y); });
    case kTanhGradient:
      return MakeLoop(kLight, [](V y, V dy) HWY_ATTR { return dy * (Splat(1) - y * y); });
    case kClip:
      return MakeLoop(kLight, [](V x, V low, V high) HWY_ATTR {
        return AtLeast(AtMost(x, high), low);
      });
    case kSelect: return {&RunSelect, kLight};
  }
  // clang-format on
  return {};
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

Loop LoopOf(Map map) { return AB_DISPATCH(FindLoop)(map); }

}  // namespace ab::compute
#endif
