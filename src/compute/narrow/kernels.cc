#include "compute/narrow/kernels.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/memory.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/simd/dispatch.h"
#include "compute/simd/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/tile_ends-inl.h"
#include "compute/narrow/words-inl.h"
#include "compute/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

constexpr uint32_t kEvenBytes = 0x00ff00ff;

HWY_INLINE Words Broadcast(uint32_t word) { return hn::Set(di, static_cast<int32_t>(word)); }
HWY_INLINE Words LoadWords(const uint32_t* from) {
  return hn::LoadU(di, reinterpret_cast<const int32_t*>(from));
}

// The ways to multiply. Highway 1.0 has few of their instructions.
struct OnePlane {
  static constexpr int kPlanes = 1;
  static HWY_INLINE Words Plane(Words weights, int /*plane*/) { return weights; }
  static HWY_INLINE Words Total(Words a, Words b) { return hn::Add(a, b); }
};

struct Shorts : OnePlane {
  static HWY_INLINE void Add(Words& sum, Words a, Words b) { AddPairs(sum, a, b); }
};

struct WidenedBytes : Shorts {
  static constexpr int kPlanes = 2;
  static HWY_INLINE Words Plane(Words weights, int plane) {
#if HWY_TARGET == HWY_SCALAR
    const uint32_t bytes = static_cast<uint32_t>(weights.raw) >> 8 * plane & kEvenBytes;
    return Broadcast(bytes | (bytes & 0x00800080) * 0x1fe);
#else
    const auto pairs = hn::BitCast(hn::Repartition<int16_t, decltype(di)>(), weights);
    return hn::BitCast(di, hn::ShiftRight<8>(plane == 0 ? hn::ShiftLeft<8>(pairs) : pairs));
#endif
  }
};

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
struct UnsignedPairs : OnePlane {
  static HWY_INLINE void Add(Words& sum, Words without_signs, Words with_signs) {
    // In memory, as AVX2 has no register left.
    alignas(64) static constexpr auto kOnes = [] {
      std::array<int16_t, 2 * kLanes> ones{};
      ones.fill(1);
      return ones;
    }();
    Words products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(without_signs.raw), "v"(with_signs.raw), "m"(kOnes));
  }
};

struct CentredPairs : OnePlane {
  static HWY_INLINE Words Plane(Words weights, int /*plane*/) {
    return hn::Xor(weights, Broadcast(0x80808080));
  }
  static HWY_INLINE void Add(Words& sum, Words a, Words b) { UnsignedPairs::Add(sum, b, a); }
};

struct Vnni : OnePlane {
  static HWY_INLINE void Add(Words& sum, Words a, Words b) { AddQuads(sum, a, b); }
};

struct VnniShorts : OnePlane {
  static HWY_INLINE void Add(Words& sum, Words a, Words b) { AddPairsAtOnce(sum, a, b); }
};

constexpr hn::Repartition<int16_t, decltype(di)> ds;

// The lanes past the end are `otherwise`.
HWY_INLINE Words LoadUpToEnd(std::span<const uint32_t> words, int64_t at, Words otherwise) {
  if (at + kLanes <= std::ssize(words)) return LoadWords(&words[at]);
  const auto inside = hn::FirstN(di, words.size() - at);
  return hn::IfThenElse(
      inside, hn::MaskedLoad(inside, di, reinterpret_cast<const int32_t*>(&words[at])), otherwise);
}

// `is_large(even bytes, odd bytes)` gives a mask of pairs. `nothing` is a word that is not.
template <class F>
HWY_INLINE int64_t FindLarge(std::span<const uint32_t> words, Words nothing,
                             std::span<Outlier> outliers, const F& is_large) {
  int64_t found = 0;
  for (int64_t i = 0; i < std::ssize(words); i += kLanes) {
    const Words x = LoadUpToEnd(words, i, nothing);
    const auto odd = hn::ShiftRight<8>(hn::BitCast(hn::RebindToUnsigned<decltype(ds)>(), x));
    const auto large =
        is_large(hn::BitCast(ds, hn::And(x, Broadcast(kEvenBytes))), hn::BitCast(ds, odd));
    uint8_t bits[8] = {};
    hn::StoreMaskBits(di, hn::BitCast(di, hn::VecFromMask(ds, large)) == hn::Zero(di), bits);
    for (unsigned lanes = (bits[0] | bits[1] << 8) ^ ((1 << kLanes) - 1); lanes != 0;
         lanes &= lanes - 1) {
      if (found == std::ssize(outliers)) return found + 1;
      outliers[found++].word = static_cast<int32_t>(i) + __builtin_ctz(lanes);
    }
  }
  return found;
}

