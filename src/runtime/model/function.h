#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/eager/callable.h"
#include "runtime/model/signatures.h"
#include "runtime/session/session.h"

namespace ab {

// A signature as an eager function. On each device it runs on a mirror of the session's variables,
// which is made on first use and which all functions with this `model_id` share. A mirror shares
// its memory, and so its packed weights, with the session until one of them writes.
std::shared_ptr<Callable> MakeModelFunction(std::string name, std::shared_ptr<Session> session,
                                            int64_t model_id, const ModelSignature& signature);

}  // namespace ab
