// A thread takes a block of tiles from the input to the output, so that what lies between stays in
// its cache. The output channels are done a chunk at a time, and the transformed filter is stored
// in that order, [chunk, point, input channel, output channel], to be read as one stream.
#include "compute/conv/winograd.h"

#include <algorithm>
#include <numeric>

#include "base/threads.h"
#include "compute/conv/thin_points.h"
#include "compute/conv/winograd_transforms.h"
#include "compute/gemm/gemm_kernel.h"

namespace ab::compute {
namespace {

constexpr int64_t kChannelUnit = 16;  // A whole number of vectors on every CPU.
constexpr int64_t kWidestChunk = 64;

// A block has enough tiles to hide the time that the filter takes to arrive. It has more if they
// fit in about half an L2 cache.
constexpr int64_t kFewestTiles = 3 * kTileRows;
constexpr int64_t kBlockElements = 96 << 10;

struct Chunks {
  explicit Chunks(int64_t output_channels)
      : channels(output_channels),
        count(CeilDiv(channels, kWidestChunk)),
        width(RoundUp(CeilDiv(channels, count), kChannelUnit)) {}

  Range operator[](int64_t chunk) const {
    return {chunk * width, std::min(channels, (chunk + 1) * width)};
  }

  int64_t channels;
  int64_t count;
  int64_t width;
};

class PointBuffer {
 public:
  // An odd number of cache lines between the points keeps them in different sets of the cache.
  PointBuffer(int points, int64_t tiles, int64_t channels)
      : stride_(RoundUp(tiles * channels, 2 * kChannelUnit) + kChannelUnit),
        channels_(channels),
        memory_(points * stride_) {}

  Points points() const { return {memory_.data(), stride_, channels_}; }
  float* operator[](int point) const { return memory_.data() + point * stride_; }

 private:
  int64_t stride_;
  int64_t channels_;
  Scratch<float> memory_;
};

// `out` is at the first pixel of the output's line `first_line`.
void ConvolveBlock(const ConvShape& shape, const Tiling& tiling, Range tiles, Range some_chunks,
                   const LineRing& input, const PackedMatrices& filter, int64_t first_line,
                   const Destination& out) {
  const int points = tiling.points();
  const int64_t inputs = shape.input_channels;
  const Chunks chunks(shape.output_channels);
  const PointBuffer patches(points, tiles.size(), inputs);
  const PointBuffer products(points, tiles.size(), chunks.width);
  const bool is_thin = tiles.size() >= kThinTiles && HasThinProducts(inputs, chunks.channels);
  TransformInput(tiling, tiles, input, inputs, patches.points());
  for (int64_t i = some_chunks.begin; i < some_chunks.end; ++i) {
    if (is_thin) {
      MultiplyThinPoints(points, tiles.size(), patches.points(), filter[0].matrix.data,
                         products.points());
    } else {
      for (int point = 0; point < points; ++point) {
        MultiplyBlock({tiles.size(), inputs, inputs, patches[point]}, filter[i * points + point],
                      {0, chunks[i].size()}, {products[point], chunks.width});
      }
    }
    TransformOutput(tiling, tiles, products.points(), chunks[i].size(), first_line,
                    out.At(0, chunks[i].begin));
  }
}

// The fewest blocks that fit the cache.
int64_t FittingBlocks(const ConvShape& shape, const Tiling& tiling, int64_t tiles) {
  return CeilDiv(
      tiles * tiling.points() * (shape.input_channels + Chunks(shape.output_channels).width),
      kBlockElements);
}

}  // namespace

bool CanUseWinograd(const ConvShape& shape) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const Window& window = shape.window;
  return suits(window.height) && suits(window.width) && window.depth.is_identity() &&
         window.depth.input == 1 && shape.groups == 1 && shape.input_channels >= kChannelUnit &&
         shape.output_channels % kChannelUnit == 0;
}

int ChooseWinogradTile(const ConvShape& shape, double filter_cycles) {
  if (!CanUseWinograd(shape)) return 0;
  // Costs are in cycles for each vector of one tap of the filter. Transforming a point costs as
  // much as multiplying it with about ten channels.
  const double overhead = 1 + 10.0 / shape.input_channels + 10.0 / shape.output_channels;
  constexpr double kWorthwhile = 0.8;
  double least = kWorthwhile * 9 * std::max<double>(shape.window.output_pixels(), filter_cycles);
  int best = 0;
  for (const int tile : {2, 4}) {
    const Tiling tiling(shape.window, tile);
    // With few tiles, the time goes into fetching a large filter, and little is won for the memory.
    constexpr int64_t kLargeFilter = 3 << 20;
    if (tiling.count() < kFewestTiles &&
        tiling.points() * shape.input_channels * shape.output_channels > kLargeFilter)
      continue;
    const double cycles = tiling.points() * std::max(tiling.count() * overhead, filter_cycles);
    if (cycles < least) {
      least = cycles;
      best = tile;
    }
  }
  return best;
}

