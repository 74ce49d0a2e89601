#pragma once

#include <memory>
#include <string>

#include "runtime/eager/callable.h"
#include "runtime/model/mirrors.h"
#include "runtime/model/signatures.h"
#include "runtime/session/session.h"

namespace ab {

// A signature as an eager function. On each device it runs on that device's mirror.
std::shared_ptr<Callable> MakeModelFunction(std::string name, std::shared_ptr<Session> session,
                                            std::shared_ptr<Mirrors> mirrors,
                                            const ModelSignature& signature);

}  // namespace ab
