#pragma once

#include <anabranch/anabranch.h>
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace anabranch::data {

// The context's CPUs, or if the model is on an accelerator, as many of those from its own on.
inline std::vector<std::string> ReplicaDevices(const Model& model, const Context& context) {
  std::vector<std::string> cpus = context.devices();
  std::vector<std::string> others = context.accelerators();
  others.erase(others.begin(), std::ranges::find(others, model.device()));
  if (others.empty()) return cpus;
  if (others.size() < cpus.size()) {
    throw Error(TF_INVALID_ARGUMENT, fmt::format("{} replicas need a device each, and there are {} "
                                                 "from {} on. Ask for fewer, or for the CPU.",
                                                 cpus.size(), others.size(), others.front()));
  }
  others.resize(cpus.size());
  return others;
}

}  // namespace anabranch::data
