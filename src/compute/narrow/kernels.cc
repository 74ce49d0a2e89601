#include "compute/narrow/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/memory.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/epilogue-inl.h"

#if !defined(HWY_COMPILE_ONLY_STATIC) && (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)
HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> df;
constexpr hn::ScalableTag<int32_t> di;
using Floats = hn::Vec<decltype(df)>;
using Words = hn::Vec<decltype(di)>;
constexpr int kLanes = hn::MaxLanes(df);
constexpr int kTileVectors = kLanes == 16 ? 4 : 2;
constexpr int kPanelWidth = kTileVectors * kLanes;

HWY_INLINE Words Steps(Floats x, Floats inverse, Floats zero) {
  return hn::NearestInt(hn::Min(hn::MulAdd(x, inverse, zero), hn::Set(df, 255)));
}

// The ways to multiply. Their instructions are assembly: Highway 1.0 has none of them, and GCC 12
// copies each sum around the intrinsics.

// Unsigned bytes by signed ones, with VNNI.
struct Bytes {
  using Element = uint8_t;
  static constexpr NarrowType kType = NarrowType::kInt8;
  static constexpr int kWeightBytes = 4;  // For one word and one column.

  static HWY_INLINE void Narrow(Floats x, Floats inverse, Floats zero, Element* to) {
    const hn::Rebind<Element, decltype(di)> d;
    hn::StoreU(hn::DemoteTo(d, Steps(x, inverse, zero)), d, to);
  }
  static HWY_INLINE Words Load(const std::byte* weights) {
    return hn::LoadU(di, reinterpret_cast<const int32_t*>(weights));
  }
  static HWY_INLINE void Add(Words& sum, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
  }
};

#if HWY_TARGET == HWY_AVX2
// The same numbers in 16 bits, as AVX2's product of bytes saturates.
struct WideBytes {
  using Element = int16_t;
  static constexpr NarrowType kType = NarrowType::kInt8;
  static constexpr int kWeightBytes = 2;

  static HWY_INLINE void Narrow(Floats x, Floats inverse, Floats zero, Element* to) {
    const hn::Rebind<Element, decltype(di)> d;
    hn::StoreU(hn::DemoteTo(d, hn::Max(Steps(x, inverse, zero), hn::Zero(di))), d, to);
  }
  static HWY_INLINE Words Load(const std::byte* weights) {
    const auto bytes = hn::LoadU(hn::Full128<int8_t>(), reinterpret_cast<const int8_t*>(weights));
    return hn::BitCast(di, hn::PromoteTo(hn::Full256<int16_t>(), bytes));
  }
  static HWY_INLINE void Add(Words& sum, Words a, Words b) {
    Words products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(products.raw)
        : "x"(a.raw), "x"(b.raw));
  }
};
#else
struct BFloats {
  using Element = uint16_t;
  static constexpr NarrowType kType = NarrowType::kBFloat16;
  static constexpr int kWeightBytes = 4;

  static HWY_INLINE void Narrow(Floats x, Floats /*inverse*/, Floats /*zero*/, Element* to) {
    hn::Vec256<Element> rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded.raw) : "v"(x.raw));
    hn::StoreU(rounded, hn::Full256<Element>(), to);
  }
  static HWY_INLINE Words Load(const std::byte* weights) { return Bytes::Load(weights); }
  static HWY_INLINE void Add(Words& sum, Words a, Words b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};
#endif

ValueRange Measure(const float* values, int64_t count) {
  Floats least = hn::Zero(df);
  Floats greatest = least;
  Floats poison = least;  // Zero times each value.
  const auto add = [&](Floats a, Floats b) HWY_ATTR {
    least = hn::Min(least, hn::Min(a, b));
    greatest = hn::Max(greatest, hn::Max(a, b));
    poison = hn::Or(poison, hn::MulAdd(a, hn::Zero(df), hn::Mul(b, hn::Zero(df))));
  };
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes)
    add(hn::LoadU(df, values + i), hn::LoadU(df, values + i + kLanes));
  for (; i < count; i += kLanes)
    add(LoadFirst(df, values + i, std::min<int64_t>(kLanes, count - i)), hn::Zero(df));
  if (!hn::AllFalse(df, hn::IsNaN(poison))) return {NAN, NAN};
  return {hn::GetLane(hn::MinOfLanes(df, least)), hn::GetLane(hn::MaxOfLanes(df, greatest))};
}

