#pragma once

#include <cstdint>
#include <limits>

namespace ab::compute {

// The lines of an image, of which perhaps only the latest few are kept.
struct LineRing {
  const float* data;
  int64_t line_size;                                       // In elements.
  int64_t capacity = std::numeric_limits<int64_t>::max();  // In lines.
  int64_t origin = 0;                                      // A line that lies at `data`.

  int64_t SlotOf(int64_t line) const {
    return line - origin < capacity ? line - origin : (line - origin) % capacity;
  }
  const float* operator[](int64_t line) const { return data + SlotOf(line) * line_size; }
};

}  // namespace ab::compute
