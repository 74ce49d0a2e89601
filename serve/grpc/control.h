// The services that run no model. They may block, on a few threads of gRPC's own.
#pragma once

#include <grpcpp/impl/service_type.h>

#include "serve/run/port.h"

namespace anabranch::serve {

grpc::Status ToGrpc(const Reply& failure);

// ModelService, and the standard health service.
std::vector<std::unique_ptr<grpc::Service>> ControlServices(const Services& services);

}  // namespace anabranch::serve