template <class Way>
void Narrow(const float* values, int64_t count, ByteGrid grid, uint32_t* words) {
  using Element = typename Way::Element;
  const Floats inverse = hn::Set(df, 1 / grid.scale);
  const Floats zero = hn::Set(df, static_cast<float>(grid.zero));
  auto* to = reinterpret_cast<Element*>(words);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    Way::Narrow(hn::LoadU(df, values + i), inverse, zero, to + i);
  if (i == count) return;
  Element rest[kLanes];
  Way::Narrow(LoadFirst(df, values + i, count - i), inverse, zero, rest);
  std::memcpy(to + i, rest, RoundUp((count - i) * sizeof(Element), sizeof *words));
}

// The sums stay in registers, which takes every loop over them to be unrolled.
template <class Way, int kRows, int kVectors>
void MultiplyTile(const NarrowStrip& strip, int64_t row, int32_t* HWY_RESTRICT results) {
  constexpr int kVectorBytes = kLanes * Way::kWeightBytes;
  constexpr int kWordBytes = kVectors * kVectorBytes;
  Words sums[kRows][kVectors];
  HWY_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(di);
  const std::byte* weights = strip.weights;
  // Each of the first tiles fetches a part of the next panel.
  const int64_t part = std::min<int64_t>(row / kTileRows, 3) * kWordBytes / 4;
  const int64_t ahead = strip.next_weights - strip.weights + part;
  for (const int64_t segment : strip.segments) {
    const uint32_t* a[kRows];
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) a[r] = strip.starts[row + r] + segment;
    HWY_UNROLL(2)
    for (int64_t k = 0; k < strip.segment_words; ++k, weights += kWordBytes) {
      __builtin_prefetch(weights + ahead, 0, 2);
      Words b[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) b[v] = Way::Load(weights + v * kVectorBytes);
      HWY_UNROLL(8)
      for (int r = 0; r < kRows; ++r) {
        const Words word = hn::Set(di, static_cast<int32_t>(a[r][k]));
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) Way::Add(sums[r][v], word, b[v]);
      }
    }
  }
  HWY_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i)
    hn::Store(sums[i / kVectors][i % kVectors], di,
              results + i / kVectors * kPanelWidth + i % kVectors * kLanes);
}

// From a strip's sums to its outputs. It copies what it needs, as a store could change the strip.
template <class Way, int kVectors>
class Finisher {
 public:
  HWY_INLINE explicit Finisher(const NarrowStrip& strip)
      : out_(strip.out.data),
        residual_(strip.out.epilogue.residual),
        stride_(strip.out.stride),
        last_(strip.columns - (kVectors - 1) * kLanes),
        rounds_(strip.out.epilogue.activation.kind == Activation::Kind::kRound),
        rounding_(strip.out.epilogue.activation.rounding),
        bounds_(strip.out.epilogue.activation) {
    const Epilogue& epilogue = strip.out.epilogue;
    for (int v = 0; v < kVectors; ++v) {
      scales_[v] = hn::LoadU(df, strip.weight_scales + v * kLanes);
      if (epilogue.scale != nullptr) scales_[v] = hn::Mul(scales_[v], Load(epilogue.scale, v));
      biases_[v] = epilogue.bias == nullptr ? hn::Zero(df) : Load(epilogue.bias, v);
      weight_sums_[v] = hn::LoadU(di, strip.weight_sums + v * kLanes);
    }
  }

  // The lines that a tile will write or add can arrive while it is summed.
  HWY_INLINE void Prefetch(int64_t row) const {
    for (int column = 0; column < kVectors * kLanes; column += 16) {
      __builtin_prefetch(out_ + row * stride_ + column, 1);
      if (residual_ != nullptr) __builtin_prefetch(residual_ + row * stride_ + column);
    }
  }

  // `grids` and `sums` begin at the first of the rows.
  HWY_INLINE void Finish(Range rows, const ByteGrid* grids, const int32_t* sums) const {
    if (rounds_) {
      Finish(rows, grids, sums, [this](Floats y) HWY_ATTR { return Rounded(df, y, rounding_); });
    } else {
      Finish(rows, grids, sums,
             [this](Floats y) HWY_ATTR { return Clamp(df, y, bounds_.low, bounds_.high); });
    }
  }

