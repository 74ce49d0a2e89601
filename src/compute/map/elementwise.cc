#include "compute/map/elementwise.h"

#include <algorithm>

#include "base/memory.h"
#include "base/threads.h"

namespace ab::compute {
namespace {

// The elements of a tile: enough to hide a call, and few enough to stay in L1.
constexpr int64_t kTileSize = 1024;
constexpr int64_t kTileBytes = kTileSize * sizeof(Complex128);
// Threads part at multiples of this many elements, so that they share few cache lines.
constexpr int64_t kGranule = 64;
// Work below this is not worth even asking about threads.
constexpr double kFewCycles = 4096;

void Step(Operands& operands, const std::array<int64_t, kMaxOperands>& strides, int64_t steps) {
  for (int i = 0; i < kMaxOperands; ++i) {
    operands[i] = static_cast<const std::byte*>(operands[i]) + steps * strides[i];
  }
}

// Writes out `rows` rows of `width` elements: one row over and over, or else one element a row.
void FillTile(DType dtype, const void* from, bool is_row, int64_t rows, int64_t width, void* tile) {
  DispatchBySize(dtype, [&]<class T> {
    if constexpr (std::is_trivially_copyable_v<T>) {
      const T* in = static_cast<const T*>(from);
      T* out = static_cast<T*>(tile);
      if (is_row) {
        std::copy_n(in, width, out);
        for (int64_t done = 1; done < rows; done *= 2) {
          std::copy_n(out, std::min(done, rows - done) * width, out + done * width);
        }
      } else {
        for (int64_t j = 0; j < width; ++j) {
          for (int64_t i = 0; i < rows; ++i) out[i * width + j] = in[i];
        }
      }
    }
  });
}

}  // namespace

// A position in the output, and where each operand's element for it is.
class Elementwise::Cursor {
 public:
  Cursor(std::span<const Axis> axes, const Operands& in, int64_t position)
      : axes_(axes), index_(axes.size()), at_(in) {
    for (size_t axis = 0; position > 0; ++axis) {
      Move(axis, position % axes[axis].size);
      position /= axes[axis].size;
    }
  }

  const Operands& operands() const { return at_; }
  int64_t left_in(size_t axis) const { return axes_[axis].size - index_[axis]; }

  // By at most left_in(axis). The end wraps round to the start.
  void Advance(size_t axis, int64_t steps) {
    for (; axis < axes_.size(); ++axis, steps = 1) {
      if (steps < left_in(axis)) return Move(axis, steps);
      if (index_[axis] > 0) Move(axis, -index_[axis]);
    }
  }

 private:
  void Move(size_t axis, int64_t steps) {
    index_[axis] += steps;
    Step(at_, axes_[axis].strides, steps);
  }

  std::span<const Axis> axes_;
  Dims index_;
  Operands at_;
};

Elementwise::Elementwise(Loop loop, std::span<const Array> inputs, const Array& output)
    : loop_(loop), size_(output.shape.num_elements()), out_element_size_(SizeOf(output.dtype)) {
  CollapseAxes(inputs, output.shape);
  for (size_t i = 0; i < inputs.size(); ++i) {
    dtypes_[i] = inputs[i].dtype;
    if (!axes_.empty() && axes_[0].strides[i] == 0) repeated_ |= 1U << i;
  }
  is_one_call_ =
      axes_.empty() || (axes_.size() == 1 && static_cast<double>(size_) * loop.cycles < kFewCycles);
  if (axes_.size() > 1 && std::ranges::all_of(dtypes_, IsPlain)) PlanTiles();
}

void Elementwise::CollapseAxes(std::span<const Array> inputs, const Shape& shape) {
  std::array<int64_t, kMaxOperands> strides{};
  for (size_t i = 0; i < inputs.size(); ++i) strides[i] = SizeOf(inputs[i].dtype);
  for (int back = 1; back <= shape.rank(); ++back) {
    Axis axis{shape[shape.rank() - back], {}};
    if (axis.size == 1) continue;
    bool continues = !axes_.empty();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Shape& input = inputs[i].shape;
      if (back <= input.rank() && input[input.rank() - back] != 1) {
        axis.strides[i] = strides[i];
        strides[i] = CheckedMultiply(strides[i], axis.size);
      }
      continues = continues && (axis.strides[i] == 0) == (axes_.back().strides[i] == 0);
    }
    if (continues) {
      axes_.back().size *= axis.size;
    } else {
      axes_.push_back(axis);
    }
  }
}

