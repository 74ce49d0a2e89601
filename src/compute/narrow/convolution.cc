// Each output pixel's window is copied to a row. In bytes that costs little, and leaves one plain
// product for the kernels to be good at.
#include "compute/narrow/convolution.h"

#include <algorithm>
#include <cstring>

#include <array>
#include "base/threads.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/narrow/product.h"

namespace ab::compute {
namespace {

constexpr double kCyclesPerInput = 0.3;
constexpr double kCyclesPerOutput = 0.6;  // To finish it, which is most of a thin layer's time.

// How windows without padding lie in an image, in bytes.
struct Runs {
  int64_t size;
  int64_t count;
  int64_t run_stride;
  int64_t window_stride;
  int64_t row_bytes;
};

// Short runs are copied with some excess, as a known size needs no call.
template <int kFixedBytes>
void CopyRuns(Runs runs, const std::byte* from, int64_t windows, int padding, std::byte* to) {
  for (int64_t i = 0; i < windows; ++i, from += runs.window_stride, to += runs.row_bytes) {
    for (int64_t run = 0; run < runs.count; ++run)
      std::memcpy(to + run * runs.size, from + run * runs.run_stride,
                  kFixedBytes > 0 ? kFixedBytes : runs.size);
    std::memset(to + runs.count * runs.size, padding, sizeof(uint32_t));
  }
}

struct NarrowImages {
  Window window;
  const std::byte* data;
  int64_t pixel_bytes;
  RowGrids grids;  // Their zeros are also the bytes of the padding.

  void CopyWindows(Range pixels, int64_t row_bytes, const NarrowBlock& block) const;
  // The taps that are one line's, for the output at `x`.
  void CopyTaps(const std::byte* line, int64_t x, int padding, std::byte* to) const;
};

void NarrowImages::CopyTaps(const std::byte* line, int64_t x, int padding, std::byte* to) const {
  const WindowAxis& axis = window.width;
  for (int64_t tap = 0; tap < axis.taps; ++tap, to += pixel_bytes) {
    const int64_t at = axis.InputAt(x, tap);
    if (line != nullptr && axis.IsInside(at)) {
      std::memcpy(to, line + at * pixel_bytes, pixel_bytes);
    } else {
      std::memset(to, padding, pixel_bytes);
    }
  }
}

void NarrowImages::CopyWindows(Range pixels, int64_t row_bytes, const NarrowBlock& block) const {
  if (window.is_identity() && row_bytes == pixel_bytes) {
    std::memcpy(block.row(pixels.begin), data + pixels.begin * row_bytes,
                pixels.size() * row_bytes);
    return;
  }
  const WindowAxis& across = window.width;
  const WindowAxis& down = window.height;
  const int64_t line_bytes = across.input * pixel_bytes;
  const int64_t run = across.taps * pixel_bytes;
  // The outputs whose taps lie side by side in each line.
  const Range interior{across.OutputsInside(0).begin,
                       across.dilation == 1 ? across.OutputsInside(across.taps - 1).end : 0};
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t line = pixel / across.output;
    const int64_t top = down.InputAt(line % down.output, 0);
    const int64_t first = (line / down.output * down.input + top) * line_bytes;
    const int64_t last = first + (down.taps - 1) * down.dilation * line_bytes;
    const int padding = grids.grids[pixel / grids.rows_each].zero;
    const bool has_all_lines = down.TapsInside(line % down.output).size() == down.taps;
    const int64_t end = std::min(across.output, pixels.end - line * across.output);
    for (int64_t x = pixel % across.output; x < end;) {
      std::byte* to = block.row(line * across.output + x);
      if (has_all_lines && x >= interior.begin && x < interior.end) {
        const int64_t count = std::min(end, interior.end) - x;
        const bool has_slack =
            last + line_bytes + NarrowBlock::kSlackBytes <= window.input_pixels() * pixel_bytes;
        const Runs runs{run, down.taps, down.dilation * line_bytes, across.stride * pixel_bytes,
                        row_bytes};
        static constexpr std::array kCopiers = {CopyRuns<0>, CopyRuns<16>, CopyRuns<32>,
                                                CopyRuns<NarrowBlock::kSlackBytes>};
        kCopiers[run <= NarrowBlock::kSlackBytes && has_slack ? CeilDiv(run, 16) : 0](
            runs, data + first + across.InputAt(x, 0) * pixel_bytes, count, padding, to);
        x += count;
        continue;
      }
      for (int64_t tap = 0; tap < down.taps; ++tap, to += run) {
        const int64_t below = tap * down.dilation;
        CopyTaps(down.IsInside(top + below) ? data + (first + below * line_bytes) : nullptr, x,
                 padding, to);
      }
      std::memset(to, padding, sizeof(uint32_t));
      ++x;
    }
    pixel = line * across.output + end;
  }
}

// How many times the usual rows a block has room for. Kernels that finish in their registers need
// no room for sums.
int64_t RoomForRows(const NarrowKernels& kernels, int64_t bytes_of_row, const NarrowOutput& out) {
  if (kernels.multiply_to_floats != nullptr) return out.bytes != nullptr ? 8 : 2;
  return out.bytes != nullptr && bytes_of_row <= 192 ? 2 : 1;
}

// How a product is cut up for the caches and the threads.
class Blocks {
 public:
  Blocks(int64_t rows, const NarrowWeights& weights, int64_t columns, const NarrowOutput& out)
      : rows_(rows), columns_(columns), panel_width_(weights.kernels().panel_width) {
    const NarrowKernels& kernels = weights.kernels();
    const int64_t row_bytes = weights.words() * int64_t{sizeof(uint32_t)};
    threads_ =
        ThreadsFor(GemmCycles(rows, row_bytes / kernels.element_bytes(), columns) / kernels.speed +
                   kCyclesPerOutput * static_cast<double>(rows) * static_cast<double>(columns));

    // Weights that stay in cache may be read often, and then few rows keep the output's lines
    // close.
    constexpr int64_t kCachedBytes = 1 << 17;
    constexpr int64_t kFewRows = 8 * kTileRows;
    constexpr int64_t kMostRows = 36 * kTileRows;
    // CPUs with AVX-512 have an L2 cache of a megabyte or more.
    const int64_t most_bytes = kCachedBytes * (kernels.lanes == 16 ? 3 : 1);
    has_cached_weights_ = row_bytes * columns <= kCachedBytes;
    const int64_t most_rows = has_cached_weights_
                                  ? kFewRows * RoomForRows(kernels, row_bytes + columns, out)
                                  : std::clamp(most_bytes / row_bytes, kFewRows + 2, kMostRows);
    across_ = SharesRows(rows, columns, threads_)
                  ? 1
                  : std::min<int64_t>(CeilDiv(columns, panel_width_), threads_);
    down_ = std::min(CeilDiv(rows, kTileRows),
                     RoundUp(CeilDiv(rows, most_rows), CeilDiv<int64_t>(threads_, across_)));
  }

