#include "compute/conv/depthwise_gradients.h"

#include <algorithm>
#include <span>

#include "base/threads.h"
#include "compute/conv/depthwise.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/conv/depthwise_gradients.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

// Channels come in eights.
using D = hn::CappedTag<float, 8>;
constexpr D d;
constexpr int64_t kLanes = hn::MaxLanes(d);

}  // namespace

// out[c] += the sum over `count` pixels of a[c] * b[c], where pixels are the given steps apart.
void AddPixelProducts(const float* a, int64_t a_step, const float* b, int64_t b_step, int64_t count,
                      int64_t channels, float* out) {
  int64_t c = 0;
  for (; c + 4 * kLanes <= channels; c += 4 * kLanes) {
    hn::Vec<D> sums[4];
    HWY_UNROLL(4)
    for (int v = 0; v < 4; ++v) sums[v] = hn::LoadU(d, out + c + v * kLanes);
    for (int64_t i = 0; i < count; ++i) {
      HWY_UNROLL(4)
      for (int v = 0; v < 4; ++v) {
        sums[v] = hn::MulAdd(hn::LoadU(d, a + i * a_step + c + v * kLanes),
                             hn::LoadU(d, b + i * b_step + c + v * kLanes), sums[v]);
      }
    }
    HWY_UNROLL(4)
    for (int v = 0; v < 4; ++v) hn::StoreU(sums[v], d, out + c + v * kLanes);
  }
  for (; c < channels; c += kLanes) {
    auto sum = hn::LoadU(d, out + c);
    for (int64_t i = 0; i < count; ++i)
      sum = hn::MulAdd(hn::LoadU(d, a + i * a_step + c), hn::LoadU(d, b + i * b_step + c), sum);
    hn::StoreU(sum, d, out + c);
  }
}

// Adds a line of the output's gradient, through a line of taps, to a line of the input's.
void SpreadLine(const WindowAxis& axis, int64_t channels, const float* gradient, const float* taps,
                float* input) {
  for (int64_t x = 0; x < axis.output; ++x, gradient += channels) {
    const Range inside = axis.TapsInside(x);
    for (int64_t t = inside.begin; t < inside.end; ++t) {
      float* to = input + axis.InputAt(x, t) * channels;
      const float* tap = taps + t * channels;
      for (int64_t c = 0; c < channels; c += kLanes) {
        hn::StoreU(
            hn::MulAdd(hn::LoadU(d, gradient + c), hn::LoadU(d, tap + c), hn::LoadU(d, to + c)), d,
            to + c);
      }
    }
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {
namespace {

// With unit strides, the input's gradient is a convolution of the output's with the filter
// reversed.
void ConvolveReversed(ConvShape shape, const float* gradient, const float* filter, float* input) {
  const int64_t channels = shape.input_channels;
  const int64_t taps = shape.window.taps();
  for (WindowAxis* axis : {&shape.window.height, &shape.window.width}) {
    std::swap(axis->input, axis->output);
    axis->padding = (axis->taps - 1) * axis->dilation - axis->padding;
  }
  const Scratch<float> reversed(taps * channels);
  for (int64_t t = 0; t < taps; ++t)
    std::copy_n(filter + t * channels, channels, &reversed[(taps - 1 - t) * channels]);
  ConvolveDepthwise(shape, gradient, reversed.data(), {input, channels});
}

}  // namespace

bool SuitsDepthwiseGradients(const ConvShape& shape) {
  const WindowAxis& depth = shape.window.depth;
  return shape.groups == shape.input_channels && shape.groups == shape.output_channels &&
         shape.groups % 8 == 0 && depth.input == 1 && depth.is_identity() &&
         shape.window.output_pixels() > 0;
}

void DepthwiseInputGradient(const ConvShape& shape, const float* gradient, const float* filter,
                            float* input) {
  const WindowAxis& height = shape.window.height;
  const WindowAxis& width = shape.window.width;
  const auto is_dense = [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.padding < axis.taps;
  };
  if (is_dense(height) && is_dense(width)) return ConvolveReversed(shape, gradient, filter, input);
  const int64_t channels = shape.input_channels;
  const int64_t line_size = width.input * channels;
  ParallelFor(
      shape.window.input_lines(), static_cast<double>(line_size), [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          std::fill_n(input + line * line_size, line_size, 0.0F);
          for (int64_t t = 0; t < height.taps; ++t) {
            const int64_t offset = line % height.input - height.InputAt(0, t);
            if (offset < 0 || offset % height.stride != 0 ||
                offset / height.stride >= height.output)
              continue;
            const int64_t source = line / height.input * height.output + offset / height.stride;
            AB_DISPATCH(SpreadLine)
            (width, channels, gradient + source * width.output * channels,
             filter + t * width.taps * channels, input + line * line_size);
          }
        }
      });
}

void DepthwiseFilterGradient(const ConvShape& shape, const float* input, const float* gradient,
                             float* filter) {
  constexpr int64_t kMostParts = 16;
  const Window& window = shape.window;
  const WindowAxis& axis = window.width;
  const int64_t channels = shape.input_channels;
  const int64_t size = window.taps() * channels;
  const int64_t parts = std::min(kMostParts, window.output_lines());
  const Scratch<float> sums(parts * size);
  std::ranges::fill(sums.span(), 0.0F);
  const auto add_products = AB_DISPATCH(AddPixelProducts);
  ParallelFor(
      parts, static_cast<double>(window.output_pixels() * size) / 8 / static_cast<double>(parts),
      [&](int64_t begin, int64_t end) {
        for (int64_t part = begin; part < end; ++part) {
          const Range lines = Part(window.output_lines(), 1, parts, part);
          for (int64_t line = lines.begin; line < lines.end; ++line) {
            window.ForEachInputLine(line, [&](int64_t input_line, int64_t line_of_taps) {
              for (int64_t t = 0; t < axis.taps; ++t) {
                const Range run = axis.OutputsInside(t);
                if (run.size() <= 0) continue;
                add_products(
                    input + (input_line * axis.input + axis.InputAt(run.begin, t)) * channels,
                    axis.stride * channels, gradient + (line * axis.output + run.begin) * channels,
                    channels, run.size(), channels,
                    &sums[part * size + (line_of_taps * axis.taps + t) * channels]);
              }
            });
          }
        }
      });
  std::copy_n(sums.data(), size, filter);
  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t i = 0; i < size; ++i) filter[i] += sums[part * size + i];
  }
}

}  // namespace ab::compute
#endif
