#pragma once

#include "cli/commands.h"

namespace anabranch::cli {

// The replicas that the arguments ask for: local ones like the model's device, or a cluster's.
struct Placement {
  Placement(const ModelArguments& arguments, const Model& model);

  Context context;
  ParallelDevice device;
};

}  // namespace anabranch::cli