  bool reads_rows_once() const { return across_ == 1; }
  bool has_cached_weights() const { return has_cached_weights_; }

  void ForEach(FunctionRef<void(Range rows, Range columns)> block) const {
    const ScopedThreadLimit limit(threads_);
    ParallelTasks(down_ * across_, [&](int64_t task) {
      block(Part(rows_, kTileRows, down_, task % down_),
            Part(columns_, panel_width_, across_, task / down_));
    });
  }

 private:
  int64_t rows_;
  int64_t columns_;
  int64_t panel_width_;
  int threads_;
  bool has_cached_weights_;
  int64_t across_;
  int64_t down_;
};

void Multiply(const NarrowImages& images, const NarrowWeights& weights, int64_t columns,
              const NarrowOutput& out) {
  const bool is_in_place = images.window.is_identity() &&
                           NarrowBlock::CanReadInPlace(weights, images.data, images.pixel_bytes);
  Blocks(images.window.output_pixels(), weights, columns, out).ForEach([&](Range rows, Range some) {
    NarrowBlock block(weights, rows, is_in_place ? images.data : nullptr);
    if (!is_in_place) images.CopyWindows(rows, weights.words() * int64_t{sizeof(uint32_t)}, block);
    block.Multiply(images.grids, some, out);
  });
}

// A file's own bytes keep all the precision that they were meant to have.
ByteGrid GridOfInput(const NarrowWeights& weights, const Extent& extent, int64_t count) {
  if (weights.kernels().type == NarrowType::kInt16) return ShortGridFor(extent);
  return GridFor(
      extent, count,
      weights.kernels().pairs != nullptr && weights.fit() == NarrowWeights::Fit::kRounded);
}

void RoundValues(const NarrowKernels& kernels, const float* values, int64_t count, ByteGrid grid,
                 std::byte* to) {
  if (kernels.type == NarrowType::kBFloat16)
    return kernels.to_bfloat16(values, count, reinterpret_cast<uint16_t*>(to));
  if (kernels.type == NarrowType::kInt16)
    return ToShorts(values, count, grid, reinterpret_cast<int16_t*>(to));
  ToBytes(values, count, RoundingTo(grid), reinterpret_cast<uint8_t*>(to));
}

// Only the pixels that it reads are rounded.
void ConvolvePixels(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                    const NarrowOutput& out) {
  const Window& window = shape.window;
  const int64_t channels = shape.input_channels;
  const int64_t count = window.output_pixels();
  const int64_t pixel_bytes = channels * weights.kernels().element_bytes();
  const Scratch<ByteGrid> grids(count);
  const bool is_identity = window.is_identity();
  const auto values_of = [&](int64_t pixel) {
    int64_t source = pixel;
    if (!is_identity) {
      window.ForEachInputLine(pixel / window.width.output, [&](int64_t line, int64_t) {
        source = line * window.width.input + window.width.InputAt(pixel % window.width.output, 0);
      });
    }
    return input + source * channels;
  };
  // A pixel's three steps each wait long for the one before, so several pixels take each together.
  const auto round = [&](Range pixels, std::byte* to, int64_t stride) {
    constexpr int64_t kTogether = 8;
    const bool has_grids = weights.kernels().type != NarrowType::kBFloat16;
    std::array<const float*, kTogether> values{};
    std::array<Extent, kTogether> extents;
    for (int64_t first = pixels.begin; first < pixels.end; first += kTogether) {
      const int64_t size = std::min(kTogether, pixels.end - first);
      for (int64_t i = 0; i < size; ++i) {
        values[i] = values_of(first + i);
        if (has_grids) extents[i] = ExtentOf(values[i], channels);
      }
      for (int64_t i = 0; i < size; ++i)
        grids[first + i] = has_grids ? GridOfInput(weights, extents[i], channels) : ByteGrid();
      for (int64_t i = 0; i < size; ++i, to += stride) {
        RoundValues(weights.kernels(), values[i], channels, grids[first + i], to);
        if (stride > pixel_bytes)
          std::memset(to + pixel_bytes, grids[first + i].zero, sizeof(uint32_t));
      }
    }
  };

  // A block that alone reads its pixels rounds them itself, while the next block's arrive.
  const Blocks blocks(count, weights, shape.output_channels, out);
  if (blocks.reads_rows_once()) {
    return blocks.ForEach([&](Range rows, Range columns) {
      NarrowBlock block(weights, rows);
      round(rows, block.row(rows.begin), weights.words() * int64_t{sizeof(uint32_t)});
      const int64_t next =
          is_identity && blocks.has_cached_weights() ? std::min(rows.size(), count - rows.end) : 0;
      block.Multiply({grids.data(), 1}, columns, out,
                     std::as_bytes(std::span(input + rows.end * channels, next * channels)));
    });
  }
  const Scratch<std::byte> narrow(count * pixel_bytes);
  ParallelFor(count, kCyclesPerInput * static_cast<double>(channels),
              [&](int64_t begin, int64_t end) {
                round({begin, end}, &narrow[begin * pixel_bytes], pixel_bytes);
              });
  Multiply({{count}, narrow.data(), pixel_bytes, {grids.data(), 1}}, weights, shape.output_channels,
           out);
}

// Of each image. It goes by lines, so that each core reads what it has just written.
void FindGrids(const ConvShape& shape, const float* input, const NarrowWeights& weights,
               std::span<ByteGrid> grids) {
  if (weights.kernels().type == NarrowType::kBFloat16)
    return std::fill(grids.begin(), grids.end(), ByteGrid());
  const int64_t height = shape.window.height.input;
  const int64_t line_size = shape.window.width.input * shape.input_channels;
  const Scratch<Extent> lines(shape.window.input_lines());
  ParallelFor(std::ssize(lines.span()), kCyclesPerInput * static_cast<double>(line_size),
              [&](int64_t begin, int64_t end) {
                for (int64_t line = begin; line < end; ++line)
                  lines[line] = ExtentOf(input + line * line_size, line_size);
              });
  for (size_t i = 0; i < grids.size(); ++i) {
    Extent image;
    for (const Extent& line : lines.span().subspan(i * height, height)) {
      image = {std::min(image.low, line.low), std::max(image.high, line.high),
               image.mean_size + line.mean_size / static_cast<float>(height)};
    }
    grids[i] = GridOfInput(weights, image, height * line_size);
  }
}

void ConvolveImages(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                    const NarrowOutput& out) {
  const Window& window = shape.window;
  const NarrowKernels& kernels = weights.kernels();
  const int64_t line_size = window.width.input * shape.input_channels;
  const int64_t image_size = window.height.input * line_size;
  const Scratch<std::byte> narrow(window.batch * image_size * kernels.element_bytes());
  const Scratch<ByteGrid> grids(window.batch);
  FindGrids(shape, input, weights, grids.span());
  ParallelFor(window.input_lines(), kCyclesPerInput * static_cast<double>(line_size),
              [&](int64_t begin, int64_t end) {
                for (int64_t line = begin; line < end; ++line)
                  RoundValues(kernels, input + line * line_size, line_size,
                              grids[line / window.height.input],
                              &narrow[line * line_size * kernels.element_bytes()]);
              });
  Multiply({window,
            narrow.data(),
            shape.input_channels * kernels.element_bytes(),
            {grids.data(), window.height.output * window.width.output}},
           weights, shape.output_channels, out);
}

}  // namespace

