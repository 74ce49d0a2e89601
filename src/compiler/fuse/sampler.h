// An elementwise function's values at some points. They are computed in double, where no CPU has
// approximations of its own.
#pragma once

#include "compiler/fuse/rewriter.h"

namespace ab::fuse {

// `points(value)` is a vector of doubles for the function's argument, and no tensor for any other
// value. The result is no tensor unless `value` comes from that argument and scalars alone, by at
// most `most_steps` steps.
Tensor Sample(const Rewriter& rewriter, ValueId value, int most_steps,
              FunctionRef<Tensor(ValueId)> points);

}  // namespace ab::fuse
