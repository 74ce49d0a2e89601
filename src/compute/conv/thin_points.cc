#include "compute/conv/thin_points.h"

#include <algorithm>
#include <utility>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/conv/thin_points.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/barriers-inl.h"

// With narrower vectors, these channels fill a GEMM's tile.
#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::Full512<float> d;
using V = hn::Vec512<float>;
constexpr int64_t kLanes = 16;

template <int kVectors, int... kSum>
HWY_INLINE void MultiplyThinTile(const float* in, int64_t inputs, const float* filter, float* out,
                                 std::integer_sequence<int, kSum...> /*all*/) {
  const float* rows[kThinTiles];
  HWY_UNROLL(8)
  for (int r = 0; r < kThinTiles; ++r) rows[r] = Opaque(in + r * inputs);
  V sums[] = {(static_cast<void>(kSum), hn::Zero(d))...};
  for (int64_t first = 0; first < inputs; first += kLanes) {
    HWY_UNROLL(16)
    for (int k = 0; k < kLanes; ++k, filter += kVectors * kLanes) {
      const V weights[] = {InRegister(hn::LoadU(d, filter)),
                           hn::LoadU(d, filter + (kVectors - 1) * kLanes)};
      ((sums[kSum] = InRegister(hn::MulAdd(hn::Set(d, rows[kSum / kVectors][k]),
                                           weights[kSum % kVectors], sums[kSum]))),
       ...);
    }
    HWY_UNROLL(8)
    for (const float*& row : rows) row = Opaque(row + kLanes);
  }
  (hn::StoreU(sums[kSum], d, out + kSum * kLanes), ...);
}

template <int kVectors>
void ThinProducts(int points, int64_t tiles, const Points from, const float* filter,
                  const Points to) {
  const int64_t inputs = from.tile_stride;
  for (int point = 0; point < points; ++point, filter += inputs * kVectors * kLanes) {
    for (int64_t next = 0; next < tiles; next += kThinTiles) {
      const int64_t tile = std::min(next, tiles - kThinTiles);  // The last may overlap.
      MultiplyThinTile<kVectors>(from.data + point * from.point_stride + tile * inputs, inputs,
                                 filter, to.data + point * to.point_stride + tile * to.tile_stride,
                                 std::make_integer_sequence<int, kThinTiles * kVectors>());
    }
  }
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ab::compute {

bool HasThinProducts(int64_t inputs, int64_t outputs) {
  return ActiveIsa() == Isa::kAvx512 && inputs % 16 == 0 && inputs <= 64 && outputs <= 32;
}

void MultiplyThinPoints([[maybe_unused]] int points, [[maybe_unused]] int64_t tiles,
                        [[maybe_unused]] const Points& from, [[maybe_unused]] const float* filter,
                        [[maybe_unused]] const Points& to) {
#ifndef HWY_COMPILE_ONLY_STATIC
  (to.tile_stride == 16 ? N_AVX3::ThinProducts<1> : N_AVX3::ThinProducts<2>)(points, tiles, from,
                                                                             filter, to);
#endif
}

}  // namespace ab::compute
#endif