int64_t FindOutliers(std::span<const uint32_t> words, std::optional<uint8_t> centre,
                     std::span<Outlier> outliers) {
  if (!centre) {
    return FindLarge(words, hn::Zero(di), outliers,
                     [](auto a, auto b) HWY_ATTR { return a + b > hn::Set(ds, 256); });
  }
  return FindLarge(words, Broadcast(*centre * 0x01010101U), outliers,
                   [zero = hn::Set(ds, *centre)](auto a, auto b) HWY_ATTR {
                     a -= zero;
                     b -= zero;
                     return hn::Max(hn::Max(hn::Abs(a), hn::Abs(b)), hn::Abs(a + b)) >
                            hn::Set(ds, 127);
                   });
}

void Centre(std::span<uint32_t> rows, uint8_t centre, std::span<int32_t> initial) {
  const hn::Repartition<uint8_t, decltype(di)> d;
  const hn::Repartition<uint64_t, decltype(di)> sums;
  const int64_t words = std::ssize(rows) / std::ssize(initial);
  for (int64_t row = 0; row < std::ssize(initial); ++row) {
    auto total = hn::Zero(sums);
    for (int64_t i = 0; i < words; i += kLanes)
      total += hn::SumsOf8(
          hn::BitCast(d, LoadUpToEnd(rows.subspan(row * words, words), i, hn::Zero(di))));
    initial[row] = static_cast<int32_t>(
        128 *
        (4 * words * centre - static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(sums, total)))));
  }
  for (uint8_t& byte : std::span(reinterpret_cast<uint8_t*>(rows.data()), rows.size_bytes()))
    byte -= centre;
}

void AddOutliers(const NarrowStrip& strip, std::span<const Outlier> outliers, int first_row) {
  const int64_t width = RoundUp(strip.columns, kLanes);
  for (const Outlier& outlier : outliers) {
    const uint32_t* weights = strip.weights + outlier.word * width;
    int32_t* sums = strip.sums + int64_t{outlier.row - first_row} * kPanelWidth;
    const Words even = Broadcast(outlier.even);
    const Words odd = Broadcast(outlier.odd);
    for (int64_t c = 0; c < width; c += kLanes) {
      Words sum = hn::LoadU(di, sums + c);
      AddPairs(sum, even, WidenedBytes::Plane(LoadWords(weights + c), 0));
      AddPairs(sum, odd, WidenedBytes::Plane(LoadWords(weights + c), 1));
      hn::StoreU(sum, di, sums + c);
    }
  }
}
#endif

#if HWY_TARGET == HWY_AVX3
struct BFloats : OnePlane {
  static HWY_INLINE Words Total(Words a, Words b) {
    return hn::BitCast(di, hn::BitCast(df, a) + hn::BitCast(df, b));
  }
  static HWY_INLINE void Add(Words& sum, Words a, Words b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};

HWY_INLINE void StoreBFloats(Floats first, Floats second, uint16_t* out) {
  Words both;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
  _mm512_storeu_si512(out, both.raw);
}

void ToBFloat16(const float* values, int64_t count, uint16_t* out) {
  const hn::Full256<uint16_t> d;
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes)
    StoreBFloats(hn::LoadU(df, values + i), hn::LoadU(df, values + i + kLanes), out + i);
  for (; i < count; i += kLanes) {
    const int64_t lanes = std::min<int64_t>(kLanes, count - i);
    hn::Vec256<uint16_t> rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded.raw) : "v"(LoadFirst(df, values + i, lanes).raw));
    hn::BlendedStore(rounded, hn::FirstN(d, lanes), d, out + i);
  }
}

float TermsToBFloat16(const float* scores, int64_t count, uint16_t* out) {
  const Floats peak = hn::Set(df, FoldRun<QuickMaxFold>(df, scores, count));
  Floats sum = hn::Zero(df);
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const Floats first = RoughExpOfNegative(df, hn::LoadU(df, scores + i) - peak);
    const Floats second = RoughExpOfNegative(df, hn::LoadU(df, scores + i + kLanes) - peak);
    sum += first + second;
    StoreBFloats(first, second, out + i);
  }
  for (; i < count; i += kLanes) {
    const int64_t lanes = std::min<int64_t>(kLanes, count - i);
    const Floats terms = hn::IfThenElseZero(
        hn::FirstN(df, lanes), RoughExpOfNegative(df, LoadFirst(df, scores + i, lanes) - peak));
    sum += terms;
    float some[kLanes];
    hn::StoreU(terms, df, some);
    ToBFloat16(some, RoundUp(lanes, 2), out + i);
  }
  return 1 / hn::GetLane(hn::SumOfLanes(df, sum));
}
#endif

