// The cores that a thread may use.
#pragma once

#include "base/os/threading.h"

namespace ab {

struct Cores {
  os::CoreSet mask;  // The thread's affinity.
  int count;         // Of those, as many as the control group's quota pays for.
};

// This thread's. A change of its affinity shows within a few milliseconds.
const Cores& AvailableCores();

}  // namespace ab
