// What the QuantizeAndDequantize ops round to: steps on either side of zero, or only above it.
#pragma once

#include <limits>

#include "framework/site.h"

namespace ab {

template <class T>
struct SymmetricSteps {
  // The finest that reach from `low` to `high`, as far as their signs allow.
  SymmetricSteps(const Attrs& attrs, int64_t bits, T low, T high) {
    const bool is_signed = attrs.GetBool("signed_input");
    const int64_t count = int64_t{1} << (is_signed ? bits - 1 : bits);
    first = static_cast<T>(is_signed ? (attrs.GetBool("narrow_range") ? 1 : 0) - count : 0);
    last = static_cast<T>(count - 1);
    const auto per_unit_for = [](T steps, T bound) {
      return steps * bound > 0 ? steps / bound : std::numeric_limits<T>::max();
    };
    const bool low_decides = per_unit_for(first, low) < per_unit_for(last, high);
    per_unit = low_decides ? per_unit_for(first, low) : per_unit_for(last, high);
    size = low_decides ? low / first : high / last;
    least = low_decides ? low : first * size;
    greatest = low_decides ? last * size : high;
  }

  T first;
  T last;
  T per_unit;
  T size;
  T least;  // What the first and the last stand for.
  T greatest;
};

}  // namespace ab