 private:
  template <class F>
  HWY_INLINE void Finish(Range rows, const ByteGrid* grids, const int32_t* sums,
                         const F& activate) const {
    constexpr bool kHasGrids = Way::kType == NarrowType::kInt8;
    for (int64_t row = rows.begin; row < rows.end;) {
      // Rows of one grid, as all of an image's mostly are, share this work.
      const ByteGrid grid = *grids;
      Floats scales[kVectors];
      Words excesses[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        scales[v] = kHasGrids ? hn::Mul(scales_[v], hn::Set(df, grid.scale)) : scales_[v];
        excesses[v] = hn::Mul(weight_sums_[v], hn::Set(di, grid.zero));
      }
      do {
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) {
          const Words sum = hn::Load(di, sums + v * kLanes);
          Floats y =
              kHasGrids ? hn::ConvertTo(df, hn::Sub(sum, excesses[v])) : hn::BitCast(df, sum);
          y = hn::MulAdd(y, scales[v], biases_[v]);
          if (residual_ != nullptr) y = hn::Add(y, Load(residual_ + row * stride_, v));
          Store(activate(y), out_ + row * stride_, v);
        }
        sums += kPanelWidth;
        ++grids;
      } while (++row < rows.end && grids->scale == grid.scale && grids->zero == grid.zero);
    }
  }

  HWY_INLINE bool IsWhole(int v) const { return v < kVectors - 1 || last_ == kLanes; }
  HWY_INLINE Floats Load(const float* from, int v) const {
    return IsWhole(v) ? hn::LoadU(df, from + v * kLanes) : LoadFirst(df, from + v * kLanes, last_);
  }
  HWY_INLINE void Store(Floats y, float* to, int v) const {
    if (IsWhole(v)) return hn::StoreU(y, df, to + v * kLanes);
    hn::BlendedStore(y, hn::FirstN(df, last_), df, to + v * kLanes);
  }

  float* out_;
  const float* residual_;
  int64_t stride_;
  int64_t last_;  // The columns in the last vector.
  bool rounds_;
  Rounding rounding_;
  Bounds bounds_;
  Floats scales_[kVectors];
  Floats biases_[kVectors];
  Words weight_sums_[kVectors];
};

template <class Way, int kVectors>
void MultiplyPanel(const NarrowStrip& strip) {
  constexpr auto kTiles = []<int... kLess>(std::integer_sequence<int, kLess...>) {
    return std::array{&MultiplyTile<Way, kLess + 1, kVectors>...};
  }(std::make_integer_sequence<int, kTileRows>());
  const Finisher<Way, kVectors> finisher(strip);
  HWY_ALIGN int32_t sums[kTileRows * kPanelWidth];
  for (int64_t row = 0, rows = 0; row < strip.rows; row += rows) {
    // A last tile of a row or two would wait for each sum.
    const int64_t left = strip.rows - row;
    rows = left <= kTileRows ? left : std::min<int64_t>(kTileRows, (left + 1) / 2);
    for (int r = 0; r < rows; ++r) finisher.Prefetch(row + r);
    kTiles[rows - 1](strip, row, sums);
    finisher.Finish({row, row + rows}, strip.grids + row, sums);
  }
}

template <class Way>
void Multiply(const NarrowStrip& strip) {
  constexpr auto kPanels = []<int... kLess>(std::integer_sequence<int, kLess...>) {
    return std::array{&MultiplyPanel<Way, kLess + 1>...};
  }(std::make_integer_sequence<int, kTileVectors>());
  kPanels[CeilDiv(strip.columns, kLanes) - 1](strip);
}

template <class Way>
constexpr NarrowKernels KernelsOf(std::string_view name, double speed) {
  return {name,    Way::kType,  4 / sizeof(typename Way::Element),
          kLanes,  kPanelWidth, speed,
          Measure, Narrow<Way>, Multiply<Way>};
}

#if HWY_TARGET == HWY_AVX3
constexpr NarrowKernels kVnni = KernelsOf<Bytes>("AVX-512 VNNI", 4);
constexpr NarrowKernels kBFloats = KernelsOf<BFloats>("AVX-512 bfloat16", 2);
#else
constexpr NarrowKernels kVnni = KernelsOf<Bytes>("AVX-VNNI", 4);
constexpr NarrowKernels kWideBytes = KernelsOf<WideBytes>("AVX2", 1.5);
#endif

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ab::compute {

std::vector<const NarrowKernels*> NarrowKernelsFor([[maybe_unused]] NarrowType type) {
  std::vector<const NarrowKernels*> all;
#ifndef HWY_COMPILE_ONLY_STATIC
  using enum IsaExtension;
  if (type == NarrowType::kBFloat16) {
    if (HasExtension(kAvx512BFloat16)) all.push_back(&N_AVX3::kBFloats);
    return all;
  }
  if (HasExtension(kAvx512Vnni)) all.push_back(&N_AVX3::kVnni);
  if (HasExtension(kAvxVnni)) all.push_back(&N_AVX2::kVnni);
  // Without VNNI, it does not beat AVX-512's float32.
  if (ActiveIsa() == Isa::kAvx2 || !all.empty()) all.push_back(&N_AVX2::kWideBytes);
#endif
  return all;
}

}  // namespace ab::compute
#endif
