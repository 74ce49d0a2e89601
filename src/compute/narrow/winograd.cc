// The filter's transform is scaled to whole numbers, so a tile's results come out 4 or 576 times
// too large. They may wrap around 32 bits. But 576 is 64 * 9, and 9 has an inverse there, so only
// six bits are lost, and the weights tell beforehand whether the rest suffice.
#include "compute/narrow/winograd.h"

#include <algorithm>
#include <array>

#include "base/huge_pages.h"
#include "base/threads.h"
#include "compute/conv/winograd_transforms.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/narrow/product.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/winograd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int16_t> ds;
using Shorts = hn::Vec<decltype(ds)>;
constexpr int64_t kShortLanes = hn::MaxLanes(ds);

template <int kTile>
HWY_INLINE std::array<Shorts, kTile + 2> TransformInputs(const std::array<Shorts, kTile + 2>& d) {
  if constexpr (kTile == 2) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  } else {
    const Shorts even = d[4] - hn::ShiftLeft<2>(d[2]);
    const Shorts odd = d[3] - hn::ShiftLeft<2>(d[1]);
    const Shorts near = d[4] - d[2];
    const Shorts far = d[3] - d[1];
    return {hn::ShiftLeft<2>(d[0] - d[2]) + near,
            even + odd,
            even - odd,
            near + far + far,
            near - far - far,
            d[5] - d[3] - hn::ShiftLeft<2>(far)};
  }
}

template <int kTile>
HWY_INLINE std::array<Words, kTile> TransformProducts(const std::array<Words, kTile + 2>& m) {
  const Words sum = m[1] + m[2];
  const Words difference = m[1] - m[2];
  if constexpr (kTile == 2) {
    return {m[0] + sum, difference - m[3]};
  } else {
    const Words outer_sum = m[3] + m[4];
    const Words outer_difference = m[3] - m[4];
    return {m[0] + sum + outer_sum, difference + outer_difference + outer_difference,
            sum + hn::ShiftLeft<2>(outer_sum),
            difference + hn::ShiftLeft<2>(outer_difference + outer_difference + m[5])};
  }
}

// Some lines of tiles in one image, from the input to the output.
template <int kTile>
class TileBand {
 public:
  static constexpr int kSide = kTile + 2;

  TileBand(const ConvShape& shape, Range lines)
      : window_(shape.window),
        channels_(shape.input_channels),
        across_(CeilDiv(window_.width.output, kTile)),
        image_(lines.begin / CeilDiv(window_.height.output, kTile)),
        top_(lines.begin % CeilDiv(window_.height.output, kTile) * kTile),
        height_(std::min(lines.size() * kTile, window_.height.output - top_)),
        tiles_(lines.size() * across_),
        point_stride_(OddLines(tiles_ * channels_ / 2)),
        points_(kSide * kSide * point_stride_) {}

