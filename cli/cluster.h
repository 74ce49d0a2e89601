#pragma once

#include "cli/commands.h"

namespace anabranch::cli {

// The replicas that the arguments ask for: local ones, or the devices of a cluster.
struct Placement {
  explicit Placement(const ModelArguments& arguments);

  Context context;
  ParallelDevice device;
};

}  // namespace anabranch::cli
