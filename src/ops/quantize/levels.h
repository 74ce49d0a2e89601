// What the FakeQuant ops round to.
#pragma once

#include <algorithm>
#include <cmath>

#include "framework/site.h"

namespace ab {

// How a value is measured in steps. That decides which way one near a tie goes, and ties are common
// where the input was itself quantised, so each op does as TensorFlow's does.
enum class Scaling : uint8_t { kDivide, kMultiply };

// The levels of a range, which is moved so that zero is one of them.
class Levels {
 public:
  Levels(const Attrs& attrs, float low, float high) : is_set_(low != 0 || high != 0) {
    const float first = attrs.GetBool("narrow_range") ? 1 : 0;
    const auto last = static_cast<float>((1 << attrs.GetInt("num_bits")) - 1);
    step_ = (high - low) / (last - first);
    inverse_step_ = (last - first) / (high - low);
    const float zero = std::round(std::clamp(first - low / step_, first, last));
    low_ = (first - zero) * step_;
    high_ = (last - zero) * step_;
    steps_to_zero_ = zero - first;
  }

  // The level nearest to x is Value(floor(Place(x))).
  template <Scaling kScaling>
  float Place(float x) const {
    const float above_low = std::max(std::min(x, high_), low_) - low_;
    if constexpr (kScaling == Scaling::kDivide) return above_low / step_ - steps_to_zero_ + 0.5F;
    // The product is exact, as in a fused multiply-add.
    return static_cast<float>(double{above_low} * inverse_step_ - steps_to_zero_) + 0.5F;
  }
  float Value(float steps) const { return is_set_ ? steps * step_ : 0; }

  float step() const { return step_; }
  float steps_to_zero() const { return steps_to_zero_; }

 private:
  bool is_set_;  // A range is empty until training sets it, and gives zeros.
  float low_;
  float high_;
  float step_;
  float inverse_step_;
  float steps_to_zero_;
};

}  // namespace ab
