// Elementary functions of float vectors, for any Highway target. Include it after hwy/highway.h in
// a file that is compiled once for each target (see compute/simd/dispatch.h).
//
// Errors are within 4 ulp unless a comment says otherwise. NaN gives NaN, infinities give the
// limits, and denormals count as zero. The polynomials are minimax fits on the stated intervals,
// with the constant term first.

// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_MATH_INL_H
#undef AB_COMPUTE_MATH_INL_H
#else
#define AB_COMPUTE_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include "compute/simd/activation.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The first `count` lanes, at most all, touching no other memory. The other lanes load as zero.
template <class D>
HWY_INLINE hn::Vec<D> LoadFirst(D d, const float* from, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  HWY_ALIGN float lanes[hn::MaxLanes(D())] = {};
  for (int64_t i = 0; i < hn::Lanes(d); ++i) lanes[i] = i < count ? from[i] : 0;
  return hn::Load(d, lanes);
#endif
}

template <class D>
HWY_INLINE void StoreFirst(hn::Vec<D> v, D d, float* to, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#else
  HWY_ALIGN float lanes[hn::MaxLanes(D())];
  hn::Store(v, d, lanes);
  for (int64_t i = 0; i < hn::Lanes(d); ++i) {
    if (i < count) to[i] = lanes[i];
  }
#endif
}

// out[i] = function(in[i]), a vector at a time. `out` may be `in`.
template <class D, class F>
HWY_INLINE void Transform(D d, const float* in, float* out, int64_t count, const F& function) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) hn::StoreU(function(hn::LoadU(d, in + i)), d, out + i);
  if (i < count) StoreFirst(function(LoadFirst(d, in + i, count - i)), d, out + i, count - i);
}

// Bounds that keep a NaN in `x`. On x86, Min and Max return their second operand if either is one.
template <class V>
HWY_INLINE V AtLeast(V x, V bound) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  return hn::Max(bound, x);
#else
  return hn::IfThenElse(x < bound, bound, x);
#endif
}

template <class V>
HWY_INLINE V AtMost(V x, V bound) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  return hn::Min(bound, x);
#else
  return hn::IfThenElse(x > bound, bound, x);
#endif
}

template <class D, class V>
HWY_INLINE V Clamp(D d, V x, float low, float high) {
  return AtMost(AtLeast(x, hn::Set(d, low)), hn::Set(d, high));
}

// first + x * (second + x * (...)).
template <class D, class V, class... Rest>
HWY_INLINE V Polynomial(D d, [[maybe_unused]] V x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(d, first);
  } else {
    return hn::MulAdd(Polynomial(d, x, rest...), x, hn::Set(d, first));
  }
}

#if HWY_TARGET == HWY_AVX3
// By the low five bits of each lane.
HWY_INLINE hn::Vec512<float> LookUp32(const float* table, hn::Vec512<float> index) {
  return {_mm512_permutex2var_ps(_mm512_loadu_ps(table), _mm512_castps_si512(index.raw),
                                 _mm512_loadu_ps(table + 16))};
}
#endif

// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

// exp(x) = power * (1 + fraction), where power = 2^n and |fraction| < 0.42.
template <class V>
struct ExpParts {
  V power;
  V fraction;
};

// For x - kShift * ln(2) in [-88, 89], at whose ends the power is zero and infinite. The power
// comes divided by 2^kShift.
template <int kShift = 0, class D, class V>
HWY_INLINE ExpParts<V> SplitExp(D d, V x) {
  // Adding this rounds to an integer, and leaves it in the low bits with an exponent's bias.
  const V rounder = hn::Set(d, 0x1.8p23F + 127 - kShift);
  const V biased = hn::MulAdd(x, hn::Set(d, 1.44269504F), rounder);
  const V n = biased - rounder;
  const V r = hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
  // (exp(r) - 1 - r) / r^2 on |r| <= ln(2) / 2.
  const V tail =
      Polynomial(d, r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366277F, 0.0013870724F);
  const hn::RebindToUnsigned<D> bits;
  return {hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(bits, biased))), hn::MulAdd(tail, r * r, r)};
}