void Elementwise::PlanTiles() {
  unsigned tiled = 0;
  for (int i = 0; i < kMaxOperands; ++i) {
    if ((axes_[0].strides[i] == 0) != (axes_[1].strides[i] == 0)) tiled |= 1U << i;
  }
  // A repeated row is written out once and then reused, but a column costs a store an element.
  const bool is_cheap = (tiled & repeated_) == 0 && axes_[1].size * axes_[0].size >= 4 * kTileSize;
  if (axes_[0].size > (is_cheap ? 128 : 12) || axes_[1].size < 8) return;
  tile_rows_ = std::min(kTileSize / axes_[0].size, axes_[1].size);
  tiled_ = tiled;
}

void Elementwise::RunInParts(const Operands& in, void* out) const {
  const int64_t unit = tile_rows_ > 0 ? axes_[0].size : kGranule;
  const double cycles = static_cast<double>(unit) * loop_.cycles;
  ParallelFor(CeilDiv(size_, unit), cycles, [&](int64_t begin, int64_t end) {
    Cursor cursor(axes_, in, begin * unit);
    std::byte* first = static_cast<std::byte*>(out) + begin * unit * out_element_size_;
    if (tile_rows_ > 0) {
      RunTiles(cursor, first, end - begin);
    } else {
      RunRows(cursor, first, std::min(end * unit, size_) - begin * unit);
    }
  });
}

void Elementwise::RunRows(Cursor& cursor, std::byte* out, int64_t count) const {
  while (count > 0) {
    Stretch stretch{cursor.operands(), out, std::min(count, cursor.left_in(0)), repeated_};
    const int64_t row_bytes = stretch.count * out_element_size_;
    // Whole rows follow one another without the cursor, which costs more than a short row does.
    const bool is_whole = stretch.count == axes_[0].size && axes_.size() > 1;
    const int64_t rows = is_whole ? std::min(count / stretch.count, cursor.left_in(1)) : 1;
    loop_.run(stretch);
    for (int64_t row = 1; row < rows; ++row) {
      Step(stretch.in, axes_[1].strides, 1);
      stretch.out = out + row * row_bytes;
      loop_.run(stretch);
    }
    cursor.Advance(is_whole ? 1 : 0, is_whole ? rows : stretch.count);
    out += rows * row_bytes;
    count -= rows * stretch.count;
  }
}

void Elementwise::RunTiles(Cursor& cursor, std::byte* out, int64_t rows) const {
  const int64_t width = axes_[0].size;
  const Scratch<std::byte> tiles(kMaxOperands * kTileBytes);
  Operands sources{};  // What each tile was last filled from.
  while (rows > 0) {
    const int64_t taken = std::min({rows, tile_rows_, cursor.left_in(1)});
    Stretch stretch{cursor.operands(), out, taken * width, repeated_ & ~tiled_};
    for (int i = 0; i < kMaxOperands; ++i) {
      if ((tiled_ >> i & 1) == 0) continue;
      std::byte* tile = &tiles[i * kTileBytes];
      const bool is_row = axes_[0].strides[i] != 0;
      if (!is_row || sources[i] != stretch.in[i]) {
        FillTile(dtypes_[i], stretch.in[i], is_row, is_row ? tile_rows_ : taken, width, tile);
      }
      sources[i] = stretch.in[i];
      stretch.in[i] = tile;
    }
    loop_.run(stretch);
    cursor.Advance(1, taken);
    out += stretch.count * out_element_size_;
    rows -= taken;
  }
}

}  // namespace ab::compute
