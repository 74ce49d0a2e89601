#include "compute/conv/pool.h"

#include <algorithm>
#include <limits>
#include <span>

#include "base/threads.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/conv/pool.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One output line from the input lines under it, kVectors vectors of channels at a time.
template <Pooling kPooling, class D, int kVectors>
void PoolLine(const WindowAxis& axis, int64_t channels, std::span<const float* const> lines,
              float* out) {
  constexpr bool kIsMax = kPooling == Pooling::kMax;
  const D d;
  const int64_t lanes = hn::Lanes(d);
  const int64_t step = axis.dilation * channels;
  for (int64_t x = 0; x < axis.output; ++x, out += channels) {
    const Range taps = axis.TapsInside(x);
    const int64_t first = axis.InputAt(x, taps.begin) * channels;
    const auto count = hn::Set(d, static_cast<float>(taps.size() * std::ssize(lines)));
    for (int64_t next = 0; next < channels; next += kVectors * lanes) {
      const int64_t c = std::min(next, channels - kVectors * lanes);  // The last may overlap.
      hn::Vec<D> pooled[kVectors];
      HWY_UNROLL(4)
      for (auto& v : pooled) v = hn::Set(d, kIsMax ? std::numeric_limits<float>::lowest() : 0);
      for (const float* line : lines) {
        for (int64_t t = 0; t < taps.size(); ++t) {
          HWY_UNROLL(4)
          for (int v = 0; v < kVectors; ++v) {
            const auto pixel = hn::LoadU(d, line + first + t * step + c + v * lanes);
            pooled[v] = kIsMax ? hn::Max(pixel, pooled[v]) : hn::Add(pixel, pooled[v]);
          }
        }
      }
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        hn::StoreU(kIsMax ? pooled[v] : hn::Div(pooled[v], count), d, out + c + v * lanes);
      }
    }
  }
}

template <Pooling kPooling>
auto ChooseLineKernel(int64_t channels) {
  using D = hn::ScalableTag<float>;
  if (channels >= 4 * hn::Lanes(D())) return &PoolLine<kPooling, D, 4>;
  if (channels >= 2 * hn::Lanes(D())) return &PoolLine<kPooling, D, 2>;
  if (channels >= hn::Lanes(D())) return &PoolLine<kPooling, D, 1>;
  if (channels >= 4) return &PoolLine<kPooling, hn::CappedTag<float, 4>, 1>;
  return &PoolLine<kPooling, hn::CappedTag<float, 1>, 1>;
}

}  // namespace

void PoolSomeLines(Pooling pooling, const Window& window, int64_t channels, const LineRing& input,
                   Range lines, float* to) {
  const auto kernel = pooling == Pooling::kMax ? ChooseLineKernel<Pooling::kMax>(channels)
                                               : ChooseLineKernel<Pooling::kAverage>(channels);
  const WindowAxis& axis = window.width;
  const Scratch<const float*> sources(std::min(window.depth.taps, window.depth.input) *
                                      std::min(window.height.taps, window.height.input));
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    size_t count = 0;
    window.ForEachInputLine(line, [&](int64_t input_line, int64_t /*line_of_taps*/) {
      sources[count++] = input[input_line];
    });
    kernel(axis, channels, sources.span().first(count),
           to + (line - lines.begin) * axis.output * channels);
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void PoolLines(Pooling pooling, const Window& window, int64_t channels, const LineRing& input,
               Range lines, float* to) {
  AB_DISPATCH(PoolSomeLines)(pooling, window, channels, input, lines, to);
}

void Pool(Pooling pooling, const Window& window, int64_t channels, const float* input,
          float* output) {
  constexpr double kCyclesToStartPixel = 12;
  const double cycles_per_line =
      static_cast<double>(window.width.output) *
      (kCyclesToStartPixel + static_cast<double>(CeilDiv(channels, 8) * (2 * window.taps() + 2)));
  ParallelFor(window.output_lines(), cycles_per_line, [&](int64_t begin, int64_t end) {
    PoolLines(pooling, window, channels, {input, window.width.input * channels}, {begin, end},
              output + begin * window.width.output * channels);
  });
}

}  // namespace ab::compute
#endif
