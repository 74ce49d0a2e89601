// The cores that a thread may use.
#pragma once

#include <sched.h>

#include <string>

namespace ab {

struct Cores {
  cpu_set_t mask;  // The thread's affinity.
  int count;       // Of those, as many as the control group's quota pays for.
};

// This thread's. A change of its affinity shows within a few milliseconds.
const Cores& AvailableCores();

// The tightest CPU quota of this process's control groups and their ancestors, in cores, or
// kMaxThreads. `root` goes in front of every path that is read.
int QuotaCores(const std::string& root = "");

}  // namespace ab
