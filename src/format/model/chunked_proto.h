// A protobuf that was split to get past the limit of 2 GiB, such as saved_model.cpb. Its last
// record says where in the message each of the others belongs.
#pragma once

#include <span>
#include <string>

#include "format/records/riegeli.h"

namespace ab {

// The whole message, serialized. It needs no schema. Throws INVALID_ARGUMENT if the parts do not
// fit together.
std::string JoinChunkedProto(std::span<const RiegeliRecords::Record> records);

}  // namespace ab
