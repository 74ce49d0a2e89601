#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/kernels.h"
#include "framework/op.h"

namespace ab {

// Null unless the attributes of a _Dense or a _Conv2D allow some that are faster than float32.
const compute::NarrowKernels* ChooseNarrowKernels(const Attrs& attrs,
                                                  const compute::ConvShape& shape);

// The kernel of a _Dense or a _Conv2D in the precision that its attribute allows. Null if it stays
// in float32, as where that is faster or the weights are no constant.
Kernel PrepareNarrow(const Site& site, const compute::ConvShape& shape, bool is_transposed = false);

}  // namespace ab