#if HWY_ARCH_ARM_A64
// Only the assembler is told of these, so that the compiler uses nothing that older CPUs lack.
#define AB_WITH_DOTS ".arch armv8.2-a+crypto+dotprod+i8mm\n\t"

struct SignedDots : OnePlane {
  static HWY_INLINE void Add(Words& sum, Words a, Words b) {
    asm(AB_WITH_DOTS "sdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
  }
};

struct MixedDots : OnePlane {
  static HWY_INLINE void Add(Words& sum, Words a, Words b) {
    asm(AB_WITH_DOTS "usdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
  }
};
#endif

void WidenWords(std::span<uint32_t> words) {
  uint32_t* HWY_RESTRICT even = words.data();
  uint32_t* HWY_RESTRICT odd = words.data() + words.size();
  for (size_t i = 0; i < words.size(); ++i) {
    odd[i] = even[i] >> 8 & kEvenBytes;
    even[i] &= kEvenBytes;
  }
}

template <class Way, class End, int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const NarrowStrip& strip, int64_t row) {
  TileSums<Words, kRows, kVectors> tile;
  End::Begin(strip, row, tile);
  const int64_t words = strip.words;
  const int64_t plane = strip.plane;
  const uint32_t* weights = strip.weights;
  const uint32_t* a[kRows];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) a[r] = Opaque(strip.rows + (row + r) * strip.stride);
  Upcoming upcoming = *strip.upcoming;
  for (int64_t k = 0; k < words; ++k, weights += kVectors * kLanes) {
    PrefetchAt(upcoming.address);
    upcoming.address += upcoming.step;
    HWY_UNROLL(2)
    for (int p = 0; p < Way::kPlanes; ++p) {
      const int64_t at = p == 0 ? k : Opaque(k + plane);
      Words b[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v)
        b[v] = Way::Plane(LoadWords((p == 0 ? weights : Opaque(weights)) + v * kLanes), p);
      Words word = b[0];
      tile.ForEach([&](Words& sum, int r, int v) HWY_ATTR {
        if (v == 0) word = InRegister(Broadcast(a[r][at]));
        Way::Add(sum, word, b[v]);
      });
    }
  }
  strip.upcoming->address = upcoming.address;
  if (strip.adds) {
    const int32_t* earlier = strip.sums + row * kPanelWidth;
    tile.ForEach([&](Words& sum, int r, int v) HWY_ATTR {
      sum = InRegister(Way::Total(sum, hn::LoadU(di, earlier + r * kPanelWidth + v * kLanes)));
    });
  }
  End::End(strip, row, tile);
}

template <class Way, class End, int kRows, int kVectors>
HWY_FLATTEN void MultiplyTiles(const NarrowStrip& strip, Range rows) {
  for (int64_t row = rows.begin; row < rows.end; row += kRows) {
    for (const float* floats : strip.awaited) {
      if (floats == nullptr) continue;
      floats += row * strip.awaited_stride;
      HWY_UNROLL(8)
      for (int r = 0; r < kRows; ++r, floats += strip.awaited_stride) {
        HWY_UNROLL(4)
        for (int c = 0; c < kVectors * kLanes; c += 16) __builtin_prefetch(floats + c, 0, 3);
      }
    }
    MultiplyTile<Way, End, kRows, kVectors>(strip, row);
  }
}

template <class Way, class End = EndInSums>
void Multiply(const NarrowStrip& strip) {
  static constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&MultiplyTiles<Way, End, kIndex % kTileRows + 1, kIndex / kTileRows + 1>...};
  }(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  const auto* of_rows = &kTiles[(CeilDiv(strip.columns, kLanes) - 1) * kTileRows];
  const auto multiply = [&](int64_t tile_rows, Range rows) {
    if (rows.size() > 0) of_rows[tile_rows - 1](strip, rows);
  };
  // A last tile of a row or two would wait for each sum, so the last two share their rows.
  int64_t rest = strip.count % kTileRows;
  const bool shares = rest > 0 && rest < 3 && strip.count > kTileRows;
  if (shares) rest += kTileRows;
  const int64_t whole = strip.count - rest;
  const int64_t half = shares ? rest / 2 : 0;
  multiply(kTileRows, {0, whole});
  multiply(half, {whole, whole + half});
  multiply(rest - half, {whole + half, strip.count});
}

