#pragma once

#include "serve/run/port.h"

namespace anabranch::serve {

// Throws if an address cannot be had.
std::unique_ptr<Port> ListenForGrpc(const Services& services);

}  // namespace anabranch::serve
