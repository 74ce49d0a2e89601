#include "compute/narrow/bfloat_winograd.h"

#include <algorithm>

#include "base/threads.h"
#include "compute/conv/winograd.h"
#include "compute/conv/winograd_transforms.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/narrow/product.h"

namespace ab::compute {
namespace {

constexpr int kTileSide = 2;
constexpr int kPoints = 16;
// Between the points, to keep them in different sets of the cache.
constexpr int64_t kOddLine = 16;

// Some tiles of the input, transformed and rounded: [point, tile, pair of channels].
class BFloatPoints {
 public:
  BFloatPoints(const ConvShape& shape, Range tiles, const float* input, const NarrowWeights& filter)
      : tiling_(shape.window, kTileSide),
        tiles_(tiles),
        filter_(filter),
        stride_(tiles.size() * filter.words() + kOddLine),
        words_(kPoints * stride_) {
    const int64_t channels = shape.input_channels;
    const int64_t stride = channels + kOddLine;
    const Scratch<float> floats(kPoints * stride);
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      TransformInput(tiling_, {tile, tile + 1}, {input, shape.window.width.input * channels},
                     channels, {floats.data(), stride, channels});
      for (int point = 0; point < kPoints; ++point) {
        uint32_t* to = &words_[point * stride_ + (tile - tiles.begin) * filter.words()];
        filter.kernels().to_bfloat16(&floats[point * stride], channels,
                                     reinterpret_cast<uint16_t*>(to));
      }
    }
  }

  void Convolve(Range panels, const Destination& out) const {
    const NarrowKernels& kernels = filter_.kernels();
    const int64_t width = kernels.panel_width;
    const int64_t words = filter_.words();
    const int64_t stride = tiles_.size() * width + kOddLine;
    const Scratch<float> products(kPoints * stride);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      for (int point = 0; point < kPoints; ++point) {
        const uint32_t* weights = filter_.panel((panel * kPoints + point) * width);
        Upcoming next = WeightsAfter(weights, words * width, tiles_.size(), words);
        kernels.multiply({&words_[point * stride_], tiles_.size(), words, words, 0, width, weights,
                          nullptr, reinterpret_cast<int32_t*>(&products[point * stride]), &next});
      }
      TransformOutput(tiling_, tiles_, {products.data(), stride, width}, width, 0,
                      out.At(0, panel * width));
    }
  }

 private:
  Tiling tiling_;
  Range tiles_;
  const NarrowWeights& filter_;
  int64_t stride_;
  Scratch<uint32_t> words_;
};

}  // namespace

bool BFloatWinogradPays(const NarrowKernels& kernels, ConvShape shape) {
  // With fewer, the larger filter takes longer to arrive than the products that it saves.
  constexpr int64_t kFewestBFloatTiles = 16;
  shape.window.batch = 1;
  return kernels.type == NarrowType::kBFloat16 && CanUseWinograd(shape) &&
         shape.input_channels % 2 == 0 && shape.input_channels >= 128 &&
         shape.output_channels % kernels.panel_width == 0 &&
         Tiling(shape.window, kTileSide).count() >= kFewestBFloatTiles;
}

NarrowWeights TransformToBFloats(const NarrowKernels& kernels, const ConvShape& shape,
                                 const float* filter) {
  const int64_t inputs = shape.input_channels;
  const int64_t outputs = shape.output_channels;
  const int64_t width = kernels.panel_width;
  AlignedArray<float> floats(inputs * kPoints * outputs);
  ParallelTasks(outputs / width, [&](int64_t panel) {
    TransformFilterBlock(kTileSide,
                         {filter + panel * width, inputs * outputs, outputs, inputs, width},
                         {floats.data() + panel * kPoints * width, width, kPoints * outputs});
  });
  return {kernels, Matrix<float>{floats.data(), inputs, kPoints * outputs}};
}

void ConvolveBFloatsByWinograd(const ConvShape& shape, const float* input,
                               const NarrowWeights& transformed, const Destination& out) {
  constexpr int64_t kMostTiles = 9 * kTileRows;
  const int64_t tiles = Tiling(shape.window, kTileSide).count();
  const int64_t panels = shape.output_channels / transformed.kernels().panel_width;
  const int threads =
      ThreadsFor(kPoints * GemmCycles(tiles, shape.input_channels, shape.output_channels) / 2);
  // As in float32, threads divide the panels where there are too few tiles.
  const int64_t blocks = CeilDiv(tiles, kMostTiles);
  const int64_t parts =
      blocks % threads == 0 || blocks >= 4 * threads ? 1 : std::min<int64_t>(panels, threads);
  const ScopedThreadLimit limit(threads);
  ParallelTasks(blocks * parts, [&](int64_t task) {
    const BFloatPoints points(shape, Part(tiles, 1, blocks, task % blocks), input, transformed);
    points.Convolve(Part(panels, 1, parts, task / blocks), out);
  });
}

}  // namespace ab::compute
