// What the tests of GEMM and convolution compare with.
#pragma once

#include "compute/simd/epilogue.h"
#include "support/testing.h"

namespace ab::compute {

// An epilogue with all its parts, filled at random, for an output of this shape.
class RandomEpilogue {
 public:
  RandomEpilogue(const Shape& output, Activation::Kind kind)
      : scale_(RandomTensor({output.back()})),
        bias_(RandomTensor({output.back()})),
        residual_(RandomTensor(output)),
        activation_{kind} {}

  Epilogue get() const {
    return {scale_.data<float>(), bias_.data<float>(), residual_.data<float>(), activation_};
  }

  Tensor AppliedTo(const Tensor& sums) const {
    Tensor result = sums.Clone();
    const Epilogue parts = get();
    float* y = result.data<float>();
    for (int64_t i = 0, size = result.size(), columns = scale_.size(); i < size; ++i) {
      y[i] = y[i] * parts.scale[i % columns] + parts.bias[i % columns] + parts.residual[i];
    }
    Activate(activation_, y, y, result.size());
    return result;
  }

 private:
  Tensor scale_;
  Tensor bias_;
  Tensor residual_;
  Activation activation_;
};

}  // namespace ab::compute
