#include "ops/text/unicode_module.h"

#include <array>

#include "base/fork.h"
#include "base/module.h"

namespace ab {

const UnicodeModule& Unicode() {
  const ScopedForkDelay delay;  // ICU takes locks as it starts.
  static const UnicodeModule& module = *reinterpret_cast<const UnicodeModule* (*)()>(
      LoadModule("unicode", "this op", "anabranch_unicode_1"))();
  return module;
}

bool HasTrait(int32_t point, unsigned any_of) {
  struct Known {
    unsigned (*traits)(int32_t) = Unicode().traits;
    std::array<uint8_t, 128> ascii{};
  };
  static const Known known = [] {
    Known made;
    for (size_t i = 0; i < made.ascii.size(); ++i)
      made.ascii[i] = made.traits(static_cast<int32_t>(i));
    return made;
  }();
  const bool is_ascii = static_cast<uint32_t>(point) < known.ascii.size();
  return ((is_ascii ? known.ascii[point] : known.traits(point)) & any_of) != 0;
}

}  // namespace ab
