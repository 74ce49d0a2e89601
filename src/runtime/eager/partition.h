// Functions over several devices.
//
// A step goes where its resources are, or else where its node asks to be, or else where the call
// is. Each run of steps on one device becomes a function of its own, and the caller sends these off
// in order. Every task so sees the one order of the whole program, and none can wait for a tensor
// that it has yet to make possible, as sequential plans joined by _Send and _Recv could.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "base/fork.h"
#include "runtime/eager/operation.h"

namespace ab {

class Partition {
 public:
  // `devices` has one for each step.
  Partition(Program program, const std::vector<const DeviceName*>& devices,
            const std::string& name);

  size_t num_outputs() const { return whole_.outputs.size(); }

  // `start` runs a part of so many outputs, or sends it on its way.
  Handles Run(const Operation& call, FunctionRef<Handles(const Operation&, int)> start) const;
  // Waits for the parts that are on other tasks.
  void Wait(Context& context) const;

 private:
  struct Part {
    const DeviceName* device;
    std::shared_ptr<Callable> function{};
    std::vector<ValueId> inputs{};
    std::vector<ValueId> outputs{};
  };

  Program whole_;  // Without its steps.
  std::vector<Part> parts_;
};

// Those that a context has made lately. Any thread may use it.
class Partitions {
 public:
  // Null unless the op is a function with steps that are not on `device`.
  std::shared_ptr<const Partition> Find(const Operation& call, const DeviceName& device);

 private:
  struct Entry {
    std::weak_ptr<Callable> function;
    Attrs attrs;
    std::vector<const DeviceName*> places;  // Of the call, and of each input that is a resource.
    std::shared_ptr<const Partition> partition;
  };

  Mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace ab
