// What the poolings of every rank have in common.
#pragma once

#include "compute/conv/pool.h"
#include "framework/op.h"
#include "ops/conv/geometry.h"

namespace ab {

// The kernel that pools input 0 with a window of `taps`.
Kernel PreparePooling(const Site& site, compute::Pooling pooling, const WindowAttrs& attrs,
                      const Shape& taps);

}  // namespace ab