  void TransformInput(Bytes input) const {
    const Scratch<uint8_t> padding(channels_);
    std::ranges::fill(padding.span(), input.grid.zero);
    const Shorts zero = hn::Set(ds, static_cast<int16_t>(input.grid.zero));
    const hn::Rebind<uint8_t, decltype(ds)> bytes;
    const int64_t stride = 2 * point_stride_;
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      const int64_t top = window_.height.InputAt(top_ + tile / across_ * kTile, 0);
      const int64_t left = window_.width.InputAt(tile % across_ * kTile, 0);
      const uint8_t* pixels[kSide][kSide];
      for (int y = 0; y < kSide; ++y) {
        const int64_t line = (image_ * window_.height.input + top + y) * window_.width.input;
        for (int x = 0; x < kSide; ++x) {
          pixels[y][x] = window_.height.IsInside(top + y) && window_.width.IsInside(left + x)
                             ? input.data + (line + left + x) * channels_
                             : padding.data();
        }
      }
      for (int64_t c = 0; c < channels_; c += kShortLanes) {
        std::array<std::array<Shorts, kSide>, kSide> lines;
        std::array<Shorts, kSide> d;
        for (int y = 0; y < kSide; ++y) {
          HWY_UNROLL(8)
          for (int x = 0; x < kSide; ++x)
            d[x] = hn::PromoteTo(ds, hn::LoadU(bytes, pixels[y][x] + c)) - zero;
          d = TransformInputs<kTile>(d);
          HWY_UNROLL(8)
          for (int x = 0; x < kSide; ++x) lines[x][y] = d[x];
        }
        int16_t* to = reinterpret_cast<int16_t*>(points_.data()) + tile * channels_ + c;
        for (int x = 0; x < kSide; ++x) {
          d = TransformInputs<kTile>(lines[x]);
          HWY_UNROLL(8)
          for (int y = 0; y < kSide; ++y) hn::StoreU(d[y], ds, to + (y * kSide + x) * stride);
        }
      }
    }
  }

  void Convolve(Bytes input, const NarrowWeights& weights, const uint32_t* filter, Range columns,
                const NarrowOutput& out) const {
    const int64_t width = weights.kernels().panel_width;
    const int64_t words = channels_ / 2;
    const int64_t stride = OddLines(tiles_ * width);
    const Scratch<int32_t> products(kSide * kSide * stride + kLanes);
    const Scratch<int32_t> sums(height_ * window_.width.output * RoundUp(width, kLanes));
    const int64_t first = (image_ * window_.height.output + top_) * window_.width.output;
    const Range rows{first, first + height_ * window_.width.output};
    for (int64_t column = columns.begin; column < columns.end; column += width) {
      const Range panel{column, std::min(columns.end, column + width)};
      for (int point = 0; point < kSide * kSide; ++point) {
        const int64_t size = words * RoundUp(panel.size(), weights.kernels().lanes);
        const uint32_t* steps = filter + column * words * kSide * kSide + point * size;
        Upcoming next = WeightsAfter(steps, size, tiles_, words);
        weights.kernels().wide->multiply_shorts({&points_[point * point_stride_], tiles_, words,
                                                 words, 0, panel.size(), steps, nullptr,
                                                 &products[point * stride], &next});
      }
      for (int64_t c = 0; c < panel.size(); c += kLanes)
        TransformOutput(&products[c], stride, width, &sums[c]);
      FinishStrip({sums.data(), RoundUp(width, kLanes), rows, panel, true},
                  {&input.grid, window_.output_pixels()}, weights, out);
    }
    FinishActivation(rows, columns, out);
  }

 private:
  // An odd number of cache lines between the points keeps them in different sets of the cache.
  static int64_t OddLines(int64_t words) { return RoundUp(words, 32) + 16; }

  static HWY_INLINE Words Unscaled(Words y) {
    constexpr int32_t kNinth = 0x38e38e39;
    return kTile == 2 ? hn::ShiftRight<2>(y) : hn::ShiftRight<6>(hn::Mul(y, hn::Set(di, kNinth)));
  }

  void TransformOutput(const int32_t* products, int64_t stride, int64_t width,
                       int32_t* sums) const {
    const int64_t pixel_stride = RoundUp(width, kLanes);
    const int64_t line = window_.width.output;
    for (int64_t top = 0; top < height_; top += kTile) {
      for (int64_t left = 0; left < line; left += kTile, products += width) {
        std::array<std::array<Words, kSide>, kTile> lines;
        for (int x = 0; x < kSide; ++x) {
          std::array<Words, kSide> m;
          HWY_UNROLL(8)
          for (int y = 0; y < kSide; ++y) m[y] = hn::LoadU(di, products + (y * kSide + x) * stride);
          const std::array<Words, kTile> column = TransformProducts<kTile>(m);
          HWY_UNROLL(8)
          for (int y = 0; y < kTile; ++y) lines[y][x] = column[y];
        }
        for (int y = 0; y < kTile && top + y < height_; ++y) {
          const std::array<Words, kTile> results = TransformProducts<kTile>(lines[y]);
          int32_t* to = sums + ((top + y) * line + left) * pixel_stride;
          HWY_UNROLL(8)
          for (int x = 0; x < kTile; ++x) {
            if (left + x < line) hn::StoreU(Unscaled(results[x]), di, to + x * pixel_stride);
          }
        }
      }
    }
  }

  const Window& window_;
  int64_t channels_;
  int64_t across_;
  int64_t image_;
  int64_t top_;  // These two are in lines of the output.
  int64_t height_;
  int64_t tiles_;
  int64_t point_stride_;
  Scratch<uint32_t> points_;  // [point, tile, pair of channels]
};