// exp(kSign * x) + term, for exponents up to 89. Without kAdds, there is no term.
template <bool kAdds, int kSign = 1, class D, class V>
HWY_INLINE V ExpPlus(D d, V x, [[maybe_unused]] V term) {
#if HWY_TARGET == HWY_AVX3
  // A table of 32 powers fits two registers, and leaves a much shorter polynomial.
  if constexpr (hn::MaxLanes(D()) == 16) {
    alignas(64) static constexpr auto kPowers = [] {
      std::array<float, 32> powers{};
      double power = 1;
      for (float& each : powers)
        each = static_cast<float>(std::exchange(power, power * 1.0218971486541166));
      return powers;
    }();
    x = kSign > 0 ? AtLeast(x, hn::Set(d, -105.0F)) : AtMost(x, hn::Set(d, 105.0F));
    const V rounder = hn::Set(d, 0x1.8p18F);  // It leaves five bits for a fraction.
    const V biased = hn::MulAdd(x, hn::Set(d, kSign * 1.44269504F), rounder);
    const V n = biased - rounder;
    const V r = hn::NegMulAdd(n, hn::Set(d, kSign * kLn2Low),
                              hn::NegMulAdd(n, hn::Set(d, kSign * kLn2High), x));
    const V power{_mm512_scalef_ps(LookUp32(kPowers.data(), biased).raw, n.raw)};
    const V rest = Polynomial(d, r, 1.0F, kSign * 1.0000147F, 0.5F);
    return kAdds ? hn::MulAdd(power, rest, term) : power * rest;
  }
#endif
  const auto [power, fraction] =
      SplitExp(d, AtLeast(kSign > 0 ? x : hn::Neg(x), hn::Set(d, -88.0F)));
  return kAdds ? hn::MulAdd(power, fraction + hn::Set(d, 1.0F), term)
               : hn::MulAdd(power, fraction, power);
}

// Exp for x <= 0, which is cheaper.
template <class D, class V>
HWY_INLINE V ExpOfNegative(D d, V x) {
  return ExpPlus<false>(d, x, x);
}

// The same with a relative error below 1e-4, for results that are rounded to a narrow type.
template <class D, class V>
HWY_INLINE V RoughExpOfNegative(D d, V x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (hn::MaxLanes(D()) == 16) {
    const V exponent = x * hn::Set(d, 1.44269504F);
    const V fraction{_mm512_reduce_ps(exponent.raw, _MM_FROUND_TO_NEG_INF)};
    // 2^f on [0, 1].
    const V rest = Polynomial(d, fraction, 0.99992522F, 0.69583354F, 0.22606716F, 0.07802452F);
    return V{_mm512_scalef_ps(rest.raw, exponent.raw)};
  }
#endif
  const V bits = AtLeast(x * hn::Set(d, 1.44269504F), hn::Set(d, -127.0F));
  const V rounder = hn::Set(d, 0x1.8p23F + 127);
  const V biased = bits + rounder;
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), biased));
  // 2^f on |f| <= 1/2.
  return Polynomial(d, bits - (biased - rounder), 0.99992807F, 0.69326099F, 0.24261112F,
                    0.055171624F) *
         hn::BitCast(d, power);
}

// Results below 4e-38 may be zero.
template <class D, class V>
HWY_INLINE V Exp(D d, V x) {
  // 2^128 is no float, although the largest results need it: halve the power and double at the end.
  const auto [power, fraction] = SplitExp<1>(d, Clamp(d, x, -87.3F, 89.0F));
  const V half = hn::MulAdd(power, fraction, power);
  return half + half;
}

// Expm1 for x <= 0.
template <class D, class V>
HWY_INLINE V Expm1OfNegative(D d, V x) {
  const auto [power, fraction] = SplitExp(d, AtLeast(x, hn::Set(d, -88.0F)));
  return hn::MulAdd(power, fraction, power - hn::Set(d, 1.0F));
}

template <class D, class V>
HWY_INLINE V Expm1(D d, V x) {
  const auto [power, fraction] = SplitExp<1>(d, Clamp(d, x, -87.3F, 89.0F));
  const V half = hn::MulAdd(power, fraction, power - hn::Set(d, 0.5F));
  return hn::IfThenElse(hn::Abs(x) < hn::Set(d, 0.25F), fraction, half + half);
}

template <class D, class V>
HWY_INLINE V Log(D d, V x) {
  using Limits = std::numeric_limits<float>;
  const hn::RebindToSigned<D> ints;
  // x = 2^n * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).
  const auto bits = hn::BitCast(ints, hn::Abs(x));
  const auto sqrt_half = hn::Set(ints, 0x3f3504f3);
  const auto offset = bits - sqrt_half;
  const V n = hn::ConvertTo(d, hn::ShiftRight<23>(offset));
  const V f =
      hn::BitCast(d, hn::And(offset, hn::Set(ints, 0x7fffff)) + sqrt_half) - hn::Set(d, 1.0F);
  // (log(1 + f) - f) / f^2.
  const V tail = Polynomial(d, f, -0.49999988F, 0.33333325F, -0.250016F, 0.20002002F, -0.16608754F,
                            0.1418115F, -0.13244762F, 0.12909202F, -0.076235786F);
  V y = hn::MulAdd(tail, f * f, n * hn::Set(d, kLn2Low)) + f;
  y = hn::MulAdd(n, hn::Set(d, kLn2High), y);
  y = hn::IfThenElse(x < hn::Set(d, Limits::min()), hn::Set(d, -Limits::infinity()), y);
  y = hn::IfThenElse(x < hn::Zero(d), hn::Set(d, Limits::quiet_NaN()), y);
  return hn::IfThenElse(x < hn::Set(d, Limits::infinity()), y, x);
}

