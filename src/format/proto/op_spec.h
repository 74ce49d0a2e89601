// The strings in which TensorFlow's op builders state an op: "x: N * T", "T: {float, int32}".
#pragma once

#include <string>
#include <vector>

#include "format/proto/signature.h"

namespace ab {

struct OpSpec {
  std::string name;
  std::vector<std::string> attrs{};
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
};

// Throws INVALID_ARGUMENT, quoting the string that is wrong.
Signature ParseOpSpec(const OpSpec& spec);

}  // namespace ab
