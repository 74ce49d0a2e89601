#pragma once

#include "stablehlo/builder.h"

namespace ab::stablehlo {

// XLA's convolution. Each list of axes is in our order: [batch, spatial..., channels] for an image,
// and [spatial..., inputs, outputs] for the filter.
struct Convolution {
  Term Of(const Term& input, const Term& filter) const;

  Dims input_axes;
  Dims filter_axes;
  Dims output_axes;
  Dims strides;
  Term padding;  // A pair for each spatial axis.
  Dims input_dilations;
  Dims filter_dilations;
  Dims reversed{};  // Of the filter's spatial axes, those that are.
  int64_t groups = 1;
  int64_t batch_groups = 1;
  bool has_one_input_each = false;  // Whether that is known of the groups.
};

}  // namespace ab::stablehlo
