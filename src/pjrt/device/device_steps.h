// The two kinds of step through which a plan uses a device.
#pragma once

#include "compiler/program.h"

namespace ab::pjrt {

class Device;

// One step for all of `steps`, which the device compiles as a whole. Their shapes are known.
// `is_needed` says which values are read after them.
Step MakeRegion(Program& program, std::span<const Step> steps, FunctionRef<bool(ValueId)> is_needed,
                const Device& device);

// Has the op run on the device for whatever shapes it meets, or else on the host.
void SendEachCall(Program& program, Step& step, const Device& device);

}  // namespace ab::pjrt
