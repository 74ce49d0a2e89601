// Each row has its zeros elsewhere, so a tile is a single row, and loads a weight for each product.
// That is nearly as fast as a dense tile while the weights are in the L1 cache. So the depth is cut
// into runs, and all rows pass over one run's weights before any goes on to the next.
#include "compute/gemm/sparse.h"

#include <algorithm>
#include <bit>

#include "compute/simd/dispatch.h"
#include "compute/simd/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/gemm/sparse.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using namespace gemm;  // NOLINT(google-build-using-namespace)

constexpr int64_t kWidth = int64_t{kSparseVectors} * kLanes;
constexpr int64_t kLongestRun = 64;  // A bit for each.

// A run's weights must leave a quarter of the cache to the rows and their sums.
int64_t RunLength() {
  static const int64_t length = std::clamp<int64_t>(
      DataCacheBytes() * 3 / 4 / (kWidth * int64_t{sizeof(float)}) / 16 * 16, 16, kLongestRun);
  return length;
}

// One run of one row.
struct Nonzeros {
  const float* values;
  uint64_t places;
};

HWY_INLINE uint64_t NonzerosOf(const float* values, int64_t count) {
  const auto zeros_of = [](V x) HWY_ATTR {
    uint8_t bits[8] = {};
    hn::StoreMaskBits(d, x == hn::Zero(d), bits);
    return static_cast<uint64_t>(bits[0] | bits[1] << 8);
  };
  uint64_t zeros = 0;
  int64_t i = 0;
  HWY_UNROLL(4)
  for (; i + kLanes <= count; i += kLanes) zeros |= zeros_of(hn::LoadU(d, values + i)) << i;
  if (i < count) zeros |= zeros_of(LoadFirst(d, values + i, count - i)) << i;
  return ~zeros & ~uint64_t{0} >> (kLongestRun - count);
}

// Calls visit(run, values, count) for each run of the row.
template <class F>
HWY_INLINE void ForEachRun(const LeftRows& a, int64_t row, const F& visit) {
  const int64_t length = RunLength();
  for (int64_t segment = 0, run = 0; segment < a.segments; ++segment) {
    const float* values[1];
    FindSegment(a, row, segment, values);
    for (int64_t k = 0; k < a.length; k += length)
      visit(run++, values[0] + k, std::min(length, a.length - k));
  }
}

// By a few rows. The tiles break even where a quarter are zeros, with an L1 cache of 48 KB.
bool HasEnoughZeros(const LeftRows& a) {
  constexpr int64_t kSamples = 3;
  int64_t nonzeros = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    ForEachRun(a, (2 * i + 1) * a.count / (2 * kSamples),
               [&](int64_t, const float* values, int64_t count)
                   HWY_ATTR { nonzeros += std::popcount(NonzerosOf(values, count)); });
  }
  return 5 * nonzeros < 3 * kSamples * a.segments * a.length;
}

// A run of kWidth columns, which lie in several panels.
struct RunOfWeights {
  const void* data;
  int64_t panel_stride;  // In bytes, as is the size.
  int64_t size;          // In each panel.
};

// It may lie past the end.
RunOfWeights RunAt(const RightOperand& b, int64_t row, int64_t column) {
  return {b.At(column * b.matrix.rows + row * kPanelWidth),
          BytesIn(b.storage, b.matrix.rows * kPanelWidth),
          BytesIn(b.storage, RunLength() * kPanelWidth)};
}

RunOfWeights Widened(const RightOperand& b, Range rows, int64_t column, float* room) {
  for (int64_t c = 0; c < kWidth; c += kPanelWidth)
    FromStorage(b.storage, RunAt(b, 0, column + c).data, rows, kPanelWidth, room + c * kLongestRun);
  constexpr int64_t kSize = kLongestRun * kPanelWidth * sizeof(float);
  return {room, kSize, kSize};
}

