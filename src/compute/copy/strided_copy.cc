#include "compute/copy/strided_copy.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "base/memory.h"
#include "base/threads.h"
#include "compute/copy/transpose.h"

namespace ab::compute {
namespace {

using Axis = StridedCopy::Axis;
using Mover = StridedCopy::Mover;

constexpr int64_t kWidestElement = 16;
// Both sides of a tile fit the first-level cache, and there are enough tiles to share out.
constexpr int64_t kCopyTileBytes = 16384;
// A loop shorter than this spends more on starting than on copying.
constexpr int64_t kShortLoop = 8;

template <class T>
void MoveElements(const std::byte* from, std::byte* to, Axis rows, Axis columns) {
  for (int64_t i = 0; i < rows.count; ++i) {
#pragma GCC unroll 4
    for (int64_t j = 0; j < columns.count; ++j) {
      *reinterpret_cast<T*>(to + i * rows.to + j * columns.to) =
          *reinterpret_cast<const T*>(from + i * rows.from + j * columns.from);
    }
  }
}

// Each row repeats one element.
template <size_t kBytes>
void FillRows(const std::byte* from, std::byte* to, Axis rows, Axis columns) {
  for (int64_t i = 0; i < rows.count; ++i) {
    Bytes<kWidestElement> pattern;
    for (size_t j = 0; j < kWidestElement; j += kBytes)
      std::memcpy(pattern.bytes + j, from + i * rows.from, kBytes);
    std::byte* row = to + i * rows.to;
    const int64_t bytes = columns.count * int64_t{kBytes};
    int64_t j = 0;
#pragma GCC unroll 4
    for (; j + kWidestElement <= bytes; j += kWidestElement)
      std::memcpy(row + j, &pattern, kWidestElement);
    for (; j < bytes; j += kBytes) std::memcpy(row + j, &pattern, kBytes);
  }
}

// Rows of kBytes to 2 * kBytes, as two moves that overlap.
template <int64_t kBytes>
void MoveShortRows(const std::byte* from, std::byte* to, Axis rows, int64_t bytes) {
  const int64_t tail = bytes - kBytes;
  for (int64_t i = 0; i < rows.count; ++i) {
    std::memcpy(to + i * rows.to, from + i * rows.from, kBytes);
    std::memcpy(to + i * rows.to + tail, from + i * rows.from + tail, kBytes);
  }
}

// Each row is one run on both sides.
void MoveRows(const std::byte* from, std::byte* to, Axis rows, Axis columns) {
  const int64_t bytes = columns.count * columns.to;
  if (bytes > 64 || bytes < 2) {
    for (int64_t i = 0; i < rows.count; ++i)
      std::memcpy(to + i * rows.to, from + i * rows.from, bytes);
  } else if (bytes >= 32) {
    MoveShortRows<32>(from, to, rows, bytes);
  } else if (bytes >= 16) {
    MoveShortRows<16>(from, to, rows, bytes);
  } else if (bytes >= 8) {
    MoveShortRows<8>(from, to, rows, bytes);
  } else if (bytes >= 4) {
    MoveShortRows<4>(from, to, rows, bytes);
  } else {
    MoveShortRows<2>(from, to, rows, bytes);
  }
}

void MoveTransposed32(const std::byte* from, std::byte* to, Axis rows, Axis columns) {
  Transpose32(from, columns.from, to, rows.to, rows.count, columns.count);
}

// Indexed by the logarithm of the element size.
constexpr Mover kElementMovers[] = {MoveElements<Bytes<1>>, MoveElements<Bytes<2>>,
                                    MoveElements<Bytes<4>>, MoveElements<Bytes<8>>,
                                    MoveElements<Bytes<16>>};
constexpr Mover kFillers[] = {FillRows<1>, FillRows<2>, FillRows<4>, FillRows<8>, FillRows<16>};

Mover ElementMover(DType type, int64_t size) {
  if (IsPlain(type)) return kElementMovers[std::countr_zero<uint64_t>(size)];
  return type == DType::kString ? MoveElements<String> : MoveElements<ObjectPtr>;
}

bool IsRun(const Axis& axis, int64_t size) { return axis.from == size && axis.to == size; }

}  // namespace

void Layout::AddAxis(int64_t count, int64_t stride) {
  dims.push_back(count);
  strides.push_back(stride);
}

Layout& Layout::Narrow(int axis, int64_t begin, int64_t count, int64_t step) {
  dims[axis] = count;
  if (count > 0) offset += begin * strides[axis];
  if (count > 1) strides[axis] *= step;  // A step that is never taken may be huge.
  return *this;
}

Layout Layout::Permuted(const Dims& order) const {
  Layout permuted{.offset = offset};
  for (const int64_t axis : order) permuted.AddAxis(dims[axis], strides[axis]);
  return permuted;
}

bool Layout::is_contiguous() const {
  int64_t run = 1;
  for (size_t i = dims.size(); i-- > 0;) {
    if (dims[i] != 1 && strides[i] != run) return false;
    run *= dims[i];
  }
  return true;
}

StridedCopy::StridedCopy(DType type, const Layout& from, const Layout& to) {
  if (std::ranges::count(to.dims, 0) > 0) return;
  auto size = static_cast<int64_t>(SizeOf(type));
  // Bounds every product below, as a plan may be made before its memory is.
  ByteCount(Shape(to.dims).num_elements(), size);
  MergeAxes(from, to, size);

  const bool plain = IsPlain(type);
  columns_ = PopAxis();
  if (const int64_t run = columns_.count * size; plain && IsRun(columns_, size) &&
                                                 run <= kWidestElement &&
                                                 std::has_single_bit<uint64_t>(run)) {
    size = run;
    columns_ = PopAxis();
  }

  bool square = false;
  if (plain && IsRun(columns_, size)) {
    rows_ = PopAxis();
    mover_ = MoveRows;
  } else if (plain && columns_.from == 0 && columns_.to == size && columns_.count >= kShortLoop) {
    rows_ = PopAxis();
    mover_ = kFillers[std::countr_zero<uint64_t>(size)];
  } else {
    square = PickRows();
    mover_ = ElementMover(type, size);
    if (size == 4 && rows_.from == 4 && columns_.to == 4 &&
        std::min(rows_.count, columns_.count) >= 4) {
      mover_ = MoveTransposed32;
    } else if (columns_.count < kShortLoop && columns_.count < rows_.count) {
      std::swap(rows_, columns_);
      square = true;
    }
  }
  ChooseTiles(size, square);
}

// Leaves the fewest loops that write the destination in order.
void StridedCopy::MergeAxes(const Layout& from, const Layout& to, int64_t size) {
  from_offset_ = CheckedMultiply(from.offset, size);
  to_offset_ = CheckedMultiply(to.offset, size);
  SmallVector<Axis, 8> axes;
  for (size_t i = 0; i < to.dims.size(); ++i) {
    if (to.dims[i] == 1) continue;
    const Axis axis{to.dims[i], CheckedMultiply(from.strides[i], size),
                    CheckedMultiply(to.strides[i], size)};
    const auto is_outer = [&](const Axis& other) {
      return std::abs(other.to) >= std::abs(axis.to);
    };
    axes.insert(std::ranges::count_if(axes, is_outer), axis);
  }
  for (Axis axis : axes) {
    if (!loops_.empty() && loops_.back().from == CheckedMultiply(axis.count, axis.from) &&
        loops_.back().to == CheckedMultiply(axis.count, axis.to)) {
      axis.count *= PopAxis().count;
    }
    loops_.push_back(axis);
  }
}

Axis StridedCopy::PopAxis() {
  if (loops_.empty()) return {};
  const Axis axis = loops_.back();
  loops_.pop_back();
  return axis;
}

// If a loop reads more densely than the columns do, it becomes the rows, so that a tile uses the
// whole of each cache line on both sides. Returns whether there was one.
bool StridedCopy::PickRows() {
  const Axis* densest = &columns_;
  for (const Axis& axis : loops_) {
    if (axis.from != 0 && std::abs(axis.from) < std::abs(densest->from)) densest = &axis;
  }
  if (densest == &columns_) {
    rows_ = PopAxis();
    return false;
  }
  rows_ = *densest;
  loops_.erase(densest - loops_.data());
  return true;
}

void StridedCopy::ChooseTiles(int64_t size, bool square) {
  constexpr int64_t kSquareSide = 64;
  const int64_t elements = kCopyTileBytes / size;
  const int64_t least_rows = square ? std::min(rows_.count, kSquareSide) : 1;
  tile_columns_ = std::min(columns_.count, elements / least_rows);
  tile_rows_ = std::min(rows_.count, elements / tile_columns_);
  // Whole cache lines, where the matrix is cut at all.
  if (tile_columns_ < columns_.count && tile_columns_ > 16) tile_columns_ -= tile_columns_ % 16;
  if (tile_rows_ < rows_.count && tile_rows_ > 16) tile_rows_ -= tile_rows_ % 16;

  loops_.push_back(
      {CeilDiv(rows_.count, tile_rows_), tile_rows_ * rows_.from, tile_rows_ * rows_.to});
  loops_.push_back({CeilDiv(columns_.count, tile_columns_), tile_columns_ * columns_.from,
                    tile_columns_ * columns_.to});
  tiles_ = 1;
  for (const Axis& loop : loops_) tiles_ *= loop.count;

  const double by_bytes = static_cast<double>(size) / 10;
  const bool in_runs = columns_.to == size && (columns_.from == size || columns_.from == 0);
  const double per_element = in_runs ? by_bytes : std::max(1.0, by_bytes);
  cycles_per_tile_ =
      static_cast<double>(tile_rows_) * (2 + static_cast<double>(tile_columns_) * per_element);
}

void StridedCopy::operator()(const std::byte* from, std::byte* to) const {
  if (tiles_ == 1) return mover_(from + from_offset_, to + to_offset_, rows_, columns_);
  ParallelFor(tiles_, cycles_per_tile_,
              [&](int64_t begin, int64_t end) { CopyTiles(from, to, begin, end); });
}

void StridedCopy::CopyTiles(const std::byte* from, std::byte* to, int64_t begin,
                            int64_t end) const {
  const size_t last = loops_.size() - 1;
  SmallVector<int64_t, 12> index(loops_.size());
  int64_t from_at = from_offset_;
  int64_t to_at = to_offset_;
  int64_t rest = begin;
  for (size_t i = last; rest > 0; --i) {
    index[i] = rest % loops_[i].count;
    rest /= loops_[i].count;
    from_at += index[i] * loops_[i].from;
    to_at += index[i] * loops_[i].to;
  }
  for (int64_t tile = begin; tile < end; ++tile) {
    Axis rows = rows_;
    Axis columns = columns_;
    rows.count = std::min(tile_rows_, rows.count - index[last - 1] * tile_rows_);
    columns.count = std::min(tile_columns_, columns.count - index[last] * tile_columns_);
    mover_(from + from_at, to + to_at, rows, columns);
    for (size_t i = loops_.size(); i-- > 0;) {
      const Axis& loop = loops_[i];
      const int64_t steps = index[i] + 1 < loop.count ? 1 : -index[i];
      index[i] += steps;
      from_at += steps * loop.from;
      to_at += steps * loop.to;
      if (steps == 1) break;
    }
  }
}

}  // namespace ab::compute
