#pragma once

#include "compiler/fuse/rewriter.h"
#include "compute/narrow/bytes.h"

namespace ab::fuse {

struct ByteTable {
  ValueId input;
  Tensor bytes;  // For each of the input's.
};

// If `value` is an elementwise function of one value that has a grid, and of scalars: that
// function, followed by the rounding.
std::optional<ByteTable> TabulateBytes(
    const Rewriter& rewriter, ValueId value, const compute::Rounding& rounding,
    FunctionRef<std::optional<compute::ByteGrid>(ValueId)> grid_of);

}  // namespace ab::fuse
