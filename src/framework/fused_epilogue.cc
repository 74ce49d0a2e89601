#include "framework/fused_epilogue.h"

namespace ab {

Op DefineFused(std::string_view name, std::string_view attrs) {
  return Define(fmt::format(
      "{}(input: Tin, weights: float, scale: Nscale*float, bias: Nbias*float, "
      "residual: Nresidual*float) -> (output: Tout) where Tin: {{float, uint8}} = float; Tout: "
      "{{float, uint8}} = float; Nscale: int >= 0; Nbias: int >= 0; "
      "Nresidual: int >= 0; activation: string = 'none'; alpha: float = 0; rounding: list(float) = "
      "[]; slopes: list(float) = []; precision: int = 0; "
      "input_scale: float = 0; input_zero: int = 0; {}",
      name, attrs));
}

compute::Rounding RoundingOf(const Attrs& attrs) {
  const auto& numbers = attrs.GetFloats("rounding");
  Require(numbers.size() == 4, "the attribute 'rounding' must have 4 numbers, not {}",
          numbers.size());
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

compute::Activation ActivationOf(const Attrs& attrs) {
  compute::Activation activation =
      compute::ParseActivation(attrs.GetString("activation"), attrs.GetFloat("alpha"));
  if (activation.kind == compute::Activation::Kind::kRound) activation.rounding = RoundingOf(attrs);
  return activation;
}

FusedEpilogue::FusedEpilogue(const Site& site) {
  if (site.instance().op->signature().FindAttr("Nresidual") == nullptr) return;
  const Attrs& attrs = site.attrs();
  int next = 2;
  const auto take = [&](std::string_view name) {
    const int64_t count = attrs.GetInt(name);
    Require(count <= 1, "the attribute '{}' must be 0 or 1, not {}", name, count);
    return count == 1 ? next++ : -1;
  };
  scale_ = take("Nscale");
  bias_ = take("Nbias");
  residual_ = take("Nresidual");
  slopes_ = attrs.GetFloats("slopes");
  if (slopes_.empty()) activation_ = ActivationOf(attrs);
  Require(slopes_.empty() || (attrs.GetString("activation") == "leaky_relu" &&
                              attrs.GetInt("precision") == 0 && site.dtype(0) == DType::kFloat),
          "only a leaky ReLU in float32 has 'slopes'");
}

void FusedEpilogue::Check(const Site& site, const Shape& output) const {
  const auto check = [&](int input, int64_t size) {
    if (input < 0) return;
    Require(Compatible(site.partial_shape(input).num_elements(), size),
            "'{}' has the shape {}, but needs {} elements to suit an output of {}",
            site.input_name(input), site.partial_shape(input), size, output);
  };
  Require(slopes_.empty() || Compatible(output.back(), std::ssize(slopes_)),
          "{} slopes do not suit an output of {}", slopes_.size(), output);
  check(scale_, output.back());
  check(bias_, output.back());
  check(residual_, output.num_elements());
}

}  // namespace ab
