// A packed tensor stands, on each of several devices, for a tensor that is there. One argument of a
// function can so be a variable that each task has a copy of.
#pragma once

#include "runtime/eager/operation.h"

namespace ab {

// Throws INVALID_ARGUMENT unless they have one dtype and are on different devices.
HandlePtr PackHandles(Context& context, const Handles& components);

inline bool IsPacked(const Handle& tensor) {
  return tensor.custom() != nullptr && &tensor.device() == &DeviceName::Composite();
}

// The tensor itself, unless it is packed. Throws INVALID_ARGUMENT if no component is there.
Handle& ComponentOn(Handle& tensor, const DeviceName& device);

// The op with each input's ComponentOn.
Operation Unpacked(const Operation& operation, const DeviceName& device);

}  // namespace ab
