// Gives tensors their places in one block of memory, so that a warm run allocates almost nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/program.h"

namespace ab {

struct ArenaLayout {
  static constexpr int64_t kOnHeap = -1;

  std::vector<int64_t> offsets;  // In bytes, for each value.
  int64_t size = 0;
};

// A value lies in the arena if its size is known and no one can keep it: it is not an output, and
// only static steps that are not marked AllocatesOutputs read it. Views share their source's place.
// An output takes that of an input which its op MayOverwrite and nothing reads later. Bodies are
// not included; each gets its own layout.
ArenaLayout LayOutArena(const Program& program);

// For each value, the index of the last step that reads or sets it; for an output, one past the
// last step; -1 if nothing does.
std::vector<int> LastUses(const Program& program);

}  // namespace ab
