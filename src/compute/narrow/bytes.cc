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
    to_bytes.StoreRows<4>(vectors, out + i, 4 * kLanes);
  }
  for (; i < count; i += kLanes)
    to_bytes.Store(steps(i, std::min<int64_t>(kLanes, count - i)), out + i, count - i);
}

Extent Measure(const float* values, int64_t count) {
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
  return {hn::GetLane(hn::MinOfLanes(df, least)), hn::GetLane(hn::MaxOfLanes(df, greatest)),
          hn::GetLane(hn::SumOfLanes(df, sizes))};
}

void Narrow(const float* values, int64_t count, const Rounding& rounding, uint8_t* out) {
  const Floats inverse = hn::Set(df, rounding.inverse);
  StoreSteps(count, rounding, out, [=](int64_t i, int64_t lanes) HWY_ATTR {
    return hn::Mul(lanes == kLanes ? hn::LoadU(df, values + i) : LoadFirst(df, values + i, lanes),
                   inverse);
  });
}

void NarrowToShorts(const float* values, int64_t count, float inverse, int16_t* out) {
  const hn::Rebind<int16_t, decltype(di)> d;
  const auto shorts = [&](Floats x) HWY_ATTR {
    return hn::DemoteTo(d, hn::NearestInt(x * hn::Set(df, inverse)));
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    hn::StoreU(shorts(hn::LoadU(df, values + i)), d, out + i);
  if (i == count) return;
  int16_t rest[kLanes];
  hn::StoreU(shorts(LoadFirst(df, values + i, count - i)), d, rest);
  std::copy_n(rest, count - i, out + i);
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

void SumEachRow(const Matrix<uint8_t>& rows, int32_t* sums) {
  for (int64_t row = 0; row < rows.rows; ++row) {
    const uint8_t* bytes = &rows(row, 0);
    int64_t i = 0;
    uint64_t sum = 0;
#if HWY_TARGET != HWY_SCALAR
    const hn::ScalableTag<uint8_t> d;
    const hn::ScalableTag<uint64_t> wide;
    auto parts = hn::Zero(wide);
    for (; i + 4 * kLanes <= rows.columns; i += 4 * kLanes)
      parts += hn::SumsOf8(hn::LoadU(d, bytes + i));
    sum = hn::GetLane(hn::SumOfLanes(wide, parts));
#endif
    for (; i < rows.columns; ++i) sum += bytes[i];
    sums[row] = static_cast<int32_t>(sum);
  }
}

void LookUp(const uint8_t* in, int64_t count, const uint8_t* table, uint8_t* out) {
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX3
  const __m512i parts[] = {_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64),
                           _mm512_loadu_si512(table + 128), _mm512_loadu_si512(table + 192)};
  // For the low byte of each 16 bits, the pair of entries that has its own, which comes first.
  const auto entries = [&](__m512i x) HWY_ATTR {
    const __m512i index = _mm512_srli_epi16(x, 1);
    const __m512i pairs =
        _mm512_mask_blend_epi16(_mm512_test_epi16_mask(x, _mm512_set1_epi16(0x80)),
                                _mm512_permutex2var_epi16(parts[0], index, parts[1]),
                                _mm512_permutex2var_epi16(parts[2], index, parts[3]));
    return _mm512_mask_srli_epi16(pairs, _mm512_test_epi16_mask(x, _mm512_set1_epi16(1)), pairs, 8);
  };
  for (; i + 64 <= count; i += 64) {
    const __m512i x = _mm512_loadu_si512(in + i);
    const __m512i odd = _mm512_slli_epi16(entries(_mm512_srli_epi16(x, 8)), 8);
    _mm512_storeu_si512(out + i, _mm512_mask_blend_epi8(0xaaaaaaaaaaaaaaaa, entries(x), odd));
  }
#endif
  HWY_UNROLL(8)
  for (; i < count; ++i) out[i] = table[in[i]];
}

// Writes terms[peak - in[i]], and returns their sum.
HWY_INLINE int64_t SumTerms(const uint8_t* in, int64_t count, uint8_t peak, const int32_t* terms,
                            float* out) {
  int64_t sum = 0;
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX3
  const hn::Repartition<int64_t, decltype(di)> dl;
  auto sums = hn::Zero(dl);
  for (; i + kLanes <= count; i += kLanes) {
    const Words below = hn::Set(di, peak) - LoadBytes(in + i);
    std::array<Words, 8> found{};
    InStep(found, [&](Words, int part) HWY_ATTR {
      return Words{_mm512_permutex2var_epi32(_mm512_loadu_si512(terms + 32L * part), below.raw,
                                             _mm512_loadu_si512(terms + 32L * part + kLanes))};
    });
    const auto choose = [&](int bit, Words without, Words with) HWY_ATTR {
      return hn::IfThenElse(hn::TestBit(below, hn::Set(di, bit)), with, without);
    };
    const auto of_four = [&](int first) HWY_ATTR {
      return choose(64, choose(32, found[first], found[first + 1]),
                    choose(32, found[first + 2], found[first + 3]));
    };
    const Words term = choose(128, of_four(0), of_four(4));
    hn::StoreU(hn::ConvertTo(df, term), df, out + i);
    const auto pairs = hn::BitCast(dl, term);
    sums += hn::ShiftRight<32>(pairs) + hn::And(pairs, hn::Set(dl, 0xffffffff));
  }
  sum = hn::GetLane(hn::SumOfLanes(dl, sums));
#endif
  for (; i < count; ++i) {
    sum += terms[peak - in[i]];
    out[i] = static_cast<float>(terms[peak - in[i]]);
  }
  return sum;
}

void Normalize(const uint8_t* in, int64_t count, const int32_t* terms, float* out) {
  uint8_t peak = 0;
  for (int64_t i = 0; i < count; ++i) peak = std::max(peak, in[i]);
  const Floats inverse = hn::Set(df, 1 / static_cast<float>(SumTerms(in, count, peak, terms, out)));
  Transform(df, out, out, count, [&](Floats x) HWY_ATTR { return x * inverse; });
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

Extent ExtentOf(const float* values, int64_t count) { return AB_DISPATCH(Measure)(values, count); }

ByteGrid GridFor(const Extent& extent, int64_t count, bool keeps_small) {
  const auto [low, high, mean_size] = extent;
  if (!std::isfinite(mean_size)) return {NAN, 0};
  float scale = std::max((high / 2 - low / 2) * (2.F / 255), 0x1p-100F);
  if (keeps_small) {
    const float usual = mean_size / (low < 0 ? 26.F : 44.F);
    // One outlier in each short row would be too many.
    const float centred = low < 0 && count < 128 ? std::max(high, -low) / 127 : 0;
    scale = std::clamp(std::max(usual, centred), scale, 1.5F * scale);
  }
  return {scale, static_cast<int32_t>(0.5F - low / scale)};
}

void ToBytes(const float* values, int64_t count, const Rounding& rounding, uint8_t* out) {
  AB_DISPATCH(Narrow)(values, count, rounding, out);
}

ByteGrid ShortGridFor(const Extent& extent) {
  if (!std::isfinite(extent.mean_size)) return {NAN, 0};
  return {std::max(std::max(extent.high, -extent.low) * (1.F / kMostShortSteps), 0x1p-100F), 0};
}

void ToShorts(const float* values, int64_t count, ByteGrid grid, int16_t* out) {
  AB_DISPATCH(NarrowToShorts)(values, count, 1 / grid.scale, out);
}

void FromBytes(Bytes bytes, int64_t count, float* out) { AB_DISPATCH(Widen)(bytes, count, out); }

void AddBytes(Bytes a, Bytes b, int64_t count, const Rounding& rounding, uint8_t* out) {
  AB_DISPATCH(Add)(a, b, count, rounding, out);
}

void SumRows(const Matrix<uint8_t>& rows, int32_t* sums) { AB_DISPATCH(SumEachRow)(rows, sums); }

void MapBytes(const uint8_t* in, int64_t count, const uint8_t* table, uint8_t* out) {
  AB_DISPATCH(LookUp)(in, count, table, out);
}

ByteSoftmax::ByteSoftmax(double scale) {
  for (int below = 0; below < kByteValues; ++below)
    terms_[below] = static_cast<int32_t>(std::lround(0x1p30 * std::exp(-scale * below)));
}

void ByteSoftmax::OfRow(const uint8_t* in, int64_t count, float* out) const {
  AB_DISPATCH(Normalize)(in, count, terms_.data(), out);
}

}  // namespace ab::compute
#endif
