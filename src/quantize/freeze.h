#pragma once

#include "runtime/session/session.h"

namespace ab::quantize {

// The request with the variables' values as constants. Throws UNIMPLEMENTED if it changes a
// variable or needs another kind of resource.
Program Frozen(Session& session, const Session::Request& request);

}  // namespace ab::quantize
