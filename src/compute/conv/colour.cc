#include "compute/conv/colour.h"

#include <algorithm>
#include <utility>

#include "compute/gemm/gemm_kernel.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/conv/colour.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/epilogue-inl.h"
#include "compute/simd/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
constexpr int kLanes = hn::MaxLanes(D());
constexpr int kColours = 3;
constexpr int kRun = kHas32Registers ? 8 : 6;

// The lines under one of the output, with their padding written out.
struct PaddedLines {
  const float* data;
  int64_t size;  // Of each.
  int64_t count;
  int64_t length;  // Of the taps in each.
};

// With the stride a constant, one pointer serves all the pixels of a run.
template <int kStride, int kVectors, int... kSum>
HWY_INLINE void ConvolveRun(const PaddedLines& lines, int64_t x, int64_t count, const float* panel,
                            int64_t columns, const Destination& out,
                            std::integer_sequence<int, kSum...> /*all*/) {
  const D d;
  constexpr int64_t kStep = int64_t{kStride} * kColours;
  const int64_t last = columns - kLanes;  // The last vector may overlap.
  hn::Vec<D> sums[] = {(static_cast<void>(kSum), hn::Zero(d))...};
  for (int64_t line = 0; line < lines.count; ++line) {
    const float* from = lines.data + line * lines.size + x * kStep;
    for (const float* end = from + lines.length; from != end;
         from = Opaque(from + 1), panel += kVectors * kLanes) {
      const hn::Vec<D> weights[] = {hn::LoadU(d, panel), hn::LoadU(d, panel + last)};
      // Pixel by pixel, so that one register serves for all of them.
      const auto add = [&](int pixel, int v) HWY_ATTR {
        hn::Vec<D>& sum = sums[v * kRun + pixel];
        sum = hn::MulAdd(hn::Set(d, from[pixel * kStep]), weights[v], sum);
      };
      (add(kSum / kVectors, kSum % kVectors), ...);
    }
  }
  const Bounds bounds(out.epilogue.activation);
  ColumnEpilogue<D>(out, bounds, 0).Store<kRun>(sums, x, count);
  if constexpr (kVectors == 2)
    ColumnEpilogue<D>(out, bounds, last).Store<kRun>(sums + kRun, x, count);
}

template <int kStride, int kVectors>
HWY_FLATTEN void ConvolveColourLine(const PaddedLines lines, int64_t width, const float* panel,
                                    int64_t columns, const Destination out) {
  for (int64_t x = 0; x < width; x += kRun) {
    ConvolveRun<kStride, kVectors>(lines, x, std::min<int64_t>(kRun, width - x), panel, columns,
                                   out, std::make_integer_sequence<int, kRun * kVectors>());
  }
  if (!Bounds(out.epilogue.activation).suffice)
    Activate(out.epilogue.activation, out.data, out.data, width * columns);
}

void ColourLines(const ConvShape& shape, const LineRing& input, const float* panel, Range lines,
                 const Destination& out) {
  const WindowAxis& across = shape.window.width;
  const int64_t columns = shape.output_channels;
  const auto convolve =
      across.stride == 1
          ? (columns == kLanes ? &ConvolveColourLine<1, 1> : &ConvolveColourLine<1, 2>)
          : (columns == kLanes ? &ConvolveColourLine<2, 1> : &ConvolveColourLine<2, 2>);
  const int64_t size =
      (std::max(across.padding + across.input, RoundUp(across.output, kRun) * across.stride) +
       across.taps) *
      kColours;
  const int64_t taps = shape.window.height.taps;
  const Scratch<float> padded(taps * size);
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const WindowAxis& down = shape.window.height;
    if (line == lines.begin || down.TapsInside(line % down.output).size() < taps)
      std::ranges::fill(padded.span(), 0.0F);
    shape.window.ForEachInputLine(line, [&](int64_t input_line, int64_t tap) {
      std::copy_n(input[input_line], across.input * kColours,
                  &padded[tap * size + across.padding * kColours]);
    });
    convolve({padded.data(), size, taps, across.taps * kColours}, across.output, panel, columns,
             out.At((line - lines.begin) * across.output, 0));
  }
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

bool SuitsColourKernel(const ConvShape& shape) {
  const Window& window = shape.window;
  const int64_t lanes = ActiveGemmKernels().lanes;
  return shape.input_channels == 3 && shape.groups == 1 && window.depth.input == 1 &&
         window.depth.is_identity() && window.width.dilation == 1 && window.width.stride <= 2 &&
         window.width.taps > 1 && window.taps() <= 81 && window.width.output >= 16 &&
         shape.output_channels >= lanes && shape.output_channels <= 2 * lanes;
}

void ConvolveColourLines(const ConvShape& shape, const LineRing& input, const float* panel,
                         Range lines, const Destination& out) {
  AB_DISPATCH(ColourLines)(shape, input, panel, lines, out);
}

}  // namespace ab::compute
#endif
