// The three transforms of compute/conv/winograd.h, on this thread. `tile` is 2 or 4, and channels
// come in sixteens except where noted.
#pragma once

#include <cstdint>

#include "compute/conv/line_ring.h"
#include "compute/conv/window.h"
#include "compute/simd/epilogue.h"
#include "compute/simd/range.h"

namespace ab::compute {

// Transformed tiles. Channel c of a tile at a point is data[point * point_stride + tile *
// tile_stride + c].
struct Points {
  float* data;
  int64_t point_stride;
  int64_t tile_stride;
};

// Tiles are numbered across, then down, then through the batch.
struct Tiling {
  Tiling(const Window& convolved, int tile)
      : window(convolved),
        size(tile),
        across(CeilDiv(window.width.output, tile)),
        down(CeilDiv(window.height.output, tile)) {}

  int points() const { return (size + 2) * (size + 2); }
  int64_t count() const { return window.batch * down * across; }

  const Window& window;
  int size;
  int64_t across;
  int64_t down;
};

// Part of a filter: a matrix of `rows` input channels for each of the nine taps. Transformed, each
// row takes the place of a tile.
struct FilterBlock {
  const float* taps;
  int64_t tap_stride;
  int64_t row_stride;
  int64_t rows;
  int64_t channels;
};
void TransformFilterBlock(int tile, const FilterBlock& filter, const Points& to);

// For any number of channels from sixteen up.
void TransformInput(const Tiling& tiling, Range tiles, const LineRing& input, int64_t channels,
                    const Points& to);

// `out` is at the first pixel of `first_line`, counted through the batch.
void TransformOutput(const Tiling& tiling, Range tiles, const Points& from, int64_t channels,
                     int64_t first_line, const Destination& out);

}  // namespace ab::compute