template <int kTile>
void ConvolveTiles(const ConvShape& shape, Bytes input, const NarrowWeights& weights,
                   const uint32_t* filter, Range lines, Range columns, const NarrowOutput& out) {
  const TileBand<kTile> band(shape, lines);
  band.TransformInput(input);
  band.Convolve(input, weights, filter, columns, out);
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {
namespace {

constexpr int64_t kChannelUnit = 32;  // A whole number of vectors on every CPU.

using Taps = std::array<int, 3>;

std::span<const Taps> FilterTransform(int tile) {
  static constexpr Taps kTwo[] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
  // The last should be 24, which would not fit 16 bits. TransformProducts makes up for it.
  static constexpr Taps kFour[] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                   {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};
  return tile == 2 ? std::span<const Taps>(kTwo) : kFour;
}

}  // namespace

int ChooseByteWinogradTile(const ConvShape& shape, const NarrowWeights& weights) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (weights.kernels().wide == nullptr || weights.offset() != 0 || !suits(shape.window.height) ||
      !suits(shape.window.width) || shape.input_channels % kChannelUnit != 0)
    return 0;
  // A filter grows up to eight times, and models are quantized to save memory too.
  constexpr int64_t kMostBytes = 5 << 19;
  constexpr double kWorthwhile = 0.7;  // The plain convolution may multiply bytes in pairs.
  const double overhead = 1 + 8.0 / static_cast<double>(shape.input_channels) +
                          8.0 / static_cast<double>(shape.output_channels);
  double least = kWorthwhile * 9 * static_cast<double>(shape.window.output_pixels());
  int best = 0;
  for (const int tile : {2, 4}) {
    const Tiling tiling(shape.window, tile);
    const double cost = overhead * static_cast<double>(tiling.points() * tiling.count());
    if (cost < least && 255 * weights.greatest_sum() < int64_t{1} << (tile == 2 ? 29 : 25) &&
        2 * tiling.points() * shape.input_channels * shape.output_channels <= kMostBytes) {
      least = cost;
      best = tile;
    }
  }
  return best;
}

// [panel, point, pair of input channels, column]
PackedBlock TransformSteps(const ConvShape& shape, const NarrowWeights& weights, int tile) {
  const std::span<const Taps> transform = FilterTransform(tile);
  const int64_t side = std::ssize(transform);
  const int64_t inputs = shape.input_channels;
  const int64_t width = weights.kernels().panel_width;
  const int64_t columns = RoundUp(shape.output_channels, weights.kernels().lanes);
  const size_t bytes = side * side * inputs * columns * sizeof(int16_t);
  PackedBlock block{AllocateOnHugePages(bytes), bytes, {tile}};
  ParallelTasks(CeilDiv(columns, width), [&](int64_t panel) {
    const int64_t count = 2 * std::min(width, columns - panel * width);
    int16_t* to = static_cast<int16_t*>(block.memory.get()) + panel * width * inputs * side * side;
    std::vector<int16_t> taps(9 * count);
    std::vector<int16_t> line(3 * count);
    const auto combine = [&](const Taps& factors, const int16_t* from, int64_t size, int16_t* sum) {
      for (int64_t i = 0; i < size; ++i)
        sum[i] = static_cast<int16_t>(factors[0] * from[i] + factors[1] * from[size + i] +
                                      factors[2] * from[2 * size + i]);
    };
    for (int64_t pair = 0; pair < inputs / 2; ++pair) {
      for (int64_t tap = 0; tap < 9; ++tap) {
        for (int64_t i = 0; i < count; ++i)
          taps[tap * count + i] = static_cast<int16_t>(
              weights.steps(tap * inputs + 2 * pair + i % 2, panel * width + i / 2));
      }
      for (int64_t y = 0; y < side; ++y) {
        combine(transform[y], taps.data(), 3 * count, line.data());
        for (int64_t x = 0; x < side; ++x)
          combine(transform[x], line.data(), count,
                  to + ((y * side + x) * inputs / 2 + pair) * count);
      }
    }
  });
  return block;
}

void ConvolveBytesByWinograd(const ConvShape& shape, Bytes input, const NarrowWeights& weights,
                             const PackedBlock& transformed, const NarrowOutput& out) {
  const Tiling tiling(shape.window, static_cast<int>(transformed.sizes[0]));
  const int64_t columns = shape.output_channels;
  const int64_t width = weights.kernels().panel_width;
  const int threads =
      ThreadsFor(tiling.points() * GemmCycles(tiling.count(), shape.input_channels, columns));
  // Enough tiles to hide the time that the filter takes to arrive.
  constexpr int64_t kFewestTiles = 4 * kTileRows;
  const int64_t bands = std::max<int64_t>(1, tiling.down / CeilDiv(kFewestTiles, tiling.across));
  const int64_t count = shape.window.batch * bands;
  const int64_t parts = count % threads == 0 || count >= 3 * threads
                            ? 1
                            : std::min<int64_t>(threads, CeilDiv(columns, width));
  const auto convolve =
      tiling.size == 2 ? AB_DISPATCH(ConvolveTiles<2>) : AB_DISPATCH(ConvolveTiles<4>);
  const ScopedThreadLimit limit(threads);
  ParallelTasks(count * parts, [&](int64_t task) {
    const int64_t band = task % count;
    const Range lines = Part(tiling.down, 1, bands, band % bands);
    const int64_t first = band / bands * tiling.down;
    convolve(shape, input, weights, static_cast<const uint32_t*>(transformed.memory.get()),
             {first + lines.begin, first + lines.end}, Part(columns, width, parts, task / count),
             out);
  });
}

}  // namespace ab::compute
#endif