constexpr WideNumbers kWide{WidenWords, Multiply<WidenedBytes>, Multiply<Shorts>};

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
constexpr NarrowKernels kVnni {
  .name = kLanes == 16 ? "AVX-512 VNNI" : "AVX-VNNI", .type = NarrowType::kInt8, .lanes = kLanes,
  .panel_width = kPanelWidth, .speed = 4, .multiply = Multiply<Vnni>,
#if HWY_TARGET == HWY_AVX3
  .multiply_to_floats = Multiply<Vnni, EndInFloats<NarrowType::kInt8>>,
  .multiply_to_bytes = Multiply<Vnni, EndInBytes>,
#endif
};
constexpr NarrowKernels kVnniShorts {
  .name = kLanes == 16 ? "AVX-512 VNNI, 16 bits" : "AVX-VNNI, 16 bits", .type = NarrowType::kInt16,
  .lanes = kLanes, .panel_width = kPanelWidth, .speed = 2, .multiply = Multiply<VnniShorts>,
#if HWY_TARGET == HWY_AVX3
  .multiply_to_floats = Multiply<VnniShorts, EndInFloats<NarrowType::kInt16>>,
#endif
};
constexpr BytePairs kPairs{FindOutliers, AddOutliers, Centre, Multiply<CentredPairs>};
// With only two ports for AVX-512, this way is no sure gain over float32.
constexpr NarrowKernels kInHalves{
    kLanes == 16 ? "AVX-512" : "AVX2", NarrowType::kInt8,       kLanes, kPanelWidth,
    kLanes == 16 ? 1 : 1.55,           Multiply<UnsignedPairs>, &kWide, &kPairs};
#else
constexpr NarrowKernels kInHalves{kLanes == 1        ? "scalar"
                                  : HWY_ARCH_ARM_A64 ? "NEON"
                                                     : "128 bits",
                                  NarrowType::kInt8,
                                  kLanes,
                                  kPanelWidth,
                                  1,
                                  nullptr,
                                  &kWide};
#endif
#if HWY_ARCH_ARM_A64
constexpr NarrowKernels kSignedDots{.name = "NEON dot products",
                                    .type = NarrowType::kInt8,
                                    .lanes = kLanes,
                                    .panel_width = kPanelWidth,
                                    .speed = 4,
                                    .multiply = Multiply<SignedDots>,
                                    .lowers_rows_by = 128};
constexpr NarrowKernels kMixedDots{"NEON i8mm", NarrowType::kInt8,  kLanes, kPanelWidth,
                                   4,           Multiply<MixedDots>};
#endif
#if HWY_TARGET == HWY_AVX3
constexpr NarrowKernels kBFloats{"AVX-512 bfloat16",
                                 NarrowType::kBFloat16,
                                 kLanes,
                                 kPanelWidth,
                                 2,
                                 Multiply<BFloats>,
                                 nullptr,
                                 nullptr,
                                 ToBFloat16,
                                 TermsToBFloat16,
                                 Multiply<BFloats, EndInFloats<NarrowType::kBFloat16>>};
#endif

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

std::vector<const NarrowKernels*> NarrowKernelsFor(NarrowType type) {
  std::vector<const NarrowKernels*> all;
#ifndef HWY_COMPILE_ONLY_STATIC
  using enum IsaExtension;
  if (type == NarrowType::kBFloat16 && HasExtension(kAvx512BFloat16))
    all.push_back(&N_AVX3::kBFloats);
  if (type == NarrowType::kInt16) {
    if (HasExtension(kAvx512Vnni)) all.push_back(&N_AVX3::kVnniShorts);
    if (HasExtension(kAvxVnni)) all.push_back(&N_AVX2::kVnniShorts);
  }
  if (type == NarrowType::kInt8) {
    if (HasExtension(kAvx512Vnni)) all.push_back(&N_AVX3::kVnni);
    if (HasExtension(kAvxVnni)) all.push_back(&N_AVX2::kVnni);
    if (ActiveIsa() >= Isa::kAvx512) all.push_back(&N_AVX3::kInHalves);
    if (ActiveIsa() >= Isa::kAvx2) all.push_back(&N_AVX2::kInHalves);
    if (ActiveIsa() >= Isa::kSse4) all.push_back(&N_SSE4::kInHalves);
  }
#elif HWY_ARCH_ARM_A64
  if (type == NarrowType::kInt8) {
    if (HasExtension(IsaExtension::kNeonI8mm)) all.push_back(&HWY_STATIC_DISPATCH(kMixedDots));
    if (HasExtension(IsaExtension::kNeonDot)) all.push_back(&HWY_STATIC_DISPATCH(kSignedDots));
  }
#endif
  if (type == NarrowType::kInt8) all.push_back(&HWY_STATIC_DISPATCH(kInHalves));
  return all;
}

}  // namespace ab::compute
#endif