template <class D, class V>
HWY_INLINE V Log1p(D d, V x) {
  const V one = hn::Set(d, 1.0F);
  const V sum = x + one;
  // The ratio makes up for what the sum lost in rounding.
  const V y = Log(d, sum) * (x / (sum - one));
  const V infinity = hn::Set(d, std::numeric_limits<float>::infinity());
  return hn::IfThenElse(hn::Or(sum == one, sum == infinity), x, y);
}

template <class D, class V>
HWY_INLINE V Tanh(D d, V x) {
  const V e = Expm1OfNegative(d, hn::Abs(x) * hn::Set(d, -2.0F));
  return hn::CopySign(e / (e + hn::Set(d, 2.0F)), x);
}

// 1 + exp(-x), which may be infinite from 2e38 on.
template <class D, class V>
HWY_INLINE V SigmoidDenominator(D d, V x) {
  return ExpPlus<true, -1>(d, AtLeast(x, hn::Set(d, -89.0F)), hn::Set(d, 1.0F));
}

template <class D, class V>
HWY_INLINE V Sigmoid(D d, V x) {
  return hn::Set(d, 1.0F) / SigmoidDenominator(d, x);
}

template <class D, class V>
HWY_INLINE V Softplus(D d, V x) {
  return AtLeast(x, hn::Zero(d)) + Log1p(d, ExpOfNegative(d, hn::Neg(hn::Abs(x))));
}

template <class D, class V>
HWY_INLINE V Erf(D d, V x) {
  const V a = AtMost(hn::Abs(x), hn::Set(d, 4.2F));
  // log(erfc(a)) / a on [0, 4.2], beyond which erf rounds to 1.
  const V slope = Polynomial(d, a, -1.1283792F, -0.63661444F, -0.102838494F, 0.019417826F,
                             -0.00037720535F, -0.001102484F, 0.00031937213F, -3.110121e-05F);
  return hn::CopySign(Expm1OfNegative(d, slope * a), x);
}

// Within 8 ulp.
template <class D, class V>
HWY_INLINE V Erfc(D d, V x) {
  const V two = hn::Set(d, 2.0F);
  const V a = AtMost(hn::Abs(x), hn::Set(d, 10.2F));
  const V t = two / (two + a);
  // erfc(a) * exp(a^2) / t for a in [0, 10.2].
  const V scaled =
      Polynomial(d, t - hn::Set(d, 0.5F), 0.51079136F, 0.6871609F, 0.55893993F, 0.14574365F,
                 -0.17188132F, -0.10303407F, 0.09543238F, 0.0484494F, -0.059403993F);
  // exp would magnify the rounding of a^2, so it is split at the upper 12 bits of a.
  const V high = hn::And(a, hn::BitCast(d, hn::Set(hn::RebindToUnsigned<D>(), 0xfffff000U)));
  const V gaussian =
      ExpOfNegative(d, hn::Neg(high * high)) * ExpOfNegative(d, (high - a) * (high + a));
  const V y = scaled * t * gaussian;
  return hn::IfThenElse(x < hn::Zero(d), two - y, y);
}

// The error is below 2e-7 * |x|.
template <class D, class V>
HWY_INLINE V Gelu(D d, V x) {
  const V a = AtMost(hn::Abs(x), hn::Set(d, 14.5F));
  // log(erfc(a / sqrt(2))) / a on [0, 14.5], beyond which erfc underflows.
  const V slope = Polynomial(d, a, -0.7978912F, -0.3182341F, -0.036615476F, 0.005255145F,
                             -0.00038113727F, -1.0631907e-05F, 3.3821586e-06F, -1.3542707e-07F);
  const V tail = ExpOfNegative(d, hn::MulAdd(slope, a, hn::Set(d, -0.69314718F)));
  return hn::NegMulAdd(a, tail, AtLeast(x, hn::Zero(d)));
}

// The error is below 2e-7 * |x|.
template <class D, class V>
HWY_INLINE V GeluTanh(D d, V x) {
  // (1 + tanh(u)) / 2 = sigmoid(2u), and u = sqrt(2 / pi) * (x + 0.044715 x^3).
  return x / SigmoidDenominator(d, x * Polynomial(d, x * x, 1.59576912F, 0.0713548163F));
}

