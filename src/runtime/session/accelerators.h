#pragma once

#include <vector>

#include "format/proto/config.h"
#include "framework/resources.h"
#include "runtime/session/device_name.h"

namespace ab {

struct Accelerator {
  const DeviceName* name;
  const pjrt::Device* device;
};

// The devices of the PJRT plugins that are loaded, perhaps without the GPUs.
std::vector<Accelerator> Accelerators(bool allows_gpus);

// The one that the config's `device`, or else ANABRANCH_DEVICE, asks for, or else the first. It may
// be the CPU, whose `device` is null. Throws INVALID_ARGUMENT if there is no such device.
Accelerator ChooseAccelerator(const Config& config);

}  // namespace ab
