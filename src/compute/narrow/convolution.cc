#include "compute/narrow/convolution.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/threads.h"
#include "compute/gemm/gemm_kernel.h"

namespace ab::compute {
namespace {

constexpr double kCyclesPerInput = 0.3;

ByteGrid GridFor(ValueRange range) {
  if (std::isnan(range.least)) return {NAN, 0};
  const float scale = std::max(range.greatest / 255 - range.least / 255, 0x1p-100F);
  return {scale, static_cast<int32_t>(0.5F - range.least / scale)};
}

bool IsPointwise(const Window& window) {
  const auto is_unpadded = [](const WindowAxis& axis) {
    return axis.padding == 0 && axis.IsInside(axis.InputAt(axis.output - 1, 0));
  };
  return window.taps() == 1 && is_unpadded(window.height) && is_unpadded(window.width);
}

int64_t PaddedSize(const WindowAxis& axis) {
  return axis.InputAt(axis.output - 1, axis.taps - 1) + axis.padding + 1;
}

// The input as narrow numbers, in which each output pixel finds its taps at the same distances.
// That is the pixels that a pointwise convolution reads, or else whole images with their padding.
class NarrowInput {
 public:
  NarrowInput(const ConvShape& shape, const float* input, const NarrowWeights& weights,
              std::optional<ByteGrid> grid)
      : window_(shape.window),
        kernels_(weights.kernels()),
        known_grid_(kernels_.type == NarrowType::kInt8 ? grid : ByteGrid()),
        channels_(shape.input_channels),
        pixel_words_(weights.tap_words()),
        is_pointwise_(IsPointwise(window_)),
        height_(is_pointwise_ ? window_.height.output : PaddedSize(window_.height)),
        width_(is_pointwise_ ? window_.width.output : PaddedSize(window_.width)),
        words_(window_.batch * height_ * width_ * pixel_words_),
        grids_(is_pointwise_ ? window_.output_pixels() : window_.batch),
        segments_(window_.taps() / taps_in_segment()) {
    is_pointwise_ ? NarrowPixels(input) : NarrowImages(input);
    for (int64_t i = 0; int64_t & segment : segments_.span()) {
      const int64_t tap = i++ * taps_in_segment();
      segment = pixel_words_ * (tap / window_.width.taps * window_.height.dilation * width_ +
                                tap % window_.width.taps * window_.width.dilation);
    }
  }

  std::span<const int64_t> segments() const { return segments_.span(); }
  int64_t segment_words() const { return taps_in_segment() * pixel_words_; }

  void Locate(Range pixels, const uint32_t** starts, ByteGrid* grids) const {
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      if (is_pointwise_) {
        *starts++ = words_.data() + pixel * pixel_words_;
        *grids++ = grids_[pixel];
        continue;
      }
      const auto [image, y, x] = CornerOf(pixel);
      *starts++ = words_.data() + ((image * height_ + y) * width_ + x) * pixel_words_;
      *grids++ = grids_[image];
    }
  }

 private:
  int64_t taps_in_segment() const { return window_.width.dilation == 1 ? window_.width.taps : 1; }
  ByteGrid GridOf(const float* values, int64_t count) const {
    return known_grid_ ? *known_grid_ : GridFor(kernels_.measure(values, count));
  }

  // The image of an output pixel, and where its window starts in that with the padding.
  std::array<int64_t, 3> CornerOf(int64_t pixel) const {
    const int64_t line = pixel / window_.width.output;
    return {line / window_.height.output, line % window_.height.output * window_.height.stride,
            pixel % window_.width.output * window_.width.stride};
  }

  void NarrowPixels(const float* input) const {
    const bool is_identity = window_.is_identity();
    ParallelFor(
        window_.output_pixels(), kCyclesPerInput * static_cast<double>(channels_),
        [&](int64_t begin, int64_t end) {
          for (int64_t pixel = begin; pixel < end; ++pixel) {
            const float* values = input + pixel * channels_;
            if (!is_identity) {
              const auto [image, y, x] = CornerOf(pixel);
              values = input +
                       ((image * window_.height.input + y) * window_.width.input + x) * channels_;
            }
            grids_[pixel] = GridOf(values, channels_);
            kernels_.narrow(values, channels_, grids_[pixel], words_.data() + pixel * pixel_words_);
          }
        });
  }

  void NarrowImages(const float* input) const {
    const int64_t line_size = window_.width.input * channels_;
    const int64_t image_size = window_.height.input * line_size;
    ParallelFor(window_.batch, kCyclesPerInput * static_cast<double>(image_size),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    grids_[i] = GridOf(input + i * image_size, image_size);
                });
    ParallelFor(window_.batch * height_, kCyclesPerInput * static_cast<double>(line_size),
                [&](int64_t begin, int64_t end) {
                  for (int64_t line = begin; line < end; ++line) {
                    const int64_t image = line / height_;
                    const int64_t y = line % height_ - window_.height.padding;
                    NarrowLine(window_.height.IsInside(y)
                                   ? input + image * image_size + y * line_size
                                   : nullptr,
                               grids_[image], words_.data() + line * width_ * pixel_words_);
                  }
                });
  }

