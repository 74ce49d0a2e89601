#include "framework/fused_epilogue.h"

namespace ab {

Op DefineFused(std::string_view name, std::string_view attrs) {
  return Define(fmt::format(
      "{}(input: float, weights: float, scale: Nscale*float, bias: Nbias*float, "
      "residual: Nresidual*float) -> (output: float) where Nscale: int >= 0; Nbias: int >= 0; "
      "Nresidual: int >= 0; activation: string = 'none'; alpha: float = 0; {}",
      name, attrs));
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
  activation_ = compute::ParseActivation(attrs.GetString("activation"), attrs.GetFloat("alpha"));
}

void FusedEpilogue::Check(const Site& site, const Shape& output) const {
  const auto check = [&](int input, int64_t size) {
    if (input < 0) return;
    Require(Compatible(site.partial_shape(input).num_elements(), size),
            "'{}' has the shape {}, but needs {} elements to suit an output of {}",
            site.input_name(input), site.partial_shape(input), size, output);
  };
  check(scale_, output.back());
  check(bias_, output.back());
  check(residual_, output.num_elements());
}

}  // namespace ab
