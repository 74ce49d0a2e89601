#include "compute/gemm/gemm_kernel.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compute/copy/transpose.h"
#include "compute/simd/dispatch.h"
#include "compute/simd/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/gemm/gemm_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using namespace gemm;  // NOLINT(google-build-using-namespace)

// Walks through memory that will be needed soon, at the pace of the multiplications, so that it
// arrives while they keep the core busy.
template <int kLocality>
struct Prefetcher {
  // Asks for kBytes, which is at least what it then moves on by.
  template <size_t kBytes>
  HWY_INLINE void Advance() {
    for (size_t offset = 0; offset < kBytes; offset += kCacheLine)
      PrefetchAt<kLocality>(address + offset);
    address += step;
  }

  uintptr_t address;
  uintptr_t step;
};

using PanelPrefetcher = Prefetcher<2>;  // Into the L2 cache.
using RowPrefetcher = Prefetcher<3>;    // Into L1.

// The strip's rows in `rows`, which is a whole number of tiles.
template <int kRows, int kVectors>
HWY_FLATTEN void MultiplyTiles(const Strip& strip, Range rows, PanelPrefetcher& prefetcher) {
  // A step of a narrow tile is so short that counting it would hold up a four-wide core.
  constexpr int kSteps = kVectors <= 2 && kRows >= kTileRows - 1 && kLanes >= 8 ? 2 : 1;
  const LeftRows& left = strip.a;
  const Destination& out = strip.out;
  const Bounds bounds(out.epilogue.activation);
  const bool in_registers = bounds.suffice && (kHasMasks || strip.columns == kVectors * kLanes);
  constexpr size_t kHalfRow = kVectors * sizeof(V) / 2;  // Two tiles share the next panel at least.
  constexpr size_t kColumn = kRows * sizeof(float);
  PanelPrefetcher next_b{prefetcher.address, kSteps * prefetcher.step};
  for (int64_t row = rows.begin; row < rows.end; row += kRows) {
    Tile<kRows, kVectors> tile;
    tile.Prefetch(out.data + row * out.stride, out.stride);
    if (out.epilogue.residual) tile.Prefetch(out.epilogue.residual + row * out.stride, out.stride);
    const float* b = strip.b;
    const int64_t length = left.length;
    const int64_t b_stride = strip.b_stride;
    for (int64_t segment = 0; segment < left.segments; ++segment) {
      const float* a[kRows];
      FindSegment(left, row, segment, a);
      // Right for a dense matrix, whose short rows the processor's own prefetchers cannot follow.
      // With narrow panels, too few strips are the first to read a row for this to pay.
      RowPrefetcher next_a{reinterpret_cast<uintptr_t>(a[0]) + length * kColumn, kSteps * kColumn};
      int64_t k = 0;
      if (kSteps == 2 && length % 2 != 0) {
        tile.Add(a, k++, b);
        b += b_stride;
      }
      for (; k != length; k = Opaque(k + kSteps)) {
        HWY_UNROLL(2)
        for (int i = 0; i < kSteps; ++i, b = Opaque(b + b_stride)) tile.Add(a, k + i, b);
        if (kRows <= 2) continue;  // So low a tile is alone in its strip, and busy loading.
        next_b.Advance<kSteps * kHalfRow>();
        if (kPanelWidth > 16) next_a.Advance<kSteps * kColumn>();
      }
    }
    in_registers ? tile.Finish(strip, bounds, row) : tile.FinishSlowly(strip, row);
  }
  prefetcher.address = next_b.address;
}

// A row or two have too few sums in one panel to hide the latency of a multiply-add.
template <int kRows>
constexpr int kPanelsAtOnce = std::max(1, 8 / (kRows * kTileVectors));

