// What a tile's sums begin with, and where they go. Included once for each instruction set.
// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_TILE_ENDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_TILE_ENDS_INL_H
#undef AB_COMPUTE_TILE_ENDS_INL_H
#else
#define AB_COMPUTE_TILE_ENDS_INL_H
#endif

#include <hwy/highway.h>

#include "compute/narrow/kernels.h"
#include "compute/narrow/words-inl.h"
#include "compute/simd/epilogue-inl.h"
#include "compute/simd/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

constexpr int kTileVectors = kHas32Registers ? 4 : 2;
constexpr int kPanelWidth = kTileVectors * kLanes;

// In each end, `row` is the tile's first in the strip.
struct EndInSums {
  template <class Tile>
  static HWY_INLINE void Begin(const NarrowStrip& strip, int64_t row, Tile& tile) {
    static constexpr int32_t kZeros[Tile::kRows] = {};
    const int32_t* initial = strip.initial == nullptr ? kZeros : strip.initial + row;
    tile.ForEach([&](Words& sum, int r, int)
                     HWY_ATTR { sum = InRegister(hn::Set(di, Opaque(initial)[r])); });
  }

  template <class Tile>
  static HWY_INLINE void End(const NarrowStrip& strip, int64_t row, Tile& tile) {
    int32_t* results = strip.sums + row * kPanelWidth;
    tile.ForEach([&](Words& sum, int r, int v)
                     HWY_ATTR { hn::StoreU(sum, di, results + r * kPanelWidth + v * kLanes); });
  }
};

#if HWY_TARGET == HWY_AVX3
// These two give the same bits as FinishStrip.
template <NarrowType kType>
struct EndInFloats {
  template <class Tile>
  static HWY_INLINE void Begin(const NarrowStrip& strip, int64_t row, Tile& tile) {
    const StripOutput& out = *strip.out;
    tile.ForEach([&](Words& sum, int r, int v) HWY_ATTR {
      sum =
          InRegister(kType != NarrowType::kInt8 ? hn::Zero(di)
                                                : hn::Load(di, &out.factors->offsets[v * kLanes]) *
                                                      hn::Set(di, out.grids[row + r].zero));
    });
    if (kType != NarrowType::kInt8 || out.totals == nullptr) return;
    tile.ForEach([&](Words& sum, int r, int v) HWY_ATTR {
      sum = InRegister(sum + hn::Load(di, &out.factors->middles[v * kLanes]) *
                                 hn::Set(di, out.totals[row + r]));
    });
  }

  template <class Tile>
  static HWY_INLINE void End(const NarrowStrip& strip, int64_t row, Tile& tile) {
    const StripOutput& out = *strip.out;
    const auto last = hn::FirstN(df, strip.columns - (Tile::kVectors - 1) * kLanes);
    const auto update = [](Words& sum, const auto& function) HWY_ATTR {
      sum = InRegister(hn::BitCast(di, function(hn::BitCast(df, sum))));
    };
    const ColumnFactors* factors = out.factors;
    const ByteGrid* grids = out.grids + row;
    tile.ForEach([&](Words& sum, int r, int v) HWY_ATTR {
      if (v == 0) factors = Opaque(factors);
      update(sum, [&](Floats y) HWY_ATTR {
        if (kType != NarrowType::kBFloat16) y = hn::ConvertTo(df, sum);
        return hn::MulAdd(y,
                          hn::Load(df, &factors->scales[v * kLanes]) * hn::Set(df, grids[r].scale),
                          hn::Load(df, &factors->biases[v * kLanes]));
      });
    });
    const int64_t stride = out.stride;
    if (out.residual != nullptr) {
      tile.ForEachAt(out.residual + row * stride, stride,
                     [&](Words& sum, const float* from, int v) HWY_ATTR {
                       update(sum, [&](Floats y) HWY_ATTR {
                         return y + (v + 1 < Tile::kVectors ? hn::LoadU(df, from)
                                                            : hn::MaskedLoad(last, df, from));
                       });
                     });
    }
    if (const Bounds bounds(out.activation); bounds.low == 0) {
      tile.ForEach([&](Words& sum, int, int) HWY_ATTR {
        update(sum, [&](Floats y) HWY_ATTR { return Clamp(df, y, 0, bounds.high); });
      });
    }
    tile.ForEachAt(out.floats + row * stride, stride, [&](Words& sum, float* to, int v) HWY_ATTR {
      v + 1 < Tile::kVectors ? hn::StoreU(hn::BitCast(df, sum), df, to)
                             : hn::BlendedStore(hn::BitCast(df, sum), last, df, to);
    });
  }
};

struct EndInBytes {
  template <class Tile>
  static HWY_INLINE void Begin(const NarrowStrip& strip, int64_t /*row*/, Tile& tile) {
    const int32_t* offsets = strip.out->factors->offsets.data();
    tile.ForEach([&](Words& sum, int, int v)
                     HWY_ATTR { sum = InRegister(hn::Load(di, Opaque(offsets) + v * kLanes)); });
  }

  template <class Tile>
  static HWY_INLINE void End(const NarrowStrip& strip, int64_t row, Tile& tile) {
    // Four vectors make one of bytes, which so holds several narrow rows.
    constexpr int kWide = Tile::kVectors == 3 ? 4 : Tile::kVectors;
    constexpr int kRowsEach = 4 / kWide;
    const StripOutput& out = *strip.out;
    const StepsToBytes to_bytes(out.activation.rounding);
    const ColumnFactors* factors = out.factors;
    tile.ForEach([&](Words& sum, int, int v) HWY_ATTR {
      if (v == 0) factors = Opaque(factors);
      sum = InRegister(to_bytes.Whole(hn::MulAdd(hn::ConvertTo(df, sum),
                                                 hn::Load(df, &factors->scales[v * kLanes]),
                                                 hn::Load(df, &factors->biases[v * kLanes]))));
    });
    const int64_t stride = out.stride;
    const uint64_t inside = FirstBytes(strip.columns);
    uint8_t* to = out.bytes + row * stride;
    Words bytes = hn::Zero(di);
    tile.ForEach([&](Words&, int r, int v) HWY_ATTR {
      const auto at = [&](int i) HWY_ATTR {
        return tile.sums[std::min(r + i / kWide, Tile::kRows - 1) * Tile::kVectors +
                         std::min(i % kWide, Tile::kVectors - 1)];
      };
      if (v > 0) return;
      if (r % kRowsEach == 0) bytes = to_bytes.Packed({at(0), at(1), at(2), at(3)});
      StorePart<kRowsEach>(bytes, r % kRowsEach, inside, to);
      to = Opaque(to + stride);
    });
  }
};
#endif

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
