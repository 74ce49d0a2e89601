#include "compute/narrow/bytes.h"

#include <algorithm>
#include <cmath>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/bytes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

// `steps(first, lanes)` gives those of one vector.
template <class F>
HWY_INLINE void StoreSteps(int64_t count, const Rounding& rounding, uint8_t* out, const F& steps) {
  const StepsToBytes to_bytes(rounding);
  int64_t i = 0;
  for (; i + 8 * kLanes <= count; i += 8 * kLanes) {
    std::array<Floats, 8> vectors{};
    InStep(vectors, [&](Floats, int v) HWY_ATTR { return steps(i + v * kLanes, kLanes); });
    to_bytes.StorePairs(vectors, out + i, 2 * kLanes);
  }
  for (; i < count; i += kLanes)
    to_bytes.Store(steps(i, std::min<int64_t>(kLanes, count - i)), out + i, count - i);
}

ByteGrid Measure(const float* values, int64_t count, bool keeps_small) {
  Floats least = hn::Zero(df);
  Floats greatest = least;
  Floats sizes = least;
  const Floats share = hn::Set(df, 1 / static_cast<float>(count));
  const auto add = [&](Floats a, Floats b) HWY_ATTR {
    least = hn::Min(least, hn::Min(a, b));
    greatest = hn::Max(greatest, hn::Max(a, b));
    sizes += hn::MulAdd(hn::Abs(a), share, hn::Abs(b) * share);
  };
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes)
    add(hn::LoadU(df, values + i), hn::LoadU(df, values + i + kLanes));
  for (; i < count; i += kLanes)
    add(LoadFirst(df, values + i, std::min<int64_t>(kLanes, count - i)), hn::Zero(df));
  const float mean_size = hn::GetLane(hn::SumOfLanes(df, sizes));
  if (!std::isfinite(mean_size)) return {NAN, 0};
  const float low = hn::GetLane(hn::MinOfLanes(df, least));
  const float high = hn::GetLane(hn::MaxOfLanes(df, greatest));
  float scale = std::max(high / 255 - low / 255, 0x1p-100F);
  if (keeps_small) {
    const float usual = mean_size / (low < 0 ? 26.F : 44.F);
    // One outlier in each short row would be too many.
    const float centred = low < 0 && count < 128 ? std::max(high, -low) / 127 : 0;
    scale = std::clamp(std::max(usual, centred), scale, 1.5F * scale);
  }
  return {scale, static_cast<int32_t>(0.5F - low / scale)};
}

void Narrow(const float* values, int64_t count, const Rounding& rounding, uint8_t* out) {
  const Floats inverse = hn::Set(df, rounding.inverse);
  StoreSteps(count, rounding, out, [=](int64_t i, int64_t lanes) HWY_ATTR {
    return hn::Mul(lanes == kLanes ? hn::LoadU(df, values + i) : LoadFirst(df, values + i, lanes),
                   inverse);
  });
}

void Widen(Bytes bytes, int64_t count, float* out) {
  const auto values = [=](int64_t i, int64_t lanes) HWY_ATTR {
    const Words steps = hn::Sub(LoadBytes(bytes.data + i, lanes), hn::Set(di, bytes.grid.zero));
    return hn::Mul(hn::ConvertTo(df, steps), hn::Set(df, bytes.grid.scale));
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(values(i, kLanes), df, out + i);
  if (i < count) StoreFirst(values(i, count - i), df, out + i, count - i);
}

void Add(Bytes a, Bytes b, int64_t count, const Rounding& rounding, uint8_t* out) {
  const Floats a_scale = hn::Set(df, a.grid.scale * rounding.inverse);
  const Floats b_scale = hn::Set(df, b.grid.scale * rounding.inverse);
  const Floats offset = FusedMulAdd(hn::Set(df, static_cast<float>(-a.grid.zero)), a_scale,
                                    hn::Set(df, static_cast<float>(-b.grid.zero)) * b_scale);
  StoreSteps(count, rounding, out, [=](int64_t i, int64_t lanes) HWY_ATTR {
    return FusedMulAdd(
        hn::ConvertTo(df, LoadBytes(a.data + i, lanes)), a_scale,
        FusedMulAdd(hn::ConvertTo(df, LoadBytes(b.data + i, lanes)), b_scale, offset));
  });
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

ByteGrid GridFor(const float* values, int64_t count, bool keeps_small) {
  return AB_DISPATCH(Measure)(values, count, keeps_small);
}

void ToBytes(const float* values, int64_t count, const Rounding& rounding, uint8_t* out) {
  AB_DISPATCH(Narrow)(values, count, rounding, out);
}

void FromBytes(Bytes bytes, int64_t count, float* out) { AB_DISPATCH(Widen)(bytes, count, out); }

void AddBytes(Bytes a, Bytes b, int64_t count, const Rounding& rounding, uint8_t* out) {
  AB_DISPATCH(Add)(a, b, count, rounding, out);
}

}  // namespace ab::compute
#endif
