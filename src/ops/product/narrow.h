#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/kernels.h"
#include "framework/op.h"

namespace ab {

// Those of the attribute `precision`, if a user has asked for it and this CPU has any.
const compute::NarrowKernels* KernelsThatMayRound(const Attrs& attrs);

// For a _Dense or a _Conv2D of floats. Null unless its attributes allow some that are faster.
const compute::NarrowKernels* ChooseNarrowKernels(const Attrs& attrs,
                                                  const compute::ConvShape& shape);

// The kernel of a _Dense, a _Conv2D or a _DepthwiseConv2D whose input is bytes, or whose precision
// is narrow. Null if it is floats and stays so, as where that is faster or the weights are no
// constant.
Kernel PrepareNarrow(const Site& site, const compute::ConvShape& shape, bool is_transposed = false);

}  // namespace ab
