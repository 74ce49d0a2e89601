#include "ops/text/unicode_module.h"

#include <array>
#include <atomic>

#include "base/fork.h"
#include "base/module.h"

namespace ab {
namespace {

struct LoadedUnicode {
  LoadedUnicode()
      : module(reinterpret_cast<const UnicodeModule* (*)()>(
            LoadModule("unicode", "this op", "anabranch_unicode_1"))()) {
    for (int32_t point = 0; point < std::ssize(ascii_traits); ++point)
      ascii_traits[point] = module->traits(point);
  }

  const UnicodeModule* module;
  std::array<uint8_t, 128> ascii_traits{};
};

const LoadedUnicode& LoadUnicode() {
  static std::atomic<const LoadedUnicode*> ready;
  if (const LoadedUnicode* found = ready.load(std::memory_order_acquire)) return *found;
  const ScopedForkDelay delay;  // A child must not inherit ICU's locks, nor the next line's.
  static const LoadedUnicode loaded;
  ready.store(&loaded, std::memory_order_release);
  return loaded;
}

}  // namespace

const UnicodeModule& Unicode() { return *LoadUnicode().module; }

bool HasTrait(int32_t point, unsigned any_of) {
  const auto& [module, ascii_traits] = LoadUnicode();
  const bool is_ascii = static_cast<uint32_t>(point) < ascii_traits.size();
  return ((is_ascii ? ascii_traits[point] : module->traits(point)) & any_of) != 0;
}

}  // namespace ab
