// XLA's ops that have bodies. Those that our own ops can do, and our fusions know, become those.
#pragma once

#include "stablehlo/builder.h"

namespace ab::stablehlo {

Terms Reduce(const Term& body, const Terms& inputs, const Terms& initial, const Dims& axes);

// `window` is five terms: the sizes, the strides, the dilations of the inputs and of the window,
// and the padding in pairs.
Terms ReduceWindow(const Term& body, const Terms& inputs, const Terms& initial, Terms window);

Term SelectAndScatter(const Term& select, const Term& scatter, const Terms& operand_source_initial,
                      const Term& sizes, const Term& strides, const Term& padding);

}  // namespace ab::stablehlo
