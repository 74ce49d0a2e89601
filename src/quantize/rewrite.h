// A quantized model is ordinary ops, which TensorFlow runs too and our fusions know again.
#pragma once

#include <span>

#include "quantize/layers.h"
#include "quantize/statistics.h"

namespace ab::quantize {

// The greatest size of the weights that each of the input's channels meets.
std::vector<float> GreatestByInput(const Layer& layer);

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
  Tensor factors;              // For the input's channels, if any.
  compute::Rounding rounding;  // Of the input, after those.
  Tensor correction;           // What rounding the weights takes from the mean output.
};

Program WithQuantized(const Program& program, std::span<const QuantizedLayer* const> layers);

}  // namespace ab::quantize
