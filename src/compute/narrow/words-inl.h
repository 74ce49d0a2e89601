// Vectors of 32-bit words, as the integer kernels use them. Included once for each instruction set.
// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_WORDS_INL_H
#undef AB_COMPUTE_WORDS_INL_H
#else
#define AB_COMPUTE_WORDS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "compute/simd/barriers-inl.h"
#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

constexpr hn::ScalableTag<float> df;
constexpr hn::ScalableTag<int32_t> di;
using Floats = hn::Vec<decltype(df)>;
using Words = hn::Vec<decltype(di)>;
constexpr int kLanes = hn::MaxLanes(df);

// Each word is two numbers of 16 bits. Adds both products to the sum, which may wrap around.
HWY_INLINE void AddPairs(Words& sum, Words a, Words b) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  Words products;  // GCC 12 copies each sum around the intrinsics.
  asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(products.raw)
      : "vm"(a.raw), "v"(b.raw));
#elif HWY_ARCH_ARM_A64
  // GCC 12 would put off the additions, or choose the spare registers badly, and run out of them.
  asm("smull v30.4s, %1.4h, %2.4h\n\tsmull2 v31.4s, %1.8h, %2.8h\n\t"
      "addp v30.4s, v30.4s, v31.4s\n\tadd %0.4s, %0.4s, v30.4s"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw)
      : "v30", "v31");
#elif HWY_TARGET == HWY_SCALAR
  const int32_t products =
      static_cast<int16_t>(a.raw) * static_cast<int16_t>(b.raw) + (a.raw >> 16) * (b.raw >> 16);
  sum = hn::Add(sum, hn::Set(di, products));
#else
  const hn::Repartition<int16_t, decltype(di)> d;
  Words more = hn::Zero(di);
  const Words some =
      hn::ReorderWidenMulAccumulate(di, hn::BitCast(d, a), hn::BitCast(d, b), hn::Zero(di), more);
  sum = hn::Add(sum, hn::RearrangeToOddPlusEven(some, more));
#endif
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
// The same for four bytes, of which the weights have signs. It needs VNNI.
HWY_INLINE void AddQuads(Words& sum, Words bytes, Words weights) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(bytes.raw), "v"(weights.raw));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(bytes.raw), "x"(weights.raw));
#endif
}

// AddPairs in one instruction, which needs VNNI too.
HWY_INLINE void AddPairsAtOnce(Words& sum, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
}
#endif

// vectors[i] = function(vectors[i], i), and no later step is mixed in. A long chain of steps on
// each vector in turn would fill the core's queue with work that must wait.
template <class V, size_t kCount, class F>
HWY_INLINE void InStep(std::array<V, kCount>& vectors, const F& function) {
  HWY_UNROLL(16)
  for (size_t i = 0; i < kCount; ++i)
    vectors[i] = InRegister(function(vectors[i], static_cast<int>(i)));
}

// a * b + c, rounded once whether or not the CPU has an instruction for that.
HWY_INLINE Floats FusedMulAdd(Floats a, Floats b, Floats c) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
  return hn::MulAdd(a, b, c);
#else
  float x[3][kLanes];
  hn::StoreU(a, df, x[0]);
  hn::StoreU(b, df, x[1]);
  hn::StoreU(c, df, x[2]);
  for (int i = 0; i < kLanes; ++i)
    x[0][i] = static_cast<float>(double{x[0][i]} * x[1][i] + x[2][i]);
  return hn::LoadU(df, x[0]);
#endif
}

// It touches only the first `count` bytes.
HWY_INLINE Words LoadBytes(const uint8_t* from, int64_t count = kLanes) {
  const hn::Rebind<uint8_t, decltype(di)> d;
  if (count >= kLanes) return hn::PromoteTo(di, hn::LoadU(d, from));
  uint8_t rest[kLanes] = {};
  std::memcpy(rest, from, count);
  return hn::PromoteTo(di, hn::LoadU(d, rest));
}

#if HWY_TARGET == HWY_AVX3
// A mask for 1 to 64 of them.
HWY_INLINE uint64_t FirstBytes(int64_t count) { return ~uint64_t{0} >> (64 - count); }

// One of so many equal parts of a vector, as far as the mask goes.
template <int kParts>
HWY_INLINE void StorePart(Words bytes, int part, uint64_t inside, uint8_t* to) {
  if constexpr (kParts == 1) {
    _mm512_mask_storeu_epi8(to, inside, bytes.raw);
  } else if constexpr (kParts == 2) {
    _mm256_mask_storeu_epi8(
        to, inside,
        part == 0 ? _mm512_castsi512_si256(bytes.raw) : _mm512_extracti64x4_epi64(bytes.raw, 1));
  } else {
    _mm_mask_storeu_epi8(to, inside,
                         part == 0   ? _mm512_castsi512_si128(bytes.raw)
                         : part == 1 ? _mm512_extracti32x4_epi32(bytes.raw, 1)
                         : part == 2 ? _mm512_extracti32x4_epi32(bytes.raw, 2)
                                     : _mm512_extracti32x4_epi32(bytes.raw, 3));
  }
}
#endif

