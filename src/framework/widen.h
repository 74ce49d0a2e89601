// Runs a float kernel on half and bfloat16 tensors, so that no kernel is compiled for those.
#pragma once

#include "framework/call.h"
#include "framework/site.h"

namespace ab {

bool NeedsWidening(const Site& site);

// A kernel that converts the 16-bit inputs to float, runs the op, and rounds the outputs back.
Kernel PrepareWidened(const Site& site);

}  // namespace ab
