#include "framework/precision.h"

#include "base/error.h"

namespace ab {

Precision ParsePrecision(std::string_view name) {
  if (name == "f32") return Precision::kFloat32;
  if (name == "bf16") return Precision::kBFloat16;
  Require(name == "int8", "there is no precision '{}'. Choose f32, bf16 or int8.", name);
  return Precision::kInt8;
}

}  // namespace ab
