#pragma once

#include "ops/xla/body.h"

namespace ab::xla {

// Combines each element of the updates into the element of the targets at its place, in order.
// Those at a negative place are dropped.
void ScatterElements(const Body& body, const Tensors& updates, std::span<const int64_t> places,
                     Tensors& targets);

}  // namespace ab::xla
