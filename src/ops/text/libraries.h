#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "format/proto/signature.h"

namespace ab {

// If the file has the name of one of TensorFlow Text's libraries: those of its ops that we have.
std::optional<std::vector<const Signature*>> OpsOfTextLibrary(std::string_view path);

}  // namespace ab
