#include "compute/simd/activation.h"

#include <algorithm>
#include <array>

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

void ActivateArray(Activation activation, const float* in, float* out, int64_t count) {
  const hn::ScalableTag<float> d;
  if (activation.kind == Activation::Kind::kRound) {
    return Transform(d, in, out, count,
                     [&](auto x) HWY_ATTR { return Rounded(d, x, activation.rounding); });
  }
  const auto alpha = hn::Set(d, activation.alpha);
  WithKind(activation.kind, [&]<Activation::Kind kKind>() HWY_ATTR {
    Transform(d, in, out, count, [&](auto x) HWY_ATTR { return ActivateAs<kKind>(d, x, alpha); });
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

void Activate(Activation activation, const float* in, float* out, int64_t count) {
  if (activation.kind == Activation::Kind::kNone && in == out) return;
  AB_DISPATCH(ActivateArray)(activation, in, out, count);
}

}  // namespace ab::compute
#endif