// The sums come from `sums`, and go back there, but in the first run and the last.
template <bool kIsFirst, bool kIsLast>
HWY_FLATTEN void MultiplyRun(const Strip& strip, const Nonzeros* rows, RunOfWeights weights,
                             RunOfWeights next, float* sums) {
  const Destination& out = strip.out;
  const Bounds bounds(out.epilogue.activation);
  const int64_t count = strip.a.count;
  const int64_t lines_for_row = CeilDiv(next.size, count * kCacheLine);
  auto ahead = reinterpret_cast<uintptr_t>(next.data);
  for (int64_t row = 0; row < count; ++row, sums += kWidth) {
    Tile<1, kSparseVectors> tile;
    if (!kIsFirst) tile.Reload(sums);
    if (kIsLast) {
      tile.Prefetch(out.data + (row + 1) * out.stride, 0);
      if (out.epilogue.residual) tile.Prefetch(out.epilogue.residual + (row + 1) * out.stride, 0);
    }
    for (int64_t line = 0; line < lines_for_row; ++line, ahead += kCacheLine) {
      for (int panel = 0; panel < kSparseVectors / kTileVectors; ++panel)
        PrefetchAt(ahead + panel * next.panel_stride);
    }
    const float* const a[] = {rows[row].values};
    for (uint64_t places = rows[row].places; places != 0; places &= places - 1) {
      const int64_t k = std::countr_zero(places);
      tile.Add(a, k, Opaque(static_cast<const float*>(weights.data) + k * kPanelWidth), 0,
               weights.panel_stride);
    }
    kIsLast ? tile.Finish(strip, bounds, row) : tile.Spill(sums);
  }
}

Range MultiplyNonzeros(Strip& strip, const RightOperand& b, int64_t first_row, Range columns,
                       const Destination& out) {
  constexpr int64_t kFewestRows = 24;  // Fewer wait for their weights either way.
  constexpr bool kLoadsAsFastAsItMultiplies = HWY_ARCH_X86 && kLanes >= 8;
  const LeftRows& a = strip.a;
  if (!kLoadsAsFastAsItMultiplies || columns.size() < kWidth || a.count < kFewestRows ||
      a.length < kLongestRun || !Bounds(out.epilogue.activation).suffice || !HasEnoughZeros(a))
    return columns;

  const int64_t runs_each = CeilDiv(a.length, RunLength());
  const int64_t runs = a.segments * runs_each;
  const Scratch<Nonzeros> nonzeros(runs * a.count);
  for (int64_t row = 0; row < a.count; ++row) {
    ForEachRun(a, row, [&](int64_t run, const float* values, int64_t count) HWY_ATTR {
      nonzeros[run * a.count + row] = {values, NonzerosOf(values, count)};
    });
  }
  const Scratch<float> sums(a.count * kWidth);
  const Scratch<float> widened(b.storage == Storage::kFloat ? 0 : kLongestRun * kWidth);
  const auto row_of = [&](int64_t run) {
    return first_row + run / runs_each * a.length + run % runs_each * RunLength();
  };
  strip.columns = kWidth;
  int64_t column = columns.begin;
  for (; column + kWidth <= columns.end; column += kWidth) {
    strip.out = out.At(0, column);
    for (int64_t run = 0; run < runs; ++run) {
      const bool is_last = run + 1 == runs;
      const auto multiply =
          run == 0 ? (is_last ? &MultiplyRun<true, true> : &MultiplyRun<true, false>)
                   : (is_last ? &MultiplyRun<false, true> : &MultiplyRun<false, false>);
      const RunOfWeights weights =
          b.storage == Storage::kFloat
              ? RunAt(b, row_of(run), column)
              : Widened(b, {row_of(run), row_of(run + 1)}, column, widened.data());
      const RunOfWeights next = !is_last ? RunAt(b, row_of(run + 1), column)
                                : column + 2 * kWidth <= columns.end
                                    ? RunAt(b, first_row, column + kWidth)
                                    : RunAt(b, row_of(runs), columns.begin);
      multiply(strip, &nonzeros[run * a.count], weights, next, sums.data());
    }
  }
  return {column, columns.end};
}

bool RowsAreFinite(const Matrix<float>& matrix) {
  auto all = hn::Zero(d);  // x - x is zero, or else NaN.
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t c = 0; c < matrix.columns; c += kLanes) {
      const int64_t rest = matrix.columns - c;
      const V x =
          rest >= kLanes ? hn::LoadU(d, &matrix(row, c)) : LoadFirst(d, &matrix(row, c), rest);
      all = hn::Or(all, x - x);
    }
  }
  return hn::AllTrue(d, all == hn::Zero(d));
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

bool IsFinite(const Matrix<float>& matrix) {
  const Matrix<float> rows = matrix.has_contiguous_rows() ? matrix : matrix.Transposed();
  return rows.has_contiguous_rows() && AB_DISPATCH(RowsAreFinite)(rows);
}

Range MultiplySparse(Strip& strip, const RightOperand& b, int64_t first_row, Range columns,
                     const Destination& out) {
  return AB_DISPATCH(MultiplyNonzeros)(strip, b, first_row, columns, out);
}

}  // namespace ab::compute
#endif
