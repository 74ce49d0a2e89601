// How a product is cut up for the caches and the threads. See compute/gemm/gemm_kernel.h.
#include "compute/gemm/gemm.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/threads.h"
#include "compute/gemm/dot_products.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/gemm/sparse.h"

namespace ab::compute {
namespace {

// A block's rows of a, two panels and the results fit in an L2 cache of 512 KB or more.
constexpr int64_t kMostRows = 144;
// A block that packs its own panels has more rows to spread that cost over.
constexpr int64_t kMostRowsWhenPacking = 384;
// With fewer rows, a block waits for its panels to arrive.
constexpr int64_t kFewestRows = 4 * kTileRows;
constexpr int64_t kBlocksPerThread = 4;

// The size of the fewest equal parts of `total` that are no larger than `most`.
int64_t EvenPart(int64_t total, int64_t most) {
  return total <= most ? total : CeilDiv(total, CeilDiv(total, most));
}

// Whether the kernel can read these columns of b where they lie, and does so no slower than it
// would pack them. Long strides defeat the caches, which matters if the panel is read many times.
bool CanReadInPlace(const Matrix<float>& b, int64_t columns, int64_t rows_of_a, int64_t lanes) {
  constexpr int64_t kShortStride = 128;
  return b.column_stride == 1 && (columns & (lanes - 1)) == 0 &&
         (rows_of_a <= 2 * kTileRows || b.row_stride <= kShortStride);
}

// A recurrent layer multiplies a row or so with the same weights again and again. If they do not
// quite fit the L2 cache, reading them in one order would evict each just before it is needed.
// Going back and forth finds most of them there.
bool ShouldGoBackwards(int64_t weights) {
  constexpr int64_t kFitsAnyCache = 32 << 10;
  thread_local bool backwards = false;
  if (weights <= kFitsAnyCache) return false;
  backwards = !backwards;
  return backwards;
}

// Takes as many of the columns as the wide tiles can, and returns the rest.
Range MultiplyWide(Strip& strip, const RightOperand& b, int64_t first_row, Range columns,
                   const Destination& out) {
  const GemmKernels& kernels = ActiveGemmKernels();
  const auto& [width, multiply] = kernels.wide[strip.a.count - 1];
  const int64_t rows = b.matrix.rows;
  const int64_t covered = columns.size() & -width;
  const bool backwards = ShouldGoBackwards(strip.a.length * covered);
  strip.columns = width;
  for (int64_t done = 0; done < covered; done += width) {
    const int64_t column = columns.begin + (backwards ? covered - width - done : done);
    strip.out = out.At(0, column);
    multiply[static_cast<int>(b.storage)](strip,
                                          b.At(column * rows + first_row * kernels.panel_width),
                                          BytesIn(b.storage, rows * kernels.panel_width));
  }
  return {columns.begin + covered, columns.end};
}

// Multiplies `strip.a` with the rows of b that begin at `first_row`, panel by panel.
void MultiplyPanels(Strip& strip, const RightOperand& b, int64_t first_row, Range columns,
                    const Destination& out) {
  const GemmKernels& kernels = ActiveGemmKernels();
  const Matrix<float>& matrix = b.matrix;
  const int64_t width = kernels.panel_width;
  const int64_t depth = strip.a.segments * strip.a.length;
  const auto stride_at = [&](int64_t column) {
    return std::min(width, kernels.InVectors(matrix.columns - column));
  };
  const auto packed_at = [&](int64_t row, int64_t column) {
    return b.At(column * matrix.rows + row * stride_at(column));
  };
  if (b.is_finite) columns = MultiplySparse(strip, b, first_row, columns, out);
  if (b.packed && strip.a.count <= 2 && strip.a.segments == 1 &&
      (b.storage != Storage::kNibbles || (first_row | depth) % kNibbleRows == 0)) {
    columns = MultiplyWide(strip, b, first_row, columns, out);
  }
  std::optional<Scratch<float>> panel;
  const bool backwards =
      b.packed && strip.a.count <= kTileRows && ShouldGoBackwards(depth * columns.size());
  const int64_t last = columns.begin + ((columns.size() - 1) & -width);
  for (int64_t done = 0; done < columns.size(); done += width) {
    const int64_t column = backwards ? last - done : columns.begin + done;
    strip.columns = std::min(width, columns.end - column);
    strip.out = out.At(0, column);
    strip.b_stride = stride_at(column);
    if (b.packed) {
      strip.b = static_cast<const float*>(packed_at(first_row, column));
      if (b.storage != Storage::kFloat) {
        if (!panel) panel.emplace(depth * width);
        FromStorage(b.storage, packed_at(0, column), {first_row, first_row + depth}, strip.b_stride,
                    panel->data());
        strip.b = panel->data();
      }
      strip.next_storage = b.storage;
      if (column + width < columns.end) {
        strip.next_b = packed_at(first_row, column + width);
      } else if (first_row + depth < matrix.rows) {
        strip.next_b = packed_at(first_row + depth, columns.begin);
      } else {  // What follows in memory is most likely this thread's next block.
        strip.next_b = packed_at(matrix.rows, column);
      }
    } else if (CanReadInPlace(matrix, strip.columns, strip.a.count, kernels.lanes)) {
      strip.b = matrix.data + first_row * matrix.row_stride + column;
      strip.b_stride = matrix.row_stride;
    } else {
      if (!panel) panel.emplace(depth * width);
      kernels.pack(matrix.Block(first_row, column, depth, strip.columns), panel->data(),
                   strip.b_stride);
      strip.b = panel->data();
    }
    kernels.multiply(strip);
  }
}

// Calls slice(strip, first_row, out) for slices of the depth in turn. The strip has the slice of
// `a`. Only the last slice has the epilogue.
template <class F>
void ForEachSlice(const LeftRows& a, const Destination& out, const F& slice) {
  Strip strip{a, nullptr, 0, 0, out, false, nullptr};
  if (a.segments * a.length <= kMostDepth) return slice(strip, 0, out);
  const int64_t unit = a.length % kNibbleRows == 0 ? kNibbleRows : 1;
  const int64_t length = RoundUp(EvenPart(a.length, kMostDepth), unit);
  const int64_t segments = length < a.length ? 1 : EvenPart(a.segments, kMostDepth / length);
  for (int64_t segment = 0; segment < a.segments; segment += segments) {
    if (a.table != nullptr) strip.a.table = a.table + segment * a.stride;
    strip.a.segments = std::min(segments, a.segments - segment);
    for (int64_t k = 0; k < a.length; k += length) {
      strip.a.offset = a.offset + k;
      strip.a.length = std::min(length, a.length - k);
      const bool is_last = segment + segments >= a.segments && k + length >= a.length;
      slice(strip, segment * a.length + k, is_last ? out : Destination{out.data, out.stride});
      strip.accumulate = true;
    }
  }
}

// MultiplyBlock for a left operand whose rows have to be gathered first.
void MultiplyStridedBlock(const Matrix<float>& a, const RightOperand& b, Range columns,
                          const Destination& out) {
  const Scratch<float> rows(a.rows * std::min(a.columns, kMostDepth));
  ForEachSlice({a.rows, a.columns}, out, [&](Strip& strip, int64_t k, const Destination& to) {
    const int64_t length = strip.a.length;
    ActiveGemmKernels().pack(a.Block(0, k, a.rows, length), rows.data(), length);
    strip.a = {a.rows, length, length, rows.data()};
    MultiplyPanels(strip, b, k, columns, to);
  });
}

// The layers of a tiny model take less time than deciding how to cut them up.
bool MultiplyIfOneTile(const Matrix<float>& a, const RightOperand& b, const Destination& out) {
  const GemmKernels& kernels = ActiveGemmKernels();
  const int64_t columns = b.matrix.columns;
  if (!b.packed || !a.has_contiguous_rows() || a.rows == 0 || a.rows > kTileRows ||
      a.columns > kMostDepth || columns == 0 || b.storage != Storage::kFloat) {
    return false;
  }
  const bool is_wide = a.rows <= 2 && columns == kernels.wide[a.rows - 1].columns;
  if (!is_wide && columns > kernels.panel_width) return false;
  const Strip strip{{a.rows, a.columns, a.row_stride, a.data},
                    b.matrix.data,
                    kernels.InVectors(columns),
                    columns,
                    out,
                    false,
                    nullptr};
  is_wide ? kernels.wide[a.rows - 1].multiply[0](
                strip, strip.b, BytesIn(b.storage, a.columns * kernels.panel_width))
          : kernels.multiply(strip);
  return true;
}

}  // namespace

double GemmCycles(int64_t rows, int64_t depth, int64_t columns) {
  // Sixteen multiply-adds a cycle. Fetching b costs as much as two rows, storing as four steps.
  return (static_cast<double>(rows) + 2) * (static_cast<double>(depth) + 4) *
         static_cast<double>(RoundUp(columns, 16)) / 16;
}

void ForEachBlock(int64_t rows, const RightOperand& b, int64_t products,
                  FunctionRef<void(Range, Range)> block) {
  const int64_t columns = b.matrix.columns;
  if (rows == 0 || columns == 0) return;
  const int threads = ThreadsFor(products * GemmCycles(rows, b.matrix.rows, columns));
  const int64_t most_rows = b.packed ? kMostRows : kMostRowsWhenPacking;
  if (threads == 1 && rows <= most_rows) return block({0, rows}, {0, columns});

  // Zeros are skipped in several panels at once, so those stay together if the threads lose
  // nothing.
  const int64_t together = kSparseVectors * ActiveGemmKernels().lanes;
  const int64_t width = b.is_finite && columns % (together * threads) == 0
                            ? together
                            : ActiveGemmKernels().panel_width;
  const int64_t panels = CeilDiv(columns, width);
  const int64_t most_row_parts = std::max<int64_t>(1, rows / kFewestRows);
  const bool by_rows =
      b.packed && threads > 1 ? SharesRows(rows, columns, threads) : rows > columns;
  int64_t row_parts = CeilDiv(rows, most_rows);
  int64_t column_parts = 1;
  if (threads > 1 && by_rows) {
    row_parts = std::min(RoundUp(row_parts, threads), most_row_parts);
    if (row_parts < threads * kBlocksPerThread && row_parts % threads != 0) {
      column_parts = std::min<int64_t>(panels, threads);
    }
  } else if (threads > 1) {
    // With few rows the time goes into reading b. A part that changed hands would leave its cache.
    column_parts = std::min(panels, rows <= kTileRows ? threads : threads * kBlocksPerThread);
    const int64_t missing = threads / std::gcd(column_parts, threads);
    row_parts = std::max(row_parts, std::min(RoundUp(row_parts, missing), most_row_parts));
  }
  const ScopedThreadLimit limit(threads);
  ParallelTasks(row_parts * column_parts, [&](int64_t i) {
    block(Part(rows, kTileRows, row_parts, by_rows ? i / column_parts : i % row_parts),
          Part(columns, width, column_parts, by_rows ? i % column_parts : i / row_parts));
  });
}

void MultiplyBlock(const LeftRows& a, const RightOperand& b, Range columns,
                   const Destination& out) {
  const auto multiply = [&](Range some, const Destination& whole) {
    ForEachSlice(a, whole, [&](Strip& strip, int64_t k, const Destination& to) {
      MultiplyPanels(strip, b, k, some, to);
    });
  };
  using enum Activation::Kind;
  const Activation activation = out.epilogue.activation;
  if (activation.kind == kNone || activation.kind == kRelu || activation.kind == kRelu6)
    return multiply(columns, out);
  // The others are long chains of arithmetic, which only a run longer than a tile's row keeps busy.
  constexpr int64_t kActivatedColumns = 256;
  Destination plain = out;
  plain.epilogue.activation = {};
  for (int64_t first = columns.begin; first < columns.end; first += kActivatedColumns) {
    const Range some{first, std::min(columns.end, first + kActivatedColumns)};
    multiply(some, plain);
    ActivateRows(activation, out.data + first, a.count, some.size(), out.stride);
  }
}

void Gemm(const Matrix<float>& a, const RightOperand& b, const Destination& out) {
  if (!b.packed && SuitsDotProducts(a, b.matrix)) return MultiplyByDotProducts(a, b.matrix, out);
  if (MultiplyIfOneTile(a, b, out)) return;
  ForEachBlock(a.rows, b, 1, [&](Range rows, Range columns) {
    const Matrix<float> part = a.Block(rows.begin, 0, rows.size(), a.columns);
    const Destination to = out.At(rows.begin, 0);
    if (!a.has_contiguous_rows()) return MultiplyStridedBlock(part, b, columns, to);
    MultiplyBlock({part.rows, part.columns, part.row_stride, part.data}, b, columns, to);
  });
}

}  // namespace ab::compute
