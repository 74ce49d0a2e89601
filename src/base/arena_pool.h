// The working memory of runs, kept between them so that a warm run touches no new page.
//
// The process has one pool, so idle models hold none. It keeps kIdleArenaBytes for good. Beyond
// that it keeps only what the last few hundred runs, within the last few seconds, have needed, and
// never the arena of a single large run. It gives up everything before a memory limit is passed.
#pragma once

#include <cstddef>

#include "base/memory.h"

namespace ab {

inline constexpr size_t kIdleArenaBytes = size_t{32} << 20;

// At least `bytes` of uninitialised memory for a scope. Every run makes one, if only of no bytes,
// which is how the pool tells the time.
class ScopedArena {
 public:
  explicit ScopedArena(size_t bytes);
  ScopedArena(const ScopedArena&) = delete;
  ScopedArena& operator=(const ScopedArena&) = delete;
  ~ScopedArena() {
    if (memory_.size() != 0) Return();
  }

  std::byte* data() { return memory_.data(); }

 private:
  void Return() noexcept;

  AlignedArray<std::byte> memory_;
  bool is_kept_ = true;
};

// False if there was none.
bool FreeIdleArenas();

}  // namespace ab
