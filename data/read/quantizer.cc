#include "data/read/quantizer.h"

#include <algorithm>
#include <cmath>

#include "data/common/text.h"

namespace anabranch::data {

std::pair<double, double> RealRangeOf(const TensorSpec& spec) {
  const auto [scale, zero] = *spec.quantization;
  const auto [least, greatest] = RangeOf(spec.dtype);
  return {static_cast<double>(least - zero) * scale,
          (static_cast<double>(greatest) - static_cast<double>(zero)) * scale};
}

Tensor Quantize(const Tensor& reals, const TensorSpec& input, const Notes& notes) {
  const auto scale = static_cast<float>(input.quantization->scale);
  const auto zero = static_cast<double>(input.quantization->zero_point);
  const auto least = static_cast<double>(RangeOf(input.dtype).first);
  const auto greatest = static_cast<double>(RangeOf(input.dtype).second);
  const Tensor floats = Converted(reals, TF_FLOAT);
  const Tensor steps = Tensor::Zeros(TF_DOUBLE, reals.shape());
  int64_t clipped = 0;
  for (double* to = steps.values<double>().data(); const float real : floats.values<float>()) {
    if (std::isnan(real)) throw BadInput("'{}' is quantized, and so cannot take NaN", input.name);
    const double step = std::nearbyint(real / scale) + zero;
    *to = std::clamp(step, least, greatest);
    // A range such as -1 to 1 always has one end a step outside.
    clipped += std::abs(*to++ - step) > 1 ? 1 : 0;
  }
  if (clipped > 0) {
    const auto [low, high] = RealRangeOf(input);
    notes.Count(fmt::format("clipped # value(s) to the range of '{}', {:.4g} to {:.4g}", input.name,
                            low, high),
                {}, clipped);
  }
  return Converted(steps, input.dtype);
}

Tensor Dequantize(const Tensor& stored, const AB_Quantization& quantization) {
  Tensor reals = detail::Copy(Converted(stored, TF_FLOAT));
  for (float& x : reals.values<float>())
    x = (x - static_cast<float>(quantization.zero_point)) * static_cast<float>(quantization.scale);
  return reals;
}

Tensor Quantizer::Fit(const Tensor& numbers, bool look_real) {
  if (!input_.quantization || numbers.dtype() == TF_STRING || IsComplex(numbers.dtype()))
    return numbers;
  if (!is_told_ && numbers.dtype() == input_.dtype) return numbers;
  if (!is_told_ && are_real_ != true) {
    const auto [low, high] = RealRangeOf(input_);
    const auto [least, greatest] = RangeOf(input_.dtype);
    const Tensor wide = Converted(numbers, TF_DOUBLE);
    bool may_be_stored = true;
    bool may_be_real = true;
    for (const double x : wide.values<double>()) {
      may_be_stored &= x == std::floor(x) && x >= static_cast<double>(least) &&
                       x <= static_cast<double>(greatest);
      may_be_real &= x >= std::floor(low) && x <= std::ceil(high);
    }
    if (are_real_ == false && !may_be_stored) {
      throw BadInput(
          "the first rows for '{}' were the integers that it stores, and later ones are not. If "
          "all are real numbers, add --quantized real.",
          input_.name);
    }
    are_real_ = are_real_.value_or(!may_be_stored || (may_be_real && look_real));
    notes_.Say(fmt::format(
        fmt::runtime(*are_real_
                         ? "the numbers for '{}' are quantized with its scale {:.6g} and zero "
                           "point {}. If they are already, add --quantized stored."
                         : "the numbers for '{}' are taken as quantized already (scale "
                           "{:.6g}, zero point {}). If they are not, add --quantized real."),
        input_.name, input_.quantization->scale, input_.quantization->zero_point));
  }
  return *are_real_ ? Quantize(numbers, input_, notes_) : numbers;
}

}  // namespace anabranch::data
