#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace ab::compute {

// Packed weights as plain bytes, which the same build can take up again on the same instruction
// set. What the sizes mean is for the class that made them to say.
struct PackedBlock {
  std::shared_ptr<void> memory;
  size_t bytes = 0;
  std::array<int64_t, 4> sizes{};
};

}  // namespace ab::compute
