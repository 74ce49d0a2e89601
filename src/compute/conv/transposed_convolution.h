// The transpose of a convolution, which is also its gradient with respect to its input.
#pragma once

#include "compute/conv/convolution.h"

namespace ab::compute {

// `shape` describes the forward convolution: `values` is shaped like its output, and `result` like
// its input. T is float, double or uint32_t. For float, `packed` may be from PackTransposedFilter.
template <class T>
void ConvolveTransposed(const ConvShape& shape, const T* values, const T* filter, T* result,
                        const PackedMatrices* packed = nullptr);

PackedMatrices PackTransposedFilter(const ConvShape& shape, const float* filter,
                                    Lifetime lifetime = Lifetime::kLong);

}  // namespace ab::compute
