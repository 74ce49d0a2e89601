// Replaces groups of steps by single ones that make fewer trips to memory. A fusion matches the
// structure of a specialised program, never a name or a size.
#pragma once

#include "compiler/program.h"
#include "framework/precision.h"

namespace ab {

// Runs every fusion, in bodies too.
void Fuse(Program& program, Precision precision);

}  // namespace ab
