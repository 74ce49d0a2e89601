#pragma once

#include <algorithm>
#include <cstdint>

#include "base/memory.h"

namespace ab::compute {

// The integers from `begin` up to but not including `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// One of `parts` near-equal parts of [0, total), which begin at multiples of `unit`.
inline Range Part(int64_t total, int64_t unit, int64_t parts, int64_t index) {
  const int64_t units = CeilDiv(total, unit);
  return {units * index / parts * unit, std::min(total, units * (index + 1) / parts * unit)};
}

}  // namespace ab::compute
