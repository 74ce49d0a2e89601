// Hints that stop two optimisations which do harm in unrolled kernels. They emit no instructions.
// Included once for each instruction set.
#if defined(AB_COMPUTE_BARRIERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_BARRIERS_INL_H
#undef AB_COMPUTE_BARRIERS_INL_H
#else
#define AB_COMPUTE_BARRIERS_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// A pointer or an integer, computed here and now. Otherwise the compiler works out all the
// addresses of a tile in advance, runs out of registers, and spends more on spilling them than they
// cost.
template <class T>
HWY_INLINE T Opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

// A vector that is loaded once. Otherwise each instruction that uses it may load it again.
template <class V>
HWY_INLINE V InRegister(V vector) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  asm("" : "+v"(vector.raw));
#elif HWY_ARCH_ARM_A64
  asm("" : "+w"(vector.raw));
#endif
  return vector;
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
