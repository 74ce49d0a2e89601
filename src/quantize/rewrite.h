// A quantized model is ordinary ops, which TensorFlow runs too and our fusions know again.
#pragma once

#include <span>

#include "quantize/layers.h"
#include "quantize/statistics.h"

namespace ab::quantize {

// Weight w is steps * greatest / 127, where each row or column has a greatest of its own.
struct ByteWeights {
  explicit ByteWeights(const Layer& layer);

  Tensor steps;
  Tensor greatest;
};

struct QuantizedLayer {
  // A table needs no statistics.
  QuantizedLayer(const Layer& original, ByteWeights bytes, const Statistics& of_input);

  Layer layer;
  ByteWeights weights;
  compute::Rounding rounding;  // Of the input.
  Tensor correction;           // What rounding the weights takes from the mean output.
};

Program WithQuantized(const Program& program, std::span<const QuantizedLayer* const> layers);

}  // namespace ab::quantize
