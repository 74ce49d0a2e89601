#include "compute/copy/transpose.h"

#include <algorithm>
#include <cstring>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/copy/transpose.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET != HWY_SCALAR

// Four elements from every fourth row, one row to each 128-bit block of the vector. The loads do
// the shuffling across blocks, which is dear in registers.
template <size_t kLanes>
HWY_INLINE auto LoadBlocks(const std::byte* from, int64_t stride) {
  const hn::FixedTag<uint32_t, kLanes> d;
  if constexpr (kLanes == 4) {
    return hn::LoadU(d, reinterpret_cast<const uint32_t*>(from));
  } else {
    constexpr int64_t kHalf = kLanes / 2;
    return hn::Combine(d, LoadBlocks<kHalf>(from + kHalf * stride, stride),
                       LoadBlocks<kHalf>(from, stride));
  }
}

// Writes four rows of kLanes columns.
template <size_t kLanes>
HWY_INLINE void TransposeBlock(const std::byte* from, int64_t from_stride, std::byte* to,
                               int64_t to_stride) {
  const hn::FixedTag<uint32_t, kLanes> d;
  const auto v0 = LoadBlocks<kLanes>(from, from_stride);
  const auto v1 = LoadBlocks<kLanes>(from + from_stride, from_stride);
  const auto v2 = LoadBlocks<kLanes>(from + 2 * from_stride, from_stride);
  const auto v3 = LoadBlocks<kLanes>(from + 3 * from_stride, from_stride);
  const auto low_even = hn::InterleaveLower(d, v0, v2);
  const auto low_odd = hn::InterleaveLower(d, v1, v3);
  const auto high_even = hn::InterleaveUpper(d, v0, v2);
  const auto high_odd = hn::InterleaveUpper(d, v1, v3);
  hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, reinterpret_cast<uint32_t*>(to));
  hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d,
             reinterpret_cast<uint32_t*>(to + to_stride));
  hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d,
             reinterpret_cast<uint32_t*>(to + 2 * to_stride));
  hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d,
             reinterpret_cast<uint32_t*>(to + 3 * to_stride));
}

// For 4 or more rows and columns. The last block of each overlaps the one before it.
template <size_t kLanes>
void TransposeInBlocks(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                       int64_t rows, int64_t columns) {
  constexpr int64_t kWidth = kLanes;
  if constexpr (kLanes > 4) {
    if (columns < kWidth)
      return TransposeInBlocks<kLanes / 2>(from, from_stride, to, to_stride, rows, columns);
  }
  for (int64_t j = 0; j < columns; j += kWidth) {
    const int64_t column = std::min(j, columns - kWidth);
    for (int64_t i = 0; i < rows; i += 4) {
      const int64_t row = std::min(i, rows - 4);
      TransposeBlock<kLanes>(from + column * from_stride + row * 4, from_stride,
                             to + row * to_stride + column * 4, to_stride);
    }
  }
}

#endif

void Transpose32(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                 int64_t rows, int64_t columns) {
#if HWY_TARGET != HWY_SCALAR
  if (rows >= 4 && columns >= 4) {
    constexpr size_t kLanes = HWY_HAVE_SCALABLE ? 4 : HWY_MAX_BYTES / 4;
    return TransposeInBlocks<kLanes>(from, from_stride, to, to_stride, rows, columns);
  }
#endif
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(to + row * to_stride + column * 4, from + column * from_stride + row * 4, 4);
    }
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void Transpose32(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                 int64_t rows, int64_t columns) {
  AB_DISPATCH(Transpose32)(from, from_stride, to, to_stride, rows, columns);
}

}  // namespace ab::compute
#endif
