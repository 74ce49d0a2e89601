#pragma once

#include "runtime/eager/operation.h"

namespace ab {

// A device that a client implements. It sees each op that is placed on it or given its tensors.
class CustomDevice {
 public:
  virtual ~CustomDevice() = default;

  virtual Handles Execute(const Operation& operation, int most_outputs) = 0;
  virtual HandlePtr CopyOnto(Context& context, Handle& tensor) = 0;
  virtual HandlePtr CopyOff(Context& context, Handle& tensor, const DeviceName& target) = 0;
  virtual HandlePtr Pack(Context& context, const Handles& tensors) = 0;

  // Whether an op that has inputs on this device, but was not placed here, should run here.
  // Otherwise those inputs are copied off.
  virtual bool Pins(const Operation& operation) = 0;
};

// A device of another process. An op goes there if it is placed there or uses a resource of it, and
// its other inputs are copied over.
class RemoteDevice : public CustomDevice {
 public:
  // Execute in two halves: handles for the outputs, and then the run that settles them. Without
  // `waits`, that returns once the op is on its way.
  virtual Handles Promise(const Operation& operation, int most_outputs) = 0;
  virtual void RunPromised(const Operation& operation, const Handles& outputs, bool waits) = 0;

  // Waits for what is on its way. Throws the first error that no caller has waited for, once.
  virtual void Wait() = 0;
};

}  // namespace ab
