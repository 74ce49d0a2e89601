#pragma once

#include "serve/run/port.h"

namespace anabranch::serve {

// An empty path means no metrics. Throws if the address cannot be had.
std::unique_ptr<Port> ListenForRest(const Services& services, std::string metrics_path);

}  // namespace anabranch::serve
