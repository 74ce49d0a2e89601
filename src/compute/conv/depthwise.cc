// Depthwise convolution. A run of pixels is summed in registers, one vector of channels after
// another, so that memory is read in order and each load serves every tap that overlaps it.
#include "compute/conv/depthwise.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/threads.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/conv/depthwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/epilogue-inl.h"
#include "compute/simd/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

// With five taps and an input this fits 16 registers, and it divides the usual image sizes.
constexpr int kRun = 7;

// A line of the input and the line of taps that an output line applies to it.
struct Source {
  const float* pixels;
  const float* taps;
};

// One line of the output. Or two, of which the second's window is a line lower: they share the
// loads of `sources`, which have the first one's taps.
struct Line {
  WindowAxis axis;
  int64_t channels;
  std::span<const Source> sources;
  Destination out;
  const Source* of_first_alone = nullptr;
  const Source* of_second_alone = nullptr;
};

uint32_t BitsBelow(int64_t bit) { return (1U << std::clamp<int64_t>(bit, 0, 31)) - 1; }

// Adds one source to the sums of the run whose first tap is at `first`, for a known geometry. Bit i
// of `inside` says that pixel first + i is no padding. Each further line of sums takes the line of
// taps before.
template <int kTaps, int kStride, int kLines, class D>
HWY_INLINE void AddSliding(D d, Source source, int64_t first, uint32_t inside, int64_t channels,
                           hn::Vec<D>* sums) {
  hn::Vec<D> taps[kLines * kTaps];
  const float* tap = source.taps - (kLines - 1) * kTaps * channels;
  HWY_UNROLL(16)
  for (int t = 0; t < kLines * kTaps; ++t, tap = Opaque(tap + channels))
    taps[t] = hn::LoadU(d, tap);
  int64_t offset = first * channels;
  HWY_UNROLL(32)
  for (int i = 0; i < (kRun - 1) * kStride + kTaps; ++i, offset = Opaque(offset + channels)) {
    if ((inside & 1U << i) == 0) [[unlikely]]
      continue;
    const hn::Vec<D> pixel = InRegister(hn::LoadU(d, source.pixels + offset));
    HWY_UNROLL(16)
    for (int x = 0; x < kLines * kRun; ++x) {
      const int t = i - x % kRun * kStride;
      if (t >= 0 && t < kTaps)
        sums[x] = hn::MulAdd(pixel, taps[(kLines - 1 - x / kRun) * kTaps + t], sums[x]);
    }
  }
}

// The same for any geometry.
template <class D>
HWY_INLINE void AddAny(D d, Source source, int64_t first, const WindowAxis& axis, int64_t channels,
                       hn::Vec<D>* sums) {
  for (int64_t t = 0; t < axis.taps; ++t) {
    const hn::Vec<D> tap = hn::LoadU(d, source.taps + t * channels);
    HWY_UNROLL(8)
    for (int x = 0; x < kRun; ++x) {
      const int64_t position = first + t * axis.dilation + x * axis.stride;
      if (!axis.IsInside(position)) continue;
      sums[x] = hn::MulAdd(hn::LoadU(d, source.pixels + position * channels), tap, sums[x]);
    }
  }
}

// kTaps is 0 for any geometry. There are at least as many channels as D has lanes.
template <class D, int kTaps, int kStride, int kLines = 1>
HWY_FLATTEN void ConvolveLine(const Line& line) {
  const D d;
  const WindowAxis axis = line.axis;
  const int64_t channels = line.channels;
  const int64_t lanes = hn::Lanes(d);
  const Bounds bounds(line.out.epilogue.activation);
  for (int64_t x = 0; x < axis.output; x += kRun) {
    const int64_t count = std::min<int64_t>(kRun, axis.output - x);
    const int64_t first = axis.InputAt(x, 0);
    const uint32_t inside = BitsBelow(axis.input - first) & ~BitsBelow(-first);
    const Destination out = line.out.At(x, 0);
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t c = std::min(next, channels - lanes);  // The last vector may overlap.
      hn::Vec<D> sums[kLines * kRun];
      HWY_UNROLL(16)
      for (auto& sum : sums) sum = hn::Zero(d);
      const auto add = [&]<int kSharers>(const Source& whole, hn::Vec<D>* to) HWY_ATTR {
        const Source source{Opaque(whole.pixels + c), Opaque(whole.taps + c)};
        if constexpr (kTaps == 0) {
          AddAny(d, source, first, axis, channels, to);
        } else {
          AddSliding<kTaps, kStride, kSharers>(d, source, first, Opaque(inside), channels, to);
        }
      };
      if (kLines == 2 && line.of_first_alone != nullptr)
        add.template operator()<1>(*line.of_first_alone, sums);
      for (const Source& source : line.sources) add.template operator()<kLines>(source, sums);
      if (kLines == 2 && line.of_second_alone != nullptr)
        add.template operator()<1>(*line.of_second_alone, sums + kRun);
      const ColumnEpilogue<D> epilogue(out, bounds, c);
      epilogue.template Store<kRun>(sums, 0, count);
      if constexpr (kLines == 2) epilogue.template Store<kRun>(sums + kRun, axis.output, count);
    }
    if (!bounds.suffice)
      ActivateRows(out.epilogue.activation, out.data, kLines, count * channels,
                   axis.output * channels);
  }
}

