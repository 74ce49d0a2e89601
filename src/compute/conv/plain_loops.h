// GEMM, convolution and pooling for the types that get no SIMD. Integers wrap around, so they are
// given as their unsigned types wherever there is arithmetic.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/threads.h"
#include "compute/conv/convolution.h"
#include "compute/conv/pool.h"
#include "compute/simd/matrix.h"

namespace ab::compute {

// out[i] += factor * values[i].
template <class T>
void AddMultiple(T factor, const T* __restrict values, int64_t count, T* __restrict out) {
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_integral_v<T>) {
      out[i] += std::common_type_t<T, unsigned>{factor} * values[i];  // Not promoted to int.
    } else if constexpr (std::is_floating_point_v<T>) {
      out[i] += factor * values[i];
    } else {  // Without operator*'s slow recovery of infinities.
      out[i] += T(factor.real() * values[i].real() - factor.imag() * values[i].imag(),
                  factor.real() * values[i].imag() + factor.imag() * values[i].real());
    }
  }
}

template <class T>
void PlainGemm(const Matrix<T>& a, const Matrix<T>& b, T* out, int64_t out_stride) {
  if (!b.has_contiguous_rows()) {
    const Scratch<T> copy(b.rows * b.columns);
    for (int64_t k = 0; k < b.rows; ++k) {
      for (int64_t j = 0; j < b.columns; ++j) copy[k * b.columns + j] = b(k, j);
    }
    return PlainGemm<T>(a, {copy.data(), b.rows, b.columns}, out, out_stride);
  }
  // Rows of b that stay in cache while all rows of a pass.
  constexpr int64_t kDepth = 64;
  ParallelFor(a.rows, static_cast<double>(b.rows) * b.columns, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) std::fill_n(out + i * out_stride, b.columns, T{});
    for (int64_t first = 0; first < b.rows; first += kDepth) {
      for (int64_t i = begin; i < end; ++i) {
        for (int64_t k = first; k < std::min(b.rows, first + kDepth); ++k) {
          AddMultiple(a(i, k), &b(k, 0), b.columns, out + i * out_stride);
        }
      }
    }
  });
}

// Calls visit(input_pixel, tap) for each tap through which an output pixel reads no padding.
template <class F>
void ForEachTap(const Window& window, int64_t output_pixel, const F& visit) {
  const WindowAxis& axis = window.width;
  const int64_t x = output_pixel % axis.output;
  const Range taps = axis.TapsInside(x);
  window.ForEachInputLine(output_pixel / axis.output, [&](int64_t line, int64_t line_of_taps) {
    for (int64_t t = taps.begin; t < taps.end; ++t) {
      visit(line * axis.input + axis.InputAt(x, t), line_of_taps * axis.taps + t);
    }
  });
}

template <class T>
void PlainConvolve(const ConvShape& shape, const T* input, const T* filter, T* output) {
  const int64_t inputs = shape.group_inputs();
  const int64_t outputs = shape.group_outputs();
  const int64_t tap_size = inputs * shape.output_channels;
  const auto convolve = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      T* out = output + i * shape.output_channels;
      std::fill_n(out, shape.output_channels, T{});
      ForEachTap(shape.window, i, [&](int64_t pixel, int64_t tap) {
        const T* in = input + pixel * shape.input_channels;
        for (int64_t first = 0; first < shape.output_channels; first += outputs) {
          for (int64_t c = 0; c < inputs; ++c) {
            const T* weights = filter + tap * tap_size + c * shape.output_channels;
            AddMultiple(*in++, weights + first, outputs, out + first);
          }
        }
      });
    }
  };
  ParallelFor(shape.window.output_pixels(), shape.window.taps() * tap_size, convolve);
}

template <Pooling kPooling, class T>
void PoolPixel(const T* __restrict in, int64_t channels, T* __restrict out) {
  for (int64_t c = 0; c < channels; ++c)
    out[c] = kPooling == Pooling::kMax ? std::max(out[c], in[c]) : out[c] + in[c];
}

template <Pooling kPooling, class T>
void PlainPool(const Window& window, int64_t channels, const T* input, T* output) {
  constexpr bool kIsMax = kPooling == Pooling::kMax;
  const double cycles_per_pixel = static_cast<double>(window.taps()) * channels;
  ParallelFor(window.output_pixels(), cycles_per_pixel, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      T* out = output + i * channels;
      std::fill_n(out, channels, kIsMax ? std::numeric_limits<T>::lowest() : 0);
      int64_t count = 0;
      ForEachTap(window, i, [&](int64_t pixel, int64_t /*tap*/) {
        PoolPixel<kPooling>(input + pixel * channels, channels, out);
        ++count;
      });
      for (int64_t c = 0; c < channels && !kIsMax; ++c) out[c] /= count;
    }
  });
}

}  // namespace ab::compute
