#include "compute/gemm/gemm_kernel.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compute/copy/transpose.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/gemm/gemm_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/gemm/storage-inl.h"
#include "compute/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr D d;
constexpr int kLanes = hn::MaxLanes(d);
constexpr int kCacheLine = 64;

// Six rows of sums, a row of b and an element of a: 29 of 32 registers, or 15 of 16.
constexpr bool kHas32Registers = kLanes == 16 || HWY_ARCH_ARM_A64;
constexpr int kTileVectors = kHas32Registers ? 4 : 2;
constexpr int kPanelWidth = kTileVectors * kLanes;

// Whether a row's last vector can be loaded and stored in part at no cost.
constexpr bool kHasMasks = kLanes == 16 && !HWY_MEM_OPS_MIGHT_FAULT;

// Finishes a tile of any width with any activation. `sums` has rows of `width`, in whole vectors.
HWY_NOINLINE void FinishInMemory(const Strip& strip, int64_t row, int rows, float* sums,
                                 int width) {
  const Destination out = strip.out.At(row, 0);
  const Epilogue& epilogue = out.epilogue;
  const Bounds bounds(epilogue.activation);
  const int64_t columns = strip.columns;
  const bool accumulates = strip.accumulate;
  // Ever narrower vectors, as a partial store is slow on some CPUs.
  const auto for_each_vector = [&](const auto& visit) HWY_ATTR {
    int c = 0;
    const auto take = [&](auto tag) HWY_ATTR {
      for (const int lanes = hn::Lanes(tag); c + lanes <= columns; c += lanes) visit(tag, c);
    };
    take(d);
    take(hn::CappedTag<float, 4>());
    take(hn::CappedTag<float, 1>());
  };
  float* const to = bounds.suffice ? out.data : sums;
  const int64_t stride = bounds.suffice ? out.stride : width;
  for_each_vector([&](auto tag, int c) HWY_ATTR {
    for (int r = 0; r < rows; ++r) {
      auto y = hn::LoadU(tag, sums + r * width + c);
      if (accumulates) y = hn::Add(y, hn::LoadU(tag, out.data + r * out.stride + c));
      if (epilogue.scale) y = hn::Mul(y, hn::LoadU(tag, epilogue.scale + c));
      if (epilogue.bias) y = hn::Add(y, hn::LoadU(tag, epilogue.bias + c));
      if (epilogue.residual) y = hn::Add(y, hn::LoadU(tag, epilogue.residual + r * out.stride + c));
      if (epilogue.slopes) y = Sloped(tag, y, epilogue.slopes + c);
      if (bounds.low == 0) y = Clamp(tag, y, 0, bounds.high);
      hn::StoreU(y, tag, to + r * stride + c);
    }
  });
  if (bounds.suffice) return;
  Activate(epilogue.activation, sums, sums, rows * width);
  for_each_vector([&](auto tag, int c) HWY_ATTR {
    for (int r = 0; r < rows; ++r)
      hn::StoreU(hn::LoadU(tag, sums + r * width + c), tag, out.data + r * out.stride + c);
  });
}

// Sums that stay in registers, which takes every loop over them to be unrolled.
template <int kRows, int kVectors>
class Tile {
 public:
  HWY_INLINE Tile() {
    ForEach([](V& sum, int, int) HWY_ATTR { sum = hn::Zero(d); });
  }

  // Adds the product of column k of a with a row of b.
  template <Storage kStorage = Storage::kFloat>
  HWY_INLINE void Add(const float* const (&a)[kRows], int64_t k, const void* b,
                      uint64_t row_of_b = 0, int64_t panel_stride = 0) {
    V row[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      const void* panel = static_cast<const std::byte*>(b) + v / kTileVectors * panel_stride;
      row[v] = LoadStored<kStorage>(d, panel, row_of_b, kPanelWidth, v % kTileVectors * kLanes);
    }
    ForEach([&](V& sum, int r, int v)
                HWY_ATTR { sum = hn::MulAdd(hn::Set(d, a[r][k]), row[v], sum); });
  }

