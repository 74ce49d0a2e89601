// What the compiler's ops _Dense, _Conv2D and _DepthwiseConv2D have in common. Their inputs are
// (input, weights, scale, bias, residual), of which the last three are lists of one tensor or none,
// and they compute activation(op(input, weights) * scale + bias + residual). A leaky ReLU may have
// `slopes`, one for each channel, in place of `alpha`. The attribute `precision` is a Precision. An
// input of bytes lies on the grid of `input_scale` and `input_zero`, and the output may then be
// bytes too, on that of `rounding`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compute/simd/epilogue.h"
#include "framework/op.h"

namespace ab {

// Defines such an op. `attrs` are its own attributes, in the language of framework/definition.h.
Op DefineFused(std::string_view name, std::string_view attrs);

compute::Rounding RoundingOf(const Attrs& attrs);
// From the attributes `activation`, `alpha` and `rounding`.
compute::Activation ActivationOf(const Attrs& attrs);

// Where an op finds its epilogue. An op with only two inputs and no `activation` has none.
class FusedEpilogue {
 public:
  explicit FusedEpilogue(const Site& site);

  // For shape rules: throws INVALID_ARGUMENT unless the inputs suit an output of this shape.
  void Check(const Site& site, const Shape& output) const;

  // The op's input i is the call's input i + shift.
  compute::Epilogue Of(const Call& call, int shift = 0) const {
    const auto data = [&](int input) {
      return input < 0 ? nullptr : call.input(input + shift).data<float>();
    };
    return {data(scale_), data(bias_), data(residual_), activation_,
            slopes_.empty() ? nullptr : slopes_.data()};
  }

 private:
  // Input numbers, or -1.
  int scale_ = -1;
  int bias_ = -1;
  int residual_ = -1;
  compute::Activation activation_;
  std::vector<float> slopes_;
};

}  // namespace ab
