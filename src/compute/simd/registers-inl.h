// Sums that a kernel keeps in registers. Included once for each instruction set.
// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_REGISTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_REGISTERS_INL_H
#undef AB_COMPUTE_REGISTERS_INL_H
#else
#define AB_COMPUTE_REGISTERS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <utility>

#include "compute/simd/barriers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// Otherwise there are 16.
inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

// They stay in registers, which takes every index into them to be a constant from the start.
template <class Sum, int kRowCount, int kVectorCount>
struct TileSums {
  static constexpr int kRows = kRowCount;
  static constexpr int kVectors = kVectorCount;

  // Calls visit(sum, row, vector), row by row.
  template <class F>
  HWY_INLINE void ForEach(const F& visit) {
    [&]<int... kSum>(std::integer_sequence<int, kSum...>) HWY_ATTR {
      (visit(sums[kSum], kSum / kVectors, kSum % kVectors), ...);
    }(std::make_integer_sequence<int, kRows * kVectors>());
  }

  // Calls visit(sum, its place in a matrix, vector).
  template <class T, class F>
  HWY_INLINE void ForEachAt(T* row, int64_t stride, const F& visit) {
    constexpr int kSumLanes = hwy::HWY_NAMESPACE::MaxLanes(hwy::HWY_NAMESPACE::DFromV<Sum>());
    ForEach([&](Sum& sum, int r, int v) HWY_ATTR {
      if (v == 0) row = Opaque(r == 0 ? row : row + stride);
      visit(sum, row + v * kSumLanes, v);
    });
  }

  Sum sums[kRows * kVectors];
};

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
