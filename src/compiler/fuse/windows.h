#pragma once

#include <optional>
#include <string>

#include "compiler/fuse/rewriter.h"

namespace ab::fuse {

// A box within a tensor.
struct Window {
  Dims begin;
  Shape size;
};

// The one that the step cuts from its input, if it is a slice without gaps.
std::optional<Window> WindowOf(const Rewriter& rewriter, const Step& step);

ValueId EmitSlice(Rewriter& rewriter, ValueId value, const Window& window, const std::string& name);

}  // namespace ab::fuse
