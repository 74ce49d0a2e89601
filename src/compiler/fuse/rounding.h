// Floats that stand for bytes, as a quantized model's activations do.
#pragma once

#include <optional>

#include "compiler/fuse/rewriter.h"
#include "compute/narrow/kernels.h"

namespace ab::fuse {

// The grid that all the value's elements lie on, if FuseRoundings' step or a FakeQuant has rounded
// them to one, and they have at most been moved about since.
std::optional<compute::ByteGrid> ByteGridOf(const Rewriter& rewriter, ValueId value);

}  // namespace ab::fuse
