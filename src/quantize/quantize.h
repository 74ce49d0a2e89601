// Turns a float model into one of bytes, as far as a bound on the error allows.
#pragma once

#include <span>
#include <string>

#include "runtime/model/model.h"

namespace ab::quantize {

// anabranch/quantize.h explains each.
struct Outcome {
  int layers = 0;
  int quantized_layers = 0;
  double error = 0;
};

// Writes a SavedModel of that one signature. All the batches must feed the same inputs.
Outcome Quantize(const Model& model, const ModelSignature& signature,
                 std::span<const Feeds> batches, double max_error, const std::string& folder);

}  // namespace ab::quantize
