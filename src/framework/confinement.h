// Keeps a model's ops to one folder. The rule is written into each op that could be given a path,
// so that it holds wherever the op ends up: folded, inlined, differentiated or on another task.
#pragma once

#include "framework/instance.h"

namespace ab {

// The instance, with leave to read inside `folder` and perhaps to write there.
InstancePtr Confined(InstancePtr instance, const std::string& folder, bool may_write);

// The kernel, held to what its instance says.
Kernel WithConfinement(const OpInstance& instance, Kernel kernel);

}  // namespace ab