  // Null is a line of padding.
  void NarrowLine(const float* values, ByteGrid grid, uint32_t* to) const {
    const int64_t first = std::min(window_.width.padding, width_);
    const int64_t count = values == nullptr ? 0 : std::min(window_.width.input, width_ - first);
    constexpr float kZeros[4] = {};
    uint32_t zero = 0;
    kernels_.narrow(kZeros, kernels_.word_elements, grid, &zero);
    std::fill(to, to + first * pixel_words_, zero);
    std::fill(to + (first + count) * pixel_words_, to + width_ * pixel_words_, zero);
    const int64_t together = channels_ % kernels_.word_elements == 0 ? count : 1;
    for (int64_t x = 0; x < count; x += together)
      kernels_.narrow(values + x * channels_, together * channels_, grid,
                      to + (first + x) * pixel_words_);
  }

  const Window& window_;
  const NarrowKernels& kernels_;
  std::optional<ByteGrid> known_grid_;
  int64_t channels_;
  int64_t pixel_words_;
  bool is_pointwise_;
  int64_t height_;
  int64_t width_;
  Scratch<uint32_t> words_;
  Scratch<ByteGrid> grids_;
  Scratch<int64_t> segments_;
};

constexpr int64_t kMostBlockRows = 32 * kTileRows;

void MultiplyNarrowBlock(const NarrowInput& input, const NarrowWeights& weights, Range rows,
                         Range columns, const Destination& out) {
  const uint32_t* starts[kMostBlockRows];
  ByteGrid grids[kMostBlockRows];
  input.Locate(rows, starts, grids);
  const NarrowKernels& kernels = weights.kernels();
  for (int64_t column = columns.begin; column < columns.end; column += kernels.panel_width) {
    const int64_t next = column + kernels.panel_width;
    kernels.multiply({rows.size(), starts, grids, input.segments(), input.segment_words(),
                      std::min(next, columns.end) - column, weights.panel(column),
                      weights.panel(next < columns.end ? next : column), weights.scales(column),
                      weights.sums(column), out.At(rows.begin, column)});
  }
  using enum Activation::Kind;
  const Activation activation = out.epilogue.activation;
  if (activation.kind == kNone || activation.kind == kRelu || activation.kind == kRelu6 ||
      activation.kind == kRound)
    return;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    float* values = out.At(row, columns.begin).data;
    Activate(activation, values, values, columns.size());
  }
}

}  // namespace

bool NarrowPays(const NarrowKernels& kernels, ConvShape shape, bool has_grid) {
  // More bytes than this would overflow a sum.
  constexpr int64_t kMostDepth = 1 << 16;
  // With fewer, rounding the input costs most of what the product saves. And a network's first
  // layers, which are that thin, suffer ten times as much from rounding as the others.
  const int64_t least_inputs = has_grid ? 32 : 96;
  constexpr int64_t kLeastOutputs = 32;
  constexpr double kLeastProducts = 1 << 14;
  Window& window = shape.window;
  window.batch = 1;
  const int64_t depth = window.taps() * shape.input_channels;
  const double padded = static_cast<double>(PaddedSize(window.height)) *
                        static_cast<double>(PaddedSize(window.width));
  if (shape.groups != 1 || !window.depth.is_identity() || depth > kMostDepth ||
      shape.input_channels < least_inputs || shape.output_channels < kLeastOutputs ||
      static_cast<double>(window.output_pixels() * depth) *
              static_cast<double>(shape.output_channels) <
          kLeastProducts ||
      padded > 16 * static_cast<double>(window.input_pixels()))
    return false;
  // What Winograd's method gains in practice.
  const ConvAlgorithm rival = ChooseAlgorithm(shape);
  return kernels.speed > (rival == ConvAlgorithm::kWinograd4   ? 2.5
                          : rival == ConvAlgorithm::kWinograd2 ? 1.6
                                                               : 1);
}

void ConvolveNarrow(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                    float* output, const Epilogue& epilogue, std::optional<ByteGrid> grid) {
  const NarrowInput narrow(shape, input, weights, grid);
  const int64_t rows = shape.window.output_pixels();
  const int64_t columns = shape.output_channels;
  const NarrowKernels& kernels = weights.kernels();
  const int threads = ThreadsFor(
      GemmCycles(rows, shape.window.taps() * shape.input_channels, columns) / kernels.speed);

  // Weights that stay in cache may be read often, and then few rows keep the output's lines close.
  constexpr int64_t kCachedBytes = 1 << 18;
  const bool are_cached = weights.column_bytes() * columns <= kCachedBytes;
  int64_t row_blocks = CeilDiv(rows, are_cached ? 4 * kTileRows : kMostBlockRows);
  // Threads share out the larger operand, so that each reads only its part of it.
  const int64_t panels = CeilDiv(columns, kernels.panel_width);
  const int64_t column_blocks =
      columns * shape.window.taps() > rows ? std::min<int64_t>(panels, threads) : 1;
  row_blocks = RoundUp(row_blocks, CeilDiv<int64_t>(threads, column_blocks));
  const int64_t block_rows = RoundUp(CeilDiv(rows, row_blocks), kTileRows);
  row_blocks = CeilDiv(rows, block_rows);

  const ScopedThreadLimit limit(threads);
  ParallelTasks(row_blocks * column_blocks, [&](int64_t task) {
    const int64_t row = task % row_blocks * block_rows;
    const auto column = [&](int64_t block) {
      return std::min(columns, panels * block / column_blocks * kernels.panel_width);
    };
    MultiplyNarrowBlock(narrow, weights, {row, std::min(rows, row + block_rows)},
                        {column(task / row_blocks), column(task / row_blocks + 1)},
                        {output, columns, epilogue});
  });
}

}  // namespace ab::compute
