#pragma once

#include <cstdint>

namespace ab::compute {

// Asks for a line that may lie past any object's end, hence the integer. The locality 2 is the L2
// cache, and 3 is L1.
template <int kLocality = 2>
[[gnu::always_inline]] inline void PrefetchAt(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kLocality);
}

}  // namespace ab::compute
