// Morphological dilation.
#include <algorithm>
#include <limits>

#include "compute/conv/plain_loops.h"
#include "framework/op.h"
#include "ops/conv/geometry.h"
#include "ops/math/scalar.h"

namespace ab {
namespace {

// Dilation2D calls its dilations `rates`.
WindowAttrs DilationWindow(Attrs attrs) {
  attrs.Set("dilations", attrs.GetInts("rates"));
  return {attrs, 2};
}

Shape DilatedShape(const Inference& c) {
  const Shape input = c.shape(0, 4);
  const Shape filter = c.shape(1, 3);
  Require(Compatible(input[3], filter[2]),
          "the input {} has {} channels, but the filter {} is for {}", input, input[3], filter,
          filter[2]);
  return DilationWindow(c.attrs()).OutputShape(input, filter.Slice(0, 2),
                                               Merge(input[3], filter[2]));
}

compute::Window DilationWindowAt(const Site& site) {
  return DilationWindow(site.attrs()).MakeWindow(site.shape(0), site.shape(1).Slice(0, 2));
}

// out = max(out, input + filter), in the algebra where that is a convolution's step.
template <class T>
void RaiseToSums(const void* input, const void* filter, int64_t count, void* out) {
  for (int64_t i = 0; i < count; ++i) {
    const T sum = scalar::Add(static_cast<const T*>(input)[i], static_cast<const T*>(filter)[i]);
    static_cast<T*>(out)[i] = std::max(static_cast<T*>(out)[i], sum);
  }
}

void Dilate(const compute::Window& window, Call& call) {
  Tensor& output = call.output(0);
  const auto raise = Dispatch<Reals>(output.dtype(), [&]<class T> {
    std::ranges::fill(output.values<T>(), std::numeric_limits<T>::lowest());
    return &RaiseToSums<T>;
  });
  const int64_t channels = output.dim(3);
  const int64_t pixel_bytes = channels * static_cast<int64_t>(SizeOf(output.dtype()));
  const double cycles = static_cast<double>(window.taps()) * channels;
  ParallelFor(window.output_pixels(), cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      compute::ForEachTap(window, i, [&](int64_t pixel, int64_t tap) {
        raise(call.input(0).bytes() + pixel * pixel_bytes,
              call.input(1).bytes() + tap * pixel_bytes, channels,
              output.bytes() + i * pixel_bytes);
      });
    }
  });
}

const std::string kDilationAttrs =
    " where T: real; strides: list(int) >= 4; rates: list(int) >= 4; padding: {'SAME', 'VALID'}";

const Op kDilation2D =
    Define("Dilation2D(input: T, filter: T) -> (output: T)" + kDilationAttrs)
        .Shape([](Inference& c) { c.SetShape(0, DilatedShape(c)); })
        .ComputesInFloat()
        .Prepare([](const Site& site) -> Kernel {
          return [window = DilationWindowAt(site)](Call& call) { Dilate(window, call); };
        })
        .Gradient([](const Backward& b) -> Symbols {
          const Symbols inputs = {b.x(0), b.x(1), b.dy()};
          return {b.Kin("Dilation2DBackpropInput", inputs),
                  b.Kin("Dilation2DBackpropFilter", inputs)};
        });

// Each output's gradient goes to the first pixel, or tap, that gave it its value.
template <class T>
void ReturnToMaxima(const compute::Window& window, bool to_filter, Call& call) {
  const T* input = call.input(0).data<T>();
  const T* filter = call.input(1).data<T>();
  const std::span<const T> gradient = call.input(2).values<T>();
  const std::span<T> out = call.output(0).values<T>();
  const int64_t channels = call.input(0).dim(3);
  std::ranges::fill(out, T{});
  for (int64_t i = 0; i < std::ssize(gradient); ++i) {
    const int64_t channel = i % channels;
    T greatest{};
    int64_t place = -1;
    compute::ForEachTap(window, i / channels, [&](int64_t pixel, int64_t tap) {
      const T sum =
          scalar::Add(input[pixel * channels + channel], filter[tap * channels + channel]);
      if (place >= 0 && !(sum > greatest)) return;
      greatest = sum;
      place = (to_filter ? tap : pixel) * channels + channel;
    });
    if (place >= 0) out[place] = scalar::Add(out[place], gradient[i]);
  }
}

Op DefineDilationGradient(const std::string& name, const std::string& output, int operand) {
  return Define(name + "(input: T, filter: T, out_backprop: T) -> (" + output + ": T)" +
                kDilationAttrs)
      .Shape([operand](Inference& c) {
        const Shape dilated = DilatedShape(c);
        Require(Compatible(c.shape(2, 4), dilated),
                "'out_backprop' is {}, but the dilation gives {}", c.shape(2, 4), dilated);
        c.SetShape(0, c.shape(operand, 4 - operand));
      })
      .ComputesInFloat()
      .Prepare([operand](const Site& site) -> Kernel {
        return [operand, window = DilationWindowAt(site)](Call& call) {
          Dispatch<Reals>(call.output(0).dtype(),
                          [&]<class T> { ReturnToMaxima<T>(window, operand == 1, call); });
        };
      });
}

const Op kDilation2DBackpropInput =
    DefineDilationGradient("Dilation2DBackpropInput", "in_backprop", 0);
const Op kDilation2DBackpropFilter =
    DefineDilationGradient("Dilation2DBackpropFilter", "filter_backprop", 1);

}  // namespace
}  // namespace ab
