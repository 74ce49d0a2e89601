#include "compute/conv/convolution.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/threads.h"
#include "compute/conv/colour.h"
#include "compute/conv/depthwise.h"
#include "compute/conv/winograd.h"
#include "compute/gemm/gemm_kernel.h"

namespace ab::compute {
namespace {

// What 64 bytes of a filter cost to fetch from memory, and to transform into newly allocated
// memory.
constexpr double kFetchCycles = 13;
constexpr double kTransformCycles = 64;

// A run of output pixels as the left operand of a GEMM, without a copy of the image: a table has,
// for each pixel and tap, a pointer to the input pixel or to zeros.
//
// With few channels, a pointer for each tap would cost more than the multiplications behind it. A
// segment is then a whole line of taps, and the few that straddle an edge are copied.
class Patches {
 public:
  Patches(const ConvShape& shape, const LineRing& input, Range pixels)
      : axis_(shape.window.width),
        channels_(shape.input_channels),
        joined_(shape.groups == 1 && axis_.dilation == 1 && axis_.taps > 1 && channels_ < 32),
        count_(pixels.size()),
        segments_(shape.window.taps() / (joined_ ? axis_.taps : 1)),
        length_(joined_ ? axis_.taps * channels_ : shape.group_inputs()),
        table_(segments_ * count_),
        zeros_(std::max(length_, channels_)),
        edges_(joined_ ? segments_ * MostEdgePixels() * length_ : 0),
        next_edge_(edges_.data()) {
    std::ranges::fill(zeros_.span(), 0.0F);
    std::ranges::fill(table_.span(), zeros_.data());
    for (int64_t line = pixels.begin / axis_.output; line * axis_.output < pixels.end; ++line) {
      const int64_t origin = line * axis_.output;
      const Range run = Clip({pixels.begin - origin, pixels.end - origin}, {0, axis_.output});
      shape.window.ForEachInputLine(line, [&](int64_t input_line, int64_t line_of_taps) {
        const float* from = input[input_line];
        const int64_t slot = origin - pixels.begin;
        if (joined_) return PointAtLines(from, run, line_of_taps * count_ + slot);
        for (int64_t tap = 0; tap < axis_.taps; ++tap) {
          PointAt(from, Clip(run, axis_.OutputsInside(tap)), tap,
                  (line_of_taps * axis_.taps + tap) * count_ + slot);
        }
      });
    }
  }

  LeftRows OfGroup(int64_t group) const {
    return {count_, length_, count_, nullptr, table_.data(), segments_, group * length_};
  }

 private:
  static Range Clip(Range range, Range bounds) {
    const int64_t begin = std::max(range.begin, bounds.begin);
    return {begin, std::max(begin, std::min(range.end, bounds.end))};
  }

  // The outputs that read no padding.
  Range Interior() const {
    return Clip(axis_.OutputsInside(0), axis_.OutputsInside(axis_.taps - 1));
  }

  int64_t MostEdgePixels() const {
    return std::min(count_, (count_ / axis_.output + 2) * (axis_.output - Interior().size()));
  }

  // Output x of the line has the table's entry slot + x.
  void PointAt(const float* line, Range run, int64_t tap, int64_t slot) {
    const int64_t step = axis_.stride * channels_;
    const int64_t first = axis_.InputAt(0, tap) * channels_;
    for (int64_t x = run.begin; x < run.end; ++x) table_[slot + x] = line + (first + x * step);
  }

  void PointAtLines(const float* line, Range run, int64_t slot) {
    const Range interior = Clip(run, Interior());
    PointAt(line, interior, 0, slot);
    const auto copy = [&](int64_t x) {
      const Range taps = axis_.TapsInside(x);
      if (taps.size() == 0) return;
      std::fill_n(next_edge_, length_, 0.0F);
      std::copy_n(line + axis_.InputAt(x, taps.begin) * channels_, taps.size() * channels_,
                  next_edge_ + taps.begin * channels_);
      table_[slot + x] = next_edge_;
      next_edge_ += length_;
    };
    for (int64_t x = run.begin; x < std::min(interior.begin, run.end); ++x) copy(x);
    for (int64_t x = interior.end; x < run.end; ++x) copy(x);
  }

