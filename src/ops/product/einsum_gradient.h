#pragma once

#include "framework/gradient.h"

namespace ab {

Symbols EinsumGradient(const Backward& b);

}  // namespace ab
