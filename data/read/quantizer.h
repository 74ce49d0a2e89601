// Real numbers for an input that takes quantized ones.
#pragma once

#include <optional>

#include "data/common/tensors.h"
#include "data/read/options.h"

namespace anabranch::data {

// The least and the greatest number that a quantized tensor can stand for.
std::pair<double, double> RealRangeOf(const TensorSpec& spec);

// What lies beyond that range is clipped, and counted.
Tensor Quantize(const Tensor& reals, const TensorSpec& input, const Notes& notes);
Tensor Dequantize(const Tensor& stored, const AB_Quantization& quantization);

// A file's numbers may be real ones, or the integers that the input stores. The first show which.
class Quantizer {
 public:
  Quantizer(TensorSpec input, const SourceOptions& options)
      : input_(std::move(input)),
        are_real_(options.are_real),
        is_told_(are_real_.has_value()),
        notes_(options.notes) {}

  // In the input's dtype if it has quantized them. `look_real`: the file has them as floats.
  Tensor Fit(const Tensor& numbers, bool look_real);

 private:
  TensorSpec input_;
  std::optional<bool> are_real_;
  bool is_told_;
  Notes notes_;
};

}  // namespace anabranch::data
