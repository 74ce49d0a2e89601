// One op on a device, for the shapes that it has in this call.
#pragma once

#include <span>

#include "framework/instance.h"
#include "tensor/tensor.h"

namespace ab::pjrt {

class Device;

// False if the op is one for the host, which also names what is wrong with bad inputs. Reading a
// variable moves it to the device.
bool TryRun(const Device& device, const OpInstance& instance, std::span<Tensor* const> inputs,
            std::span<Tensor* const> outputs);

}  // namespace ab::pjrt
