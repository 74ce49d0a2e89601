// One copy for slices, transposes, broadcasts, pads and their kin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace ab::compute {

// Where an array lies in memory: element (i, j, ...) is at offset + i * strides[0] + j * strides[1]
// + ..., all in elements. A stride may be zero or negative.
struct Layout {
  Dims dims{};
  Dims strides{};
  int64_t offset = 0;

  static Layout Dense(const Shape& shape) { return {shape, shape.Strides()}; }
  // The element at offset 0, everywhere.
  static Layout Repeated(const Dims& dims) { return {dims, Dims(dims.size())}; }

  void AddAxis(int64_t count, int64_t stride);
  // Keeps `count` indices of `axis`, `step` apart from `begin` on.
  Layout& Narrow(int axis, int64_t begin, int64_t count, int64_t step = 1);
  // Axis i of the result is axis order[i] of this.
  Layout Permuted(const Dims& order) const;

  // Whether the elements, in row-major order, are one run from `offset` on.
  bool is_contiguous() const;
};

// A copy between two layouts, planned once. Axes that run on from each other are merged, short
// runs move as one wide element, and transposes go tile by tile. Large copies use several threads.
class StridedCopy {
 public:
  // A loop: its length, and the bytes that each side advances by.
  struct Axis {
    int64_t count = 1;
    int64_t from = 0;
    int64_t to = 0;
  };
  using Mover = void (*)(const std::byte* from, std::byte* to, Axis rows, Axis columns);

  // The layouts have the same dims. No element is written twice, or both read and written.
  StridedCopy(DType type, const Layout& from, const Layout& to);

  void operator()(const std::byte* from, std::byte* to) const;

 private:
  void MergeAxes(const Layout& from, const Layout& to, int64_t size);
  Axis PopAxis();
  bool PickRows();
  void ChooseTiles(int64_t size, bool square);
  void CopyTiles(const std::byte* from, std::byte* to, int64_t begin, int64_t end) const;

  int64_t from_offset_ = 0;  // In bytes.
  int64_t to_offset_ = 0;
  // The mover copies a tile of a matrix. The last two loops step over its tiles.
  SmallVector<Axis, 4> loops_;
  Axis rows_;
  Axis columns_;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int64_t tiles_ = 0;
  double cycles_per_tile_ = 0;
  Mover mover_ = nullptr;
};

}  // namespace ab::compute