// Null unless there is one. It takes 32 registers.
auto ChoosePairKernel(const Window& window, int64_t channels) -> void (*)(const Line&) {
  using D = hn::ScalableTag<float>;
  constexpr int kLanes = hn::MaxLanes(D());
  if constexpr (kHas32Registers) {
    const auto is_dense = [](const WindowAxis& axis) {
      return axis.stride == 1 && axis.dilation == 1;
    };
    if (channels < kLanes || window.depth.taps > 1 || !is_dense(window.height) ||
        !is_dense(window.width))
      return nullptr;
    if (window.width.taps == 3) return &ConvolveLine<D, 3, 1, 2>;
    if (window.width.taps == 5) return &ConvolveLine<D, 5, 1, 2>;
    if (window.width.taps == 7) return &ConvolveLine<D, 7, 1, 2>;
  }
  return nullptr;
}

auto ChooseLineKernel(const WindowAxis& axis, int64_t channels) {
  using D = hn::ScalableTag<float>;
  if (channels < hn::Lanes(D())) {
    return channels < 4 ? &ConvolveLine<hn::CappedTag<float, 1>, 0, 0>
                        : &ConvolveLine<hn::CappedTag<float, 4>, 0, 0>;
  }
  if (axis.dilation == 1) {
    if (axis.taps == 3 && axis.stride == 1) return &ConvolveLine<D, 3, 1>;
    if (axis.taps == 3 && axis.stride == 2) return &ConvolveLine<D, 3, 2>;
    if (axis.taps == 5 && axis.stride == 1) return &ConvolveLine<D, 5, 1>;
    if (axis.taps == 5 && axis.stride == 2) return &ConvolveLine<D, 5, 2>;
    if (axis.taps == 7 && axis.stride == 1) return &ConvolveLine<D, 7, 1>;
  }
  return &ConvolveLine<D, 0, 0>;
}

}  // namespace

void DepthwiseLines(const Window& window, const LineRing& input, const float* filter, Range lines,
                    const Destination& out) {
  const WindowAxis& axis = window.width;
  const int64_t channels = out.stride;
  const auto kernel = ChooseLineKernel(axis, channels);
  const auto pair_kernel = ChoosePairKernel(window, channels);
  const int64_t most = window.depth.taps * window.height.taps;
  const Scratch<Source> sources(2 * most);
  const auto find_sources = [&](int64_t line, Source* found) {
    size_t count = 0;
    window.ForEachInputLine(line, [&](int64_t input_line, int64_t line_of_taps) {
      found[count++] = {input[input_line], filter + line_of_taps * axis.taps * channels};
    });
    return std::span(found, count);
  };
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const std::span<Source> own = find_sources(line, sources.data());
    const Destination to = out.At((line - lines.begin) * axis.output, 0);
    if (pair_kernel == nullptr || own.size() < 2 || line + 1 == lines.end ||
        (line + 1) % window.height.output == 0) {
      kernel({axis, channels, own, to});
      continue;
    }
    const std::span<Source> below = find_sources(++line, sources.data() + most);
    const bool drops = own.front().pixels != below.front().pixels;
    const bool gains = own.back().pixels != below.back().pixels;
    pair_kernel({axis, channels, own.subspan(drops ? 1 : 0), to, drops ? &own.front() : nullptr,
                 gains ? &below.back() : nullptr});
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void ConvolveDepthwiseLines(const Window& window, const LineRing& input, const float* filter,
                            Range lines, const Destination& out) {
  AB_DISPATCH(DepthwiseLines)(window, input, filter, lines, out);
}

void ConvolveDepthwise(const ConvShape& shape, const float* input, const float* filter,
                       const Destination& out) {
  const Window& window = shape.window;
  const auto convolve = [&](const float* image) {
    const double cycles_per_line =
        static_cast<double>(window.width.output * shape.output_channels) * (window.taps() + 6) / 16;
    ParallelFor(window.output_lines(), cycles_per_line, [&](int64_t begin, int64_t end) {
      ConvolveDepthwiseLines(window, {image, window.width.input * shape.output_channels}, filter,
                             {begin, end}, out.At(begin * window.width.output, 0));
    });
  };
  const int64_t multiplier = shape.group_outputs();
  if (multiplier == 1) return convolve(input);

  // With each channel repeated, inputs and outputs line up again.
  const int64_t size = window.input_pixels() * shape.input_channels;
  const Scratch<float> repeated(CheckedMultiply(size, multiplier));
  ParallelFor(size, multiplier, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      std::fill_n(&repeated[i * multiplier], multiplier, input[i]);
  });
  convolve(repeated.data());
}

}  // namespace ab::compute
#endif
