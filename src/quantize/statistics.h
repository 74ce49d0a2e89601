#pragma once

#include <vector>

#include "compute/simd/activation.h"
#include "tensor/tensor.h"

namespace ab::quantize {

// What calibration learns of one layer's input. It sees all the values twice.
class Statistics {
 public:
  explicit Statistics(int64_t channels) : sums_(channels) {}

  void Survey(const Tensor& values);
  void Count(const Tensor& values);

  bool is_finite() const { return is_finite_; }
  // The 256 steps of the least squared error. Rare extremes may lie beyond them.
  compute::Rounding BestRounding() const;
  // Zero where the input does not have the weights' channels, as in a grouped convolution.
  double Mean(int64_t channel) const { return sums_[channel] / std::max(rows_, 1.0); }

 private:
  static constexpr int kBins = 2048;

  double BinWidth() const { return (double{greatest_} - least_) / kBins; }
  double SquaredError(double low, double high) const;

  float least_ = 0;
  float greatest_ = 0;
  bool is_finite_ = true;
  double rows_ = 0;
  std::vector<double> sums_;
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins);  // Zeros are exact, and left out.
};

}  // namespace ab::quantize