  const WindowAxis axis_;
  const int64_t channels_;
  const bool joined_;
  const int64_t count_;
  const int64_t segments_;
  const int64_t length_;
  const Scratch<const float*> table_;
  const Scratch<float> zeros_;
  const Scratch<float> edges_;
  float* next_edge_;
};

Matrix<float> GroupOfFilter(const ConvShape& shape, const float* filter, int64_t group) {
  return {filter + group * shape.group_outputs(), shape.window.taps() * shape.group_inputs(),
          shape.group_outputs(), shape.output_channels};
}

void ConvolveByGemm(const ConvShape& shape, const float* input, const Filter& filter,
                    const Destination& out) {
  const auto weights = [&](int64_t group) -> RightOperand {
    if (filter.packed != nullptr) return (*filter.packed->matrices)[group];
    return GroupOfFilter(shape, filter.values, group);
  };
  const int64_t pixels = shape.window.output_pixels();
  if (shape.window.is_identity() && shape.groups == 1) {
    return Gemm({input, pixels, shape.input_channels}, weights(0), out);
  }
  if (filter.packed != nullptr && SuitsColourKernel(shape)) {
    const WindowAxis& across = shape.window.width;
    const Matrix<float> panel = weights(0).matrix;
    return ParallelFor(
        shape.window.output_lines(), GemmCycles(across.output, panel.rows, panel.columns),
        [&](int64_t begin, int64_t end) {
          ConvolveColourLines(shape, {input, across.input * shape.input_channels}, panel.data,
                              {begin, end}, out.At(begin * across.output, 0));
        });
  }
  ForEachBlock(pixels, weights(0), shape.groups, [&](Range rows, Range columns) {
    const Patches patches(shape, {input, shape.window.width.input * shape.input_channels}, rows);
    for (int64_t group = 0; group < shape.groups; ++group) {
      MultiplyBlock(patches.OfGroup(group), weights(group), columns,
                    out.At(rows.begin, group * shape.group_outputs()));
    }
  });
}

int WinogradTile(ConvAlgorithm algorithm) {
  if (algorithm == ConvAlgorithm::kWinograd2) return 2;
  return algorithm == ConvAlgorithm::kWinograd4 ? 4 : 0;
}

bool IsDepthwise(const ConvShape& shape) { return shape.groups > 1 && shape.group_inputs() == 1; }

}  // namespace

ConvAlgorithm ChooseAlgorithm(const ConvShape& shape) {
  if (IsDepthwise(shape)) return ConvAlgorithm::kDepthwise;
  // AVX-512 multiplies twice as fast, but what is too large for the caches arrives no sooner.
  constexpr int64_t kCachedChannelPairs = 128 * 128;
  const bool waits_longer = ActiveIsa() == Isa::kAvx512 &&
                            shape.input_channels * shape.output_channels > kCachedChannelPairs;
  const int tile = ChooseWinogradTile(shape, kFetchCycles * (waits_longer ? 2 : 1));
  if (tile == 0) return ConvAlgorithm::kGemm;
  return tile == 2 ? ConvAlgorithm::kWinograd2 : ConvAlgorithm::kWinograd4;
}

PackedFilter PackFilter(const ConvShape& shape, ConvAlgorithm algorithm, const float* filter) {
  if (algorithm == ConvAlgorithm::kDepthwise) return {algorithm, std::nullopt};
  if (const int tile = WinogradTile(algorithm))
    return {algorithm, TransformFilter(shape, tile, filter, Lifetime::kLong)};
  return {algorithm, PackedMatrices(shape.groups, [&](int64_t group) {
            return GroupOfFilter(shape, filter, group);
          })};
}

void UnpackFilter(const ConvShape& shape, const PackedFilter& packed, const float* filter) {
  for (int64_t group = 0; group < shape.groups; ++group) {
    packed.matrices->Unpack(group, GroupOfFilter(shape, filter, group));
  }
}

void Convolve(const ConvShape& shape, const float* input, const Filter& filter, float* output,
              const Epilogue& epilogue) {
  const Destination out{output, shape.output_channels, epilogue};
  if (IsDepthwise(shape)) return ConvolveDepthwise(shape, input, filter.values, out);
  if (filter.packed != nullptr) {
    if (const int tile = WinogradTile(filter.packed->algorithm)) {
      return ConvolveWinograd(shape, tile, input, *filter.packed->matrices, out);
    }
  } else if (const int tile = ChooseWinogradTile(shape, kTransformCycles)) {
    return ConvolveWinograd(shape, tile, input,
                            TransformFilter(shape, tile, filter.values, Lifetime::kShort), out);
  }
  ConvolveByGemm(shape, input, filter, out);
}

int64_t LinesAtOnce(const ConvShape& shape, const Filter& filter) {
  const Window& window = shape.window;
  if (window.depth.input != 1 || !window.depth.is_identity() || window.output_pixels() == 0)
    return 0;
  if (IsDepthwise(shape)) return shape.group_outputs() == 1 ? 1 : 0;
  if (shape.groups != 1 || filter.packed == nullptr) return 0;
  const int tile = WinogradTile(filter.packed->algorithm);
  return tile == 0 ? 1 : WinogradLinesAtOnce(shape, tile);
}

void ConvolveLines(const ConvShape& shape, const LineRing& input, const Filter& filter, Range lines,
                   const Destination& out) {
  if (IsDepthwise(shape))
    return ConvolveDepthwiseLines(shape.window, input, filter.values, lines, out);
  if (const int tile = WinogradTile(filter.packed->algorithm))
    return ConvolveWinogradLines(shape, tile, input, *filter.packed->matrices, lines, out);
  const RightOperand weights = (*filter.packed->matrices)[0];
  if (SuitsColourKernel(shape))
    return ConvolveColourLines(shape, input, weights.matrix.data, lines, out);
  const Range columns{0, shape.output_channels};
  const int64_t width = shape.window.width.output;
  if (shape.window.is_identity() && input.SlotOf(lines.begin) + lines.size() <= input.capacity) {
    const int64_t depth = shape.input_channels;
    return MultiplyBlock({lines.size() * width, depth, depth, input[lines.begin]}, weights, columns,
                         out);
  }
  const Patches patches(shape, input, {lines.begin * width, lines.end * width});
  MultiplyBlock(patches.OfGroup(0), weights, columns, out);
}

}  // namespace ab::compute
