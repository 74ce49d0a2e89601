// Floats that stand for bytes, as a quantized model's activations do.
#pragma once

#include <optional>

#include "compiler/fuse/rewriter.h"
#include "compute/narrow/bytes.h"

namespace ab::fuse {

// Whether all of the output's elements are zero, or come from its first input or from what it
// joins.
bool MovesElements(const Rewriter& rewriter, const Step& step);

// That of an _Activation or of an epilogue, if it FitsBytes.
std::optional<compute::Rounding> ByteRoundingOf(const Step& step);

// The grid that all the value's elements lie on, if FuseRoundings' step or a FakeQuant has rounded
// them to one, and they have at most been moved about since.
std::optional<compute::ByteGrid> ByteGridOf(const Rewriter& rewriter, ValueId value);

}  // namespace ab::fuse