PackedMatrices TransformFilter(const ConvShape& shape, int tile, const float* filter,
                               Lifetime lifetime) {
  constexpr int64_t kBand = 16;
  const int points = Tiling(shape.window, tile).points();
  const int64_t inputs = shape.input_channels;
  const Chunks chunks(shape.output_channels);
  const int64_t bands = CeilDiv(inputs, kBand);
  PackedMatrices packed(chunks.count * points, inputs, chunks.width, lifetime);
  ParallelFor(chunks.count * bands, points * kBand * chunks.width, [&](int64_t begin, int64_t end) {
    const PointBuffer buffer(points, kBand, chunks.width);
    std::fill(buffer[0], buffer[points], 0.0F);  // The last chunk may be narrower.
    for (int64_t i = begin; i < end; ++i) {
      const Range chunk = chunks[i / bands];
      const int64_t row = i % bands * kBand;
      const int64_t rows = std::min(kBand, inputs - row);
      TransformFilterBlock(tile,
                           {filter + row * chunks.channels + chunk.begin, inputs * chunks.channels,
                            chunks.channels, rows, chunk.size()},
                           buffer.points());
      for (int point = 0; point < points; ++point) {
        packed.SetRows(i / bands * points + point, row, {buffer[point], rows, chunks.width});
      }
    }
  });
  return packed;
}

void ConvolveWinograd(const ConvShape& shape, int tile, const float* input,
                      const PackedMatrices& filter, const Destination& out) {
  const Tiling tiling(shape.window, tile);
  const int points = tiling.points();
  const int64_t inputs = shape.input_channels;
  const Chunks chunks(shape.output_channels);
  // With too few tiles for all threads, they divide the chunks. Each then transforms the same
  // input, which costs less than waiting for it and fetching it from another core.
  const int threads = ThreadsFor(points * GemmCycles(tiling.count(), inputs, chunks.channels));
  // With too few chunks as well, thin blocks are better than idle threads.
  const int64_t thin_blocks = std::min<int64_t>(threads / chunks.count, tiling.count() / kTileRows);
  const int64_t most_blocks = std::max({int64_t{1}, tiling.count() / kFewestTiles, thin_blocks});
  const int64_t fitting = FittingBlocks(shape, tiling, tiling.count());
  const int64_t blocks = std::min(RoundUp(fitting, threads), most_blocks);
  const int64_t parts =
      blocks >= 4 * threads ? 1 : std::min(chunks.count, threads / std::gcd(blocks, threads));
  const ScopedThreadLimit limit(threads);
  ParallelTasks(blocks * parts, [&](int64_t i) {
    ConvolveBlock(shape, tiling, Part(tiling.count(), 1, blocks, i % blocks),
                  Part(chunks.count, 1, parts, i / blocks),
                  {input, shape.window.width.input * inputs}, filter, 0, out);
  });
}

int64_t WinogradLinesAtOnce(const ConvShape& shape, int tile) {
  return tile * CeilDiv(kFewestTiles, Tiling(shape.window, tile).across);
}

void ConvolveWinogradLines(const ConvShape& shape, int tile, const LineRing& input,
                           const PackedMatrices& filter, Range lines, const Destination& out) {
  const Tiling tiling(shape.window, tile);
  const int64_t height = shape.window.height.output;
  const int64_t first =
      (lines.begin / height * tiling.down + lines.begin % height / tile) * tiling.across;
  const int64_t count = CeilDiv(lines.size(), tile) * tiling.across;
  const int64_t blocks =
      std::clamp<int64_t>(count / kFewestTiles, 1, FittingBlocks(shape, tiling, count));
  const int unit = HasThinProducts(shape.input_channels, shape.output_channels) ? kThinTiles : 1;
  for (int64_t block = 0; block < blocks; ++block) {
    const Range tiles = Part(count, unit, blocks, block);
    ConvolveBlock(shape, tiling, {first + tiles.begin, first + tiles.end},
                  {0, Chunks(shape.output_channels).count}, input, filter, lines.begin, out);
  }
}

}  // namespace ab::compute