template <int kRows, Storage kStorage>
HWY_FLATTEN void MultiplyWideTile(const Strip& strip, const void* panels, int64_t panel_stride) {
  constexpr int kVectors = kPanelsAtOnce<kRows> * kTileVectors;
  Tile<kRows, kVectors> tile;
  const float* a[kRows];
  FindSegment(strip.a, 0, 0, a);
  constexpr int64_t kBlock = kStorage == Storage::kNibbles ? kNibbleRows : 1;
  const auto* b = static_cast<const std::byte*>(panels);
  for (int64_t k = 0, length = strip.a.length; k != length;
       b = Opaque(b + BytesIn(kStorage, kBlock * kPanelWidth))) {
    if constexpr (kStorage == Storage::kNibbles) {
      // They take longer to unpack than to arrive, so their shifts are made constants.
      for (uint64_t word = 0; word < kNibbleRows / 8; ++word) {
        HWY_UNROLL(8)
        for (int i = 0; i < 8; ++i)
          tile.template Add<kStorage>(a, k++, Opaque(b), word % 4 * 8 + i, panel_stride);
      }
    } else {
      tile.template Add<kStorage>(a, k++, b, 0, panel_stride);
    }
  }
  const Bounds bounds(strip.out.epilogue.activation);
  bounds.suffice ? tile.Finish(strip, bounds, 0) : tile.FinishSlowly(strip, 0);
}

template <int kRows>
GemmKernels::Wide WideTiles() {
  return {
      kPanelsAtOnce<kRows> * kPanelWidth,
      {&MultiplyWideTile<kRows, Storage::kFloat>, &MultiplyWideTile<kRows, Storage::kHalf>,
       &MultiplyWideTile<kRows, Storage::kBFloat16>, &MultiplyWideTile<kRows, Storage::kNibbles>}};
}

template <int... kIndex>
constexpr auto TileFunctions(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&MultiplyTiles<kIndex / kTileVectors + 1, kIndex % kTileVectors + 1>...};
}

void Multiply(const Strip& strip) {
  static constexpr auto kFunctions =
      TileFunctions(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  const int64_t vectors = CeilDiv(strip.columns, kLanes);
  const int64_t rows = strip.a.count;
  const int64_t tiles = CeilDiv(rows, kTileRows);
  PanelPrefetcher prefetcher{reinterpret_cast<uintptr_t>(strip.b), 0};
  const auto run = [&](int64_t height, Range range) {
    kFunctions[(height - 1) * kTileVectors + vectors - 1](strip, range, prefetcher);
  };
  if (tiles == 1) return run(rows, {0, rows});
  if (strip.next_b != nullptr) {
    prefetcher = {
        reinterpret_cast<uintptr_t>(strip.next_b),
        static_cast<uintptr_t>(CeilDiv(BytesIn(strip.next_storage, strip.b_stride), tiles))};
  }
  // Tiles of near-equal height: a last one of a row or two would wait for its loads.
  const int64_t height = rows / tiles;
  const int64_t in_taller_tiles = rows % tiles * (height + 1);
  if (in_taller_tiles > 0) run(height + 1, {0, in_taller_tiles});
  run(height, {in_taller_tiles, rows});
}

void Pack(const Matrix<float>& source, float* to, int64_t stride) {
  const Matrix<float> from = source;  // A copy that the stores cannot alias.
  const bool by_rows = from.column_stride == 1;
  const bool by_columns = !by_rows && from.row_stride == 1;
  if (by_columns) {
    const bool is_padded = stride >= kLanes && stride - from.columns < kLanes;
    for (int64_t r = 1; r <= from.rows && is_padded && stride > from.columns; ++r)
      hn::StoreU(hn::Zero(d), d, to + r * stride - kLanes);
    Transpose32(reinterpret_cast<const std::byte*>(from.data), from.column_stride * sizeof(float),
                reinterpret_cast<std::byte*>(to), stride * sizeof(float), from.rows, from.columns);
    if (is_padded) return;
  }
  for (int64_t r = 0; r < from.rows; ++r, to += stride) {
    int64_t c = by_columns ? from.columns : 0;
    for (; by_rows && c + kLanes <= from.columns; c += kLanes) {
      hn::StoreU(hn::LoadU(d, &from(r, c)), d, to + c);
    }
    if (by_rows && c + kLanes == stride) {
      hn::StoreU(LoadFirst(d, &from(r, c), from.columns - c), d, to + c);
      continue;
    }
    for (; c < stride; ++c) to[c] = c < from.columns ? from(r, c) : 0;
  }
}

}  // namespace

GemmKernels MakeGemmKernels() {
  return {kLanes, kPanelWidth, &Multiply, &Pack, {WideTiles<1>(), WideTiles<2>()}};
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

const GemmKernels& ActiveGemmKernels() {
  static const GemmKernels kernels = AB_DISPATCH(MakeGemmKernels)();
  return kernels;
}

}  // namespace ab::compute
#endif