  // Only with kHasMasks may the strip end within a vector.
  HWY_INLINE void Finish(const Strip& strip, const Bounds& bounds, int64_t row) {
    const auto last = hn::FirstN(d, strip.columns - (kVectors - 1) * kLanes);
    const auto load = [&](const float* from, int v) HWY_ATTR {
      from += v * kLanes;
      return kHasMasks && v == kVectors - 1 ? hn::MaskedLoad(last, d, from) : hn::LoadU(d, from);
    };
    const auto add = [&](V& sum, const float* from, int v) HWY_ATTR { sum += load(from, v); };
    const Epilogue& epilogue = strip.out.epilogue;
    const int64_t stride = strip.out.stride;
    float* out = strip.out.data + row * stride;
    if (strip.accumulate) ForEachAt(out, stride, add);
    if (const float* scale = epilogue.scale) {
      ForEach([&](V& sum, int, int v) HWY_ATTR { sum *= load(scale, v); });
    }
    if (const float* bias = epilogue.bias) {
      ForEach([&](V& sum, int, int v) HWY_ATTR { sum += load(bias, v); });
    }
    if (epilogue.residual != nullptr) ForEachAt(epilogue.residual + row * stride, stride, add);
    if (bounds.low == 0) {
      ForEach([&](V& sum, int, int) HWY_ATTR { sum = Clamp(d, sum, 0, bounds.high); });
    } else if (const float* slopes = epilogue.slopes) {
      ForEach([&](V& sum, int, int v) HWY_ATTR {
        sum = ActivateAs<Activation::Kind::kLeakyRelu>(d, sum, load(slopes, v));
      });
    }
    ForEachAt(out, stride, [&](V& sum, float* to, int v) HWY_ATTR {
      if (kHasMasks && v == kVectors - 1) return hn::BlendedStore(sum, last, d, to + v * kLanes);
      hn::StoreU(sum, d, to + v * kLanes);
    });
  }

  // The lines that a tile will write or add can arrive while it is summed.
  HWY_INLINE void Prefetch(const float* first, int64_t stride) {
    ForEachAt(first, stride, [](V&, const float* row, int v) HWY_ATTR {
      if (v * sizeof(V) % kCacheLine == 0) __builtin_prefetch(row + v * kLanes);
    });
  }

  HWY_INLINE void Spill(float* to) {
    ForEach([&](V& sum, int r, int v)
                HWY_ATTR { hn::Store(sum, d, to + (r * kVectors + v) * kLanes); });
  }

 private:
  template <class F>
  HWY_INLINE void ForEach(const F& visit) {
    [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) HWY_ATTR {
      (visit(sums_[kIndex], kIndex / kVectors, kIndex % kVectors), ...);
    }(std::make_integer_sequence<int, kRows * kVectors>());
  }

  // Gives each sum its row in a matrix.
  template <class Pointer, class F>
  HWY_INLINE void ForEachAt(Pointer row, int64_t stride, const F& visit) {
    ForEach([&](V& sum, int r, int v) HWY_ATTR {
      if (v == 0) row = Opaque(r == 0 ? row : row + stride);
      visit(sum, row, v);
    });
  }

  V sums_[kRows * kVectors];
};

// Walks through memory that will be needed soon, at the pace of the multiplications, so that it
// arrives while they keep the core busy. It may run past the end, hence the integer.
template <int kLocality>
struct Prefetcher {
  // Asks for kBytes, which is at least what it then moves on by.
  template <size_t kBytes>
  HWY_INLINE void Advance() {
    for (size_t offset = 0; offset < kBytes; offset += kCacheLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(address + offset), 0, kLocality);
    }
    address += step;
  }

  uintptr_t address;
  uintptr_t step;
};

using PanelPrefetcher = Prefetcher<2>;  // Into the L2 cache.
using RowPrefetcher = Prefetcher<3>;    // Into L1.

template <int kRows>
HWY_INLINE void FindSegment(const LeftRows& left, int64_t row, int64_t segment,
                            const float* (&a)[kRows]) {
  if (left.table != nullptr) {
    const float* const* entries = Opaque(left.table + segment * left.stride + row);
    HWY_UNROLL(6)
    for (int r = 0; r < kRows; ++r) a[r] = entries[r] + left.offset;
  } else {
    a[0] = left.data + Opaque(row) * left.stride + left.offset;
    HWY_UNROLL(6)
    for (int r = 1; r < kRows; ++r) a[r] = Opaque(a[r - 1] + left.stride);
  }
}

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
    if (in_registers) {
      tile.Finish(strip, bounds, row);
    } else {
      HWY_ALIGN float sums[kRows * kVectors * kLanes];
      tile.Spill(sums);
      FinishInMemory(strip, row, kRows, sums, kVectors * kLanes);
    }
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
  if (bounds.suffice) return tile.Finish(strip, bounds, 0);
  HWY_ALIGN float sums[kRows * kVectors * kLanes];
  tile.Spill(sums);
  FinishInMemory(strip, 0, kRows, sums, kVectors * kLanes);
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
    Transpose32(reinterpret_cast<const std::byte*>(from.data), from.column_stride * sizeof(float),
                reinterpret_cast<std::byte*>(to), stride * sizeof(float), from.rows, from.columns);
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
