// Run-time dispatch for Highway code. A source file that has SIMD reads:
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "compute/this_file.cc"
//   #include <hwy/foreach_target.h>  // Compiles this file once for each instruction set.
//   #include <hwy/highway.h>
//
//   HWY_BEFORE_NAMESPACE();
//   namespace ab::compute::HWY_NAMESPACE {
//   float Sum(const float* values, int64_t count) { ... }
//   }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   namespace ab::compute {
//   float Sum(const float* values, int64_t count) { return AB_DISPATCH(Sum)(values, count); }
//   }
//   #endif
//
// Only Highway's headers are used. Its own dispatch needs libhwy.so, which spends 5 ms calibrating
// a timer when it is loaded.
#pragma once

#include "base/cpu.h"

// SSSE3 is not worth its size. Elsewhere only the compiler's own target is built, and the kernels
// need vectors of a known length.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#if !defined(__x86_64__) && !defined(HWY_COMPILE_ONLY_STATIC)
#define HWY_COMPILE_ONLY_STATIC
#endif

namespace ab::compute {

template <class Function>
Function* ForActiveIsa(Function* baseline, Function* sse4, Function* avx2, Function* avx512) {
  Function* const variants[] = {baseline, sse4, avx2, avx512};
  return variants[static_cast<int>(ActiveIsa())];
}

}  // namespace ab::compute

// The variant of the function `name` for ActiveIsa(). `name` may be a template's specialisation.
#ifndef HWY_COMPILE_ONLY_STATIC
#define AB_DISPATCH(...)                                                               \
  ::ab::compute::ForActiveIsa(&HWY_STATIC_DISPATCH(__VA_ARGS__), &N_SSE4::__VA_ARGS__, \
                              &N_AVX2::__VA_ARGS__, &N_AVX3::__VA_ARGS__)
#else
#define AB_DISPATCH(...) (&HWY_STATIC_DISPATCH(__VA_ARGS__))
#endif
