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

  // Each two vectors go side by side, `stride` bytes after the two before them.
  template <size_t kCount>
  HWY_INLINE void StorePairs(std::array<Floats, kCount> steps, uint8_t* to, int64_t stride) const {
#if HWY_TARGET == HWY_AVX2
    // In half the time. Packing saturates at the least step, and goes by halves of a vector.
    InStep(steps, [&](Floats x, int) HWY_ATTR { return hn::Min(x, greatest_); });
    InStep(steps, [](Floats x, int)
                      HWY_ATTR { return hn::BitCast(df, Words{_mm256_cvtps_epi32(x.raw)}); });
    const auto shorts = [&](size_t i) HWY_ATTR {
      return _mm256_adds_epi16(
          _mm256_packs_epi32(hn::BitCast(di, steps[i]).raw, hn::BitCast(di, steps[i + 1]).raw),
          _mm256_set1_epi16(zero_));
    };
    std::array<Words, kCount / 4> bytes{};
    InStep(bytes, [&](Words, int i) HWY_ATTR {
      return Words{_mm256_packus_epi16(shorts(4 * i), shorts(4 * i + 2))};
    });
    HWY_UNROLL(8)
    for (const Words mixed : bytes) {
      const __m256i both =
          _mm256_permutevar8x32_epi32(mixed.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
      _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(to + stride), reinterpret_cast<__m128i*>(to),
                           both);
      to += 2 * stride;
    }
#else
    HWY_UNROLL(8)
    for (size_t i = 0; i < kCount; ++i) Store(steps[i], to + i / 2 * stride + i % 2 * kLanes);
#endif
  }

 private:
  Floats least_;
  Floats greatest_;
  int16_t zero_;
};

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