bool RoundsEachPixel(const Window& window) {
  const auto is_unpadded = [](const WindowAxis& axis) {
    return axis.padding == 0 && axis.IsInside(axis.InputAt(axis.output - 1, 0));
  };
  return window.taps() == 1 && is_unpadded(window.height) && is_unpadded(window.width);
}

bool CanConvolveNarrow(const ConvShape& shape) {
  // More bytes than this could overflow a sum.
  constexpr int64_t kDeepestSum = 1 << 15;
  const int64_t depth = shape.window.taps() * shape.input_channels;
  return shape.groups == 1 && shape.window.depth.is_identity() && shape.window.depth.input == 1 &&
         depth > 0 && depth <= kDeepestSum && shape.window.input_pixels() > 0;
}

bool NarrowPays(const NarrowKernels& kernels, ConvShape shape, bool is_stored) {
  // With fewer, rounding the input costs most of what the product saves. And a network's first
  // layers, which are that thin, suffer ten times as much from rounding as the others.
  constexpr int64_t kLeastInputs = 96;
  constexpr int64_t kLeastOutputs = 32;
  constexpr double kLeastProducts = 1 << 14;
  Window& window = shape.window;
  window.batch = 1;
  // Neither holds for fast kernels where numbers have 16 bits, or the file's own runtime does too.
  constexpr int64_t kLeastDepth = 64;
  const bool is_thick = kernels.speed >= 2 && (is_stored || kernels.type != NarrowType::kInt8)
                            ? window.taps() * shape.input_channels >= kLeastDepth
                            : shape.input_channels >= kLeastInputs;
  if (!CanConvolveNarrow(shape) || !is_thick || shape.output_channels < kLeastOutputs ||
      static_cast<double>(window.output_pixels() * window.taps() * shape.input_channels) *
              static_cast<double>(shape.output_channels) <
          kLeastProducts)
    return false;
  // What Winograd's method gains in practice.
  const ConvAlgorithm rival = ChooseAlgorithm(shape);
  return kernels.speed > (rival == ConvAlgorithm::kWinograd4   ? 2.5
                          : rival == ConvAlgorithm::kWinograd2 ? 1.6
                                                               : 1);
}

void ConvolveNarrow(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                    const NarrowOutput& out) {
  (RoundsEachPixel(shape.window) ? ConvolvePixels : ConvolveImages)(shape, input, weights, out);
}

void ConvolveBytes(const ConvShape& shape, Bytes input, const NarrowWeights& weights,
                   const NarrowOutput& out) {
  Multiply({shape.window,
            reinterpret_cast<const std::byte*>(input.data),
            shape.input_channels,
            {&input.grid, shape.window.output_pixels()}},
           weights, shape.output_channels, out);
}

}  // namespace ab::compute