// Stores steps that are not yet whole. NaN gives any byte.
class StepsToBytes {
 public:
  HWY_INLINE explicit StepsToBytes(const Rounding& rounding)
      : least_(hn::Set(df, rounding.least)),
        greatest_(hn::Set(df, rounding.greatest)),
        zero_(static_cast<int16_t>(-rounding.least)) {}

  HWY_INLINE void Store(Floats steps, uint8_t* to, int64_t count = kLanes) const {
    const Floats shift = hn::Set(df, 0x1.8p23F);  // It leaves no bits for a fraction.
    const Floats clamped = hn::Min(hn::Max(steps, least_), greatest_);
    const Words words = hn::Add(hn::BitCast(di, hn::Add(clamped, shift)), hn::Set(di, zero_));
    const hn::Rebind<uint8_t, decltype(di)> d;
    const auto bytes = hn::TruncateTo(d, hn::BitCast(hn::RebindToUnsigned<decltype(di)>(), words));
    if (count >= kLanes) return hn::StoreU(bytes, d, to);
    uint8_t rest[kLanes];
    hn::StoreU(bytes, d, rest);
    std::memcpy(to, rest, count);
  }

  // Each kWide vectors go side by side, `stride` bytes after those before them.
  template <int kWide>
  HWY_INLINE void StoreRows(std::array<Floats, 8> steps, uint8_t* to, int64_t stride) const {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    // In half the time.
    std::array<Words, 8> whole{};
    InStep(whole, [&](Words, int i) HWY_ATTR { return Whole(steps[i]); });
    std::array<Words, 2> bytes{};
    InStep(bytes, [&](Words, int i) HWY_ATTR {
      return Packed({whole[4 * i], whole[4 * i + 1], whole[4 * i + 2], whole[4 * i + 3]});
    });
    HWY_UNROLL(2)
    for (const Words four : bytes) {
      StoreParts<kWide * kLanes>(hn::BitCast(hn::Repartition<uint8_t, decltype(di)>(), four), to,
                                 stride);
      to += 4 / kWide * stride;
    }
#else
    HWY_UNROLL(8)
    for (int i = 0; i < 8; ++i) Store(steps[i], to + i / kWide * stride + i % kWide * kLanes);
#endif
  }

// Whole leaves the least step to the packing, which saturates there. That goes by 128 bits, so
// Mixed has a word from each of the four in turn.
#if HWY_TARGET == HWY_AVX2
  HWY_INLINE Words Whole(Floats x) const { return {_mm256_cvtps_epi32(hn::Min(x, greatest_).raw)}; }
  HWY_INLINE Words Packed(const std::array<Words, 4>& whole) const {
    const auto shorts = [&](int i) HWY_ATTR {
      return _mm256_adds_epi16(_mm256_packs_epi32(whole[i].raw, whole[i + 1].raw),
                               _mm256_set1_epi16(zero_));
    };
    return {_mm256_permutevar8x32_epi32(_mm256_packus_epi16(shorts(0), shorts(2)),
                                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
  }
#elif HWY_TARGET == HWY_AVX3
  HWY_INLINE Words Whole(Floats x) const { return {_mm512_cvtps_epi32(hn::Min(x, greatest_).raw)}; }
  HWY_INLINE Words Mixed(const std::array<Words, 4>& whole) const {
    const auto shorts = [&](int i) HWY_ATTR {
      return _mm512_adds_epi16(_mm512_packs_epi32(whole[i].raw, whole[i + 1].raw),
                               _mm512_set1_epi16(zero_));
    };
    return {_mm512_packus_epi16(shorts(0), shorts(2))};
  }
  HWY_INLINE Words Packed(const std::array<Words, 4>& whole) const {
    return {_mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), Mixed(whole).raw)};
  }
#endif

 private:
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  template <size_t kBytes, class V>
  static HWY_INLINE void StoreParts(V bytes, uint8_t* to, int64_t stride) {
    if constexpr (hn::MaxLanes(hn::DFromV<V>()) == kBytes) {
      hn::StoreU(bytes, hn::DFromV<V>(), to);
    } else {
      constexpr hn::Half<hn::DFromV<V>> half;
      StoreParts<kBytes>(hn::LowerHalf(half, bytes), to, stride);
      StoreParts<kBytes>(hn::UpperHalf(half, bytes), to + hn::MaxLanes(half) / kBytes * stride,
                         stride);
    }
  }
#endif

  Floats least_;
  Floats greatest_;
  int16_t zero_;
};

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
