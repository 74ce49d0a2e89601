// A quantized model is ordinary ops, which TensorFlow runs too and our fusions know again.
#pragma once

#include <span>

#include "quantize/layers.h"
#include "quantize/statistics.h"

namespace ab::quantize {

// A weight is steps * greatest / 127, where each row or column has a greatest of its own.
struct ByteWeights {
  // Of the weights over the factors of their input.
  ByteWeights(const Layer& layer, const Statistics& of_input);

  Tensor steps;
  Tensor greatest;
};

struct QuantizedLayer {
  QuantizedLayer(const Layer& original, ByteWeights bytes, const Statistics& of_input);

  Layer layer;
  ByteWeights weights;
  Tensor factors;       // For the input's channels, if any.
  Tensor correction;    // What rounding the weights takes from the mean output.
  double products = 0;  // On the calibration rows, but for strides.
};

Program WithQuantized(const Program& program, std::span<const QuantizedLayer* const> layers);

}  // namespace ab::quantize
