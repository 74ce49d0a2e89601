#pragma once

#include <string>

#include "framework/instance.h"
#include "framework/resources.h"

namespace ab {

// The name of the resource that an op makes. One without a `shared_name` belongs to its node, and
// an eager op has no node.
inline std::string SharedNameOf(const OpInstance& instance) {
  const std::string& shared_name = instance.attrs.GetString("shared_name");
  if (!shared_name.empty()) return shared_name;
  return instance.name.empty() ? std::string(Resources::kAnonymous) : "_" + instance.name;
}

}  // namespace ab
