// What the ops that change a variable's elements share.
#pragma once

#include <string>

#include "framework/op.h"

namespace ab {

// Defines an op that changes the variable in input 0, given as a resource or as a TF1 reference.
// An op on a reference returns it. `check` is the rest of the shape rule, and may be null.
Op DefineWriter(std::string definition, std::function<void(Inference&)> check,
                std::function<Kernel(const Site&)> prepare, Effect effect = Effect::kWrites);

}  // namespace ab