// sin(x + kQuarterTurns * pi / 2), for |x| <= kLargestAngle only. The error is below 2e-7.
inline constexpr float kLargestAngle = 8192;

template <int kQuarterTurns, class D, class V>
HWY_INLINE V ShiftedSin(D d, V x) {
  const V rounder = hn::Set(d, 0x1.8p23F + kQuarterTurns);
  const V biased = hn::MulAdd(x, hn::Set(d, 0.63661977F), rounder);
  const V n = biased - rounder;
  // pi / 2, in parts whose products with n are exact.
  V r = hn::NegMulAdd(n, hn::Set(d, 0x1.92p0F), x);
  r = hn::NegMulAdd(n, hn::Set(d, 0x1.fb4p-12F), r);
  r = hn::NegMulAdd(n, hn::Set(d, 0x1.444p-24F), r);
  r = hn::NegMulAdd(n, hn::Set(d, 0x1.68c234p-39F), r);
  // On |r| <= pi / 4.
  const V s = r * r;
  const V sin = r * Polynomial(d, s, 1.0F, -0.16666655F, 0.008332188F, -0.00019517995F);
  const V cos = Polynomial(d, s, 1.0F, -0.5F, 0.041666646F, -0.0013887301F, 2.4430663e-05F);
  const hn::RebindToUnsigned<D> bits;
  const auto quadrant = hn::BitCast(bits, biased);
  const auto is_odd = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(bits, 1)));
  const V sign = hn::BitCast(d, hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant)));
  return hn::Xor(hn::IfThenElse(is_odd, cos, sin), sign);
}

template <class D, class V>
HWY_INLINE V Rounded(D d, V x, const Rounding& rounding) {
  const V steps = hn::Round(hn::Mul(x, hn::Set(d, rounding.inverse)));
  return hn::Mul(Clamp(d, steps, rounding.least, rounding.greatest), hn::Set(d, rounding.scale));
}

// `alpha` is Activation::alpha in every lane.
template <Activation::Kind kKind, class D, class V>
HWY_INLINE V ActivateAs([[maybe_unused]] D d, V x, [[maybe_unused]] V alpha) {
  using enum Activation::Kind;
  if constexpr (kKind == kRelu) {
    return AtLeast(x, hn::Zero(d));
  } else if constexpr (kKind == kRelu6) {
    return Clamp(d, x, 0, 6);
  } else if constexpr (kKind == kLeakyRelu) {
    return hn::IfThenElse(x > hn::Zero(d), x, x * alpha);
  } else if constexpr (kKind == kElu) {
    return hn::IfThenElse(x < hn::Zero(d), Expm1OfNegative(d, x), x);
  } else if constexpr (kKind == kSigmoid) {
    return Sigmoid(d, x);
  } else if constexpr (kKind == kTanh) {
    return Tanh(d, x);
  } else if constexpr (kKind == kSwish) {
    return x / SigmoidDenominator(d, x);
  } else if constexpr (kKind == kHardSwish) {
    return x * Clamp(d, Polynomial(d, x, 0.5F, 1.0F / 6), 0, 1);
  } else if constexpr (kKind == kGelu) {
    return Gelu(d, x);
  } else if constexpr (kKind == kGeluTanh) {
    return GeluTanh(d, x);
  } else {
    return x;
  }
}

// Returns function<kind>(), so that a loop can be compiled for each activation:
//   WithKind(activation.kind, [&]<Activation::Kind kKind>() HWY_ATTR { ... ActivateAs<kKind> ...
//   });
template <class F>
HWY_INLINE decltype(auto) WithKind(Activation::Kind kind, const F& function) {
  using enum Activation::Kind;
  // clang-format off
  switch (kind) {
    case kRelu: return function.template operator()<kRelu>();
    case kRelu6: return function.template operator()<kRelu6>();
    case kLeakyRelu: return function.template operator()<kLeakyRelu>();
    case kElu: return function.template operator()<kElu>();
    case kSigmoid: return function.template operator()<kSigmoid>();
    case kTanh: return function.template operator()<kTanh>();
    case kSwish: return function.template operator()<kSwish>();
    case kHardSwish: return function.template operator()<kHardSwish>();
    case kGelu: return function.template operator()<kGelu>();
    case kGeluTanh: return function.template operator()<kGeluTanh>();
    case kNone: case kRound: break;  // The second has more parameters. See Rounded.
  }
  // clang-format on
  return function.template operator()<kNone>();
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
