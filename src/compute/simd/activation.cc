#include "compute/simd/activation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/text.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/simd/activation.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
namespace {

// The normal distribution's tail beyond `a`, as a polynomial around each multiple of a quarter.
// That has the error of Gelu, and takes half of its time.
class NormalTail {
 public:
  static constexpr float kEnd = 7.75F;  // From here on it is zero.

  NormalTail() {
    for (int i = 0; i < kPieces - 1; ++i) {
      // Taylor's series, whose fifth power is shared out among the odd ones below it.
      const double a = i / 4.0;
      const double density = std::exp(-a * a / 2) / std::sqrt(2 * std::numbers::pi);
      const double fifth = -density * (a * a * (a * a - 6) + 3) / 120;
      const double terms[] = {std::erfc(a / std::numbers::sqrt2) / 2,
                              -density - fifth * 5 / 16 / (64 * 64), density * a / 2,
                              -density * (a * a - 1) / 6 + fifth * 20 / 16 / 64,
                              density * a * (a * a - 3) / 24};
      for (int power = 0; power < kTerms; ++power)
        terms_[power][i] = static_cast<float>(terms[power]);
    }
  }

  HWY_INLINE hn::Vec512<float> operator()(hn::Vec512<float> a) const {
    const hn::Vec512<float> piece = a + hn::Set(hn::Full512<float>(), 0x1p21F);
    const hn::Vec512<float> rest{_mm512_reduce_ps(a.raw, 2 << 4)};
    auto sum = LookUp32(terms_[kTerms - 1], piece);
    HWY_UNROLL(4)
    for (int power = kTerms - 2; power >= 0; --power)
      sum = hn::MulAdd(sum, rest, LookUp32(terms_[power], piece));
    return sum;
  }

 private:
  static constexpr int kPieces = 32;
  static constexpr int kTerms = 5;

  alignas(64) float terms_[kTerms][kPieces] = {};
};

}  // namespace
#endif

HWY_FLATTEN void ActivateMatrix(const Activation& activation, const float* in, float* out,
                                int64_t rows, int64_t columns, int64_t stride) {
  const hn::ScalableTag<float> d;
  const auto apply = [&](const auto& function) HWY_ATTR {
    for (int64_t row = 0; row < rows; ++row)
      Transform(d, in + row * stride, out + row * stride, columns, function);
  };
  if (activation.kind == Activation::Kind::kRound)
    return apply([d, rounding = activation.rounding](auto x)
                     HWY_ATTR { return Rounded(d, x, rounding); });
#if HWY_TARGET == HWY_AVX3
  if (activation.kind == Activation::Kind::kGelu) {
    static const NormalTail tail;
    return apply([&](auto x) HWY_ATTR {
      const auto a = AtMost(hn::Abs(x), hn::Set(d, NormalTail::kEnd));
      return hn::NegMulAdd(a, tail(a), AtLeast(x, hn::Zero(d)));
    });
  }
#endif
  const auto alpha = hn::Set(d, activation.alpha);
  WithKind(activation.kind, [&]<Activation::Kind kKind>() HWY_ATTR {
    apply([&](auto x) HWY_ATTR { return ActivateAs<kKind>(d, x, alpha); });
  });
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

Activation ParseActivation(std::string_view name, float alpha) {
  // In the order of Activation::Kind.
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"none", "relu", "relu6", "leaky_relu", "elu", "sigmoid", "tanh", "swish", "hard_swish",
       "gelu", "gelu_tanh", "round"});
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    throw InvalidArgument("there is no activation '{}'; the choices are {}", name, Choices(kNames));
  }
  return {static_cast<Activation::Kind>(found - kNames.begin()), alpha};
}

void Activate(const Activation& activation, const float* in, float* out, int64_t count) {
  if (activation.kind == Activation::Kind::kNone && in == out) return;
  AB_DISPATCH(ActivateMatrix)(activation, in, out, 1, count, 0);
}

void ActivateRows(const Activation& activation, float* values, int64_t rows, int64_t columns,
                  int64_t stride) {
  if (columns == stride) return Activate(activation, values, values, rows * columns);
  AB_DISPATCH(ActivateMatrix)(activation, values, values, rows, columns, stride);
}

}  // namespace ab::compute
#endif
