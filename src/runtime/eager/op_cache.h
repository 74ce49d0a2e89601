// Each thread's prepared eager ops. A prepared op depends on no context, so all contexts share
// them.
#pragma once

#include <memory>

#include "framework/prepared.h"
#include "runtime/eager/operation.h"

namespace ab {

// The op for the attributes and input types of `operation`, which names a primitive op. It is valid
// until this thread's next call.
DynamicOp& CachedOp(const Operation& operation);

void ClearThisThreadsOpCache();

}  // namespace ab
