// Keeps a restricted model's ops to its folder after they have left its session: inlined,
// differentiated or sent to another task, they run in someone else's Environment. So the rule is
// written into each op that uses files.
#pragma once

#include "base/path.h"
#include "framework/instance.h"

namespace ab {

// A restricted model may read inside its folder, and write nowhere.
FileAccess::Rule RestrictedTo(std::string folder);

InstancePtr Confined(InstancePtr instance, const std::string& folder);

// `access`, less what the instance has been denied.
FileAccess WithinConfinement(const OpInstance& instance, const FileAccess& access);

}  // namespace ab
