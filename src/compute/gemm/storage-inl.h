// Reading a panel in any Storage. Included once for each instruction set.
// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_STORAGE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_STORAGE_INL_H
#undef AB_COMPUTE_STORAGE_INL_H
#else
#define AB_COMPUTE_STORAGE_INL_H
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "compute/gemm/storage.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <Storage kStorage>
using SixteenBits = std::conditional_t<kStorage == Storage::kHalf, hwy::float16_t, hwy::bfloat16_t>;

// The vector that begins `at` elements into the panel's first row, but from that row.
template <Storage kStorage, class D>
HWY_INLINE hn::Vec<D> LoadStored(D d, const void* panel, uint64_t row, int64_t width, int64_t at) {
  if constexpr (kStorage == Storage::kFloat) {
    return hn::LoadU(d, static_cast<const float*>(panel) + row * width + at);
  } else if constexpr (kStorage == Storage::kNibbles) {
    const hn::RebindToSigned<D> di;
    const int32_t* scales = static_cast<const int32_t*>(panel) + row / kNibbleRows * 5 * width + at;
    const auto words = hn::LoadU(di, scales + (1 + row % kNibbleRows / 8) * width);
    const auto steps = hn::ShiftRight<28>(hn::ShiftLeftSame(words, static_cast<int>(row % 8 * 4)));
    return hn::ConvertTo(d, steps) * hn::BitCast(d, hn::LoadU(di, scales));
  } else {
    using T = SixteenBits<kStorage>;
    return hn::PromoteTo(
        d, hn::LoadU(hn::Rebind<T, D>(), static_cast<const T*>(panel) + row * width + at));
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
