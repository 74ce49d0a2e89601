#pragma once

#include "compiler/program.h"

namespace ab::pjrt {

class Device;

// Gives the device the steps of a specialised program that it can run, in as few regions as the
// host's steps between them allow.
void Offload(Program& program, const Device& device);

}  // namespace ab::pjrt
