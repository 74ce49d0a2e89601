// One GEMM gives what each pixel contributes through each tap, and the contributions are then added
// where they land. Unlike a convolution over an image spread out by the strides, it multiplies no
// zeros, and its GEMM is wide even if the result has few channels.
#include "compute/conv/transposed_convolution.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/threads.h"
#include "compute/conv/plain_loops.h"

namespace ab::compute {
namespace {

// A band's contributions stay in the L2 cache until they are added, but it has enough pixels to
// repay reading the filter.
constexpr int64_t kProductElements = 96 << 10;
constexpr int64_t kFewestProductPixels = 96;

// [a group's output channels, taps * a group's input channels].
template <class T>
Matrix<T> TransposedGroup(const ConvShape& shape, const T* filter, int64_t group) {
  const int64_t outputs = shape.group_outputs();
  return {filter + group * outputs, outputs, shape.window.taps() * shape.group_inputs(), 1,
          shape.output_channels};
}

// Adds to those lines of the result that are in `owned`. `contributions` is [pixels of the band,
// groups, taps, a group's input channels].
template <class T>
void AddContributions(const ConvShape& shape, Range band, const T* contributions, Range owned,
                      T* result) {
  const WindowAxis& axis = shape.window.width;
  const int64_t inputs = shape.group_inputs();
  const int64_t group_size = shape.window.taps() * inputs;
  // Neighbouring taps then land on neighbouring memory.
  const bool joined = shape.groups == 1 && axis.dilation == 1;
  for (int64_t line = band.begin; line < band.end; ++line) {
    shape.window.ForEachInputLine(line, [&](int64_t result_line, int64_t line_of_taps) {
      if (result_line < owned.begin || result_line >= owned.end) return;
      for (int64_t x = 0; x < axis.output; ++x) {
        const Range taps = axis.TapsInside(x);
        const int64_t at_once = joined ? taps.size() : 1;
        const int64_t pixel = (line - band.begin) * axis.output + x;
        for (int64_t t = taps.begin; t < taps.end; t += at_once) {
          const T* from = contributions + pixel * shape.groups * group_size +
                          (line_of_taps * axis.taps + t) * inputs;
          T* to = result + (result_line * axis.input + axis.InputAt(x, t)) * shape.input_channels;
          for (int64_t g = 0; g < shape.groups; ++g) {
            AddMultiple(T{1}, from + g * group_size, at_once * inputs, to + g * inputs);
          }
        }
      }
    });
  }
}

// The lines of the result that a band reaches.
Range Reach(const Window& window, Range band) {
  Range reach{window.input_lines(), 0};
  for (int64_t line = band.begin; line < band.end; ++line) {
    window.ForEachInputLine(line, [&](int64_t result_line, int64_t /*line_of_taps*/) {
      reach = {std::min(reach.begin, result_line), std::max(reach.end, result_line + 1)};
    });
  }
  return reach;
}

}  // namespace

PackedMatrices PackTransposedFilter(const ConvShape& shape, const float* filter,
                                    Lifetime lifetime) {
  return {shape.groups, [&](int64_t group) { return TransposedGroup(shape, filter, group); },
          lifetime};
}

template <class T>
void ConvolveTransposed(const ConvShape& shape, const T* values, const T* filter, T* result,
                        const PackedMatrices* packed) {
  const Window& window = shape.window;
  if constexpr (std::is_same_v<T, float>) {
    if (window.is_identity() && shape.groups == 1 && shape.output_channels > 0) {
      return Gemm({values, window.output_pixels(), shape.output_channels},
                  packed ? (*packed)[0] : TransposedGroup(shape, filter, 0),
                  {result, shape.input_channels});
    }
  }
  std::fill_n(result, window.input_pixels() * shape.input_channels, T{});
  if (window.output_pixels() == 0 || shape.output_channels == 0) return;

  const int64_t width = window.width.output;
  const int64_t outputs = shape.group_outputs();
  const int64_t pixel_size = CheckedMultiply(window.taps(), shape.input_channels);
  const int64_t band_lines =
      std::min(window.output_lines(),
               CeilDiv(std::max(kFewestProductPixels, kProductElements / pixel_size), width));
  std::optional<PackedMatrices> packed_here;
  if constexpr (std::is_same_v<T, float>) {
    if (packed == nullptr)
      packed = &packed_here.emplace(PackTransposedFilter(shape, filter, Lifetime::kShort));
  }
  const Scratch<T> contributions(CheckedMultiply(band_lines * width, pixel_size));
  for (int64_t first = 0; first < window.output_lines(); first += band_lines) {
    const Range band{first, std::min(first + band_lines, window.output_lines())};
    for (int64_t g = 0; g < shape.groups; ++g) {
      const Matrix<T> pixels{values + first * width * shape.output_channels + g * outputs,
                             band.size() * width, outputs, shape.output_channels};
      T* out = contributions.data() + g * (pixel_size / shape.groups);
      if constexpr (std::is_same_v<T, float>) {
        Gemm(pixels, (*packed)[g], {out, pixel_size});
      } else {
        PlainGemm(pixels, TransposedGroup(shape, filter, g), out, pixel_size);
      }
    }
    const Range reach = Reach(window, band);
    if (reach.size() <= 0) continue;
    const double cycles = static_cast<double>(band.size() * width * pixel_size) / 2;
    ParallelFor(reach.size(), cycles / reach.size(), [&](int64_t begin, int64_t end) {
      AddContributions(shape, band, contributions.data(), {reach.begin + begin, reach.begin + end},
                       result);
    });
  }
}

template void ConvolveTransposed(const ConvShape&, const float*, const float*, float*,
                                 const PackedMatrices*);
template void ConvolveTransposed(const ConvShape&, const double*, const double*, double*,
                                 const PackedMatrices*);
template void ConvolveTransposed(const ConvShape&, const uint32_t*, const uint32_t*, uint32_t*,
                                 const PackedMatrices*);

}  // namespace ab::compute
