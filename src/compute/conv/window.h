// The geometry of a window that slides over images, as in convolution and pooling.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/memory.h"
#include "compute/simd/range.h"

namespace ab::compute {

// Along one axis. A tap is one of the window's elements.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  // Before the input. That after it follows from `output`.

  // What an output reads through a tap. Outside [0, input) it is padding.
  int64_t InputAt(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
  bool IsInside(int64_t position) const { return position >= 0 && position < input; }

  // The taps through which an output reads no padding.
  Range TapsInside(int64_t position) const { return Inside(InputAt(position, 0), dilation, taps); }
  // The outputs that read no padding through a tap.
  Range OutputsInside(int64_t tap) const { return Inside(InputAt(0, tap), stride, output); }

  bool is_identity() const { return taps == 1 && stride == 1 && padding == 0 && input == output; }

 private:
  // The i in [0, count) for which first + i * step is inside.
  Range Inside(int64_t first, int64_t step, int64_t count) const {
    const auto steps_to = [&](int64_t position) {
      const int64_t distance = std::max<int64_t>(0, position - first);
      return std::min(count, step == 1 ? distance : CeilDiv(distance, step));
    };
    return {steps_to(0), steps_to(input)};
  }
};

// Images are [batch, depth, height, width, channels]. With fewer dimensions, the first axes keep
// their defaults. A line is the pixels that differ only in their place along the width.
struct Window {
  int64_t batch = 1;
  WindowAxis depth{};
  WindowAxis height{};
  WindowAxis width{};

  int64_t taps() const { return depth.taps * height.taps * width.taps; }
  int64_t input_lines() const { return batch * depth.input * height.input; }
  int64_t output_lines() const { return batch * depth.output * height.output; }
  int64_t input_pixels() const { return input_lines() * width.input; }
  int64_t output_pixels() const { return output_lines() * width.output; }

  bool is_identity() const {
    return depth.is_identity() && height.is_identity() && width.is_identity();
  }

  // Calls visit(input_line, line_of_taps) for each line that an output line reads, padding aside.
  // The window's lines of taps are numbered through its depth and height.
  template <class F>
  void ForEachInputLine(int64_t output_line, const F& visit) const {
    const int64_t y = output_line % height.output;
    const int64_t plane = output_line / height.output;
    const int64_t z = plane % depth.output;
    const int64_t image = plane / depth.output;
    const Range planes = depth.TapsInside(z);
    const Range lines = height.TapsInside(y);
    for (int64_t i = planes.begin; i < planes.end; ++i) {
      const int64_t first_line = (image * depth.input + depth.InputAt(z, i)) * height.input;
      for (int64_t j = lines.begin; j < lines.end; ++j) {
        visit(first_line + height.InputAt(y, j), i * height.taps + j);
      }
    }
  }
};

}  // namespace ab::compute
