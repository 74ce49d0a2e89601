// Reductions of arrays of any type over any axes.
#pragma once

#include <cstdint>
#include <span>

#include "base/small_vector.h"
#include "tensor/shape.h"

namespace ab::compute {

// The inner loops of one associative operation on one type. They run on the calling thread.
struct Reducer {
  // out[i] is the fold of in[i * length + k] over k < length, which may be zero.
  void (*rows)(const void* in, void* out, int64_t count, int64_t length);
  // out[j] is the fold of in[k * stride + j] over k < length, for j < width.
  void (*columns)(const void* in, void* out, int64_t length, int64_t stride, int64_t width);
  int64_t element_size;
  float cycles;  // Roughly, for one element.
};

// Of floats, in SIMD. A NaN makes the extremes NaN.
Reducer SumOfFloats();
Reducer MaxOfFloats();
Reducer MinOfFloats();

// An array seen as [outer, length, inner], for work along its middle axis.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;

  static AxisSplit At(const Shape& shape, int axis) {
    return {shape.num_elements(0, axis), shape[axis], shape.num_elements(axis + 1, shape.rank())};
  }
};

// A reduction planned for one shape. Long axes are folded as a tree whose form depends on the shape
// alone, so rounding errors grow slowly and the number of threads changes no result.
class Reduction {
 public:
  // `axes` are distinct and in range. The result must not be empty.
  Reduction(const Reducer& reducer, const Shape& shape, std::span<const int64_t> axes);

  void Run(const void* in, void* out) const { RunPasses(0, in, out); }

 private:
  void RunPasses(size_t first, const void* in, void* out) const;

  Reducer reducer_;
  SmallVector<AxisSplit, 2> passes_;  // Each folds away one run of neighbouring axes.
};

}  // namespace ab::compute
