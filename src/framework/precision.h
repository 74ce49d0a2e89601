#pragma once

#include <cstdint>
#include <string_view>

namespace ab {

// The numbers in which products with constant weights may be done.
enum class Precision : uint8_t {
  kFloat32,
  kBFloat16,
  kInt8,
  kStoredInt8,  // Only where a file had the weights as int8.
  kExactInt8    // And only where the input is on a grid of bytes too, so that nothing is rounded.
};

// From what users write: "f32", "bf16" or "int8". Throws INVALID_ARGUMENT.
Precision ParsePrecision(std::string_view name);

}  // namespace ab
