#pragma once

#include <span>

#include "tensor/tensor.h"

namespace ab {

// The items along a new first axis, each padded to `shape` with the scalar `padding`, whose dtype
// they have. An unknown size is the greatest of the items'. Throws INVALID_ARGUMENT for an item of
// another rank, and DATA_LOSS for one that is too large.
Tensor StackPadded(std::span<const Tensor> items, const Shape& shape, const Tensor& padding);

}  // namespace ab
