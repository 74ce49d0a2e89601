#pragma once

#include <vector>

#include "compute/simd/activation.h"
#include "tensor/tensor.h"

namespace ab::quantize {

// What calibration learns of one layer's input. It sees all the values twice.
class Statistics {
 public:
  explicit Statistics(int64_t channels)
      : sums_(channels), least_(channels), greatest_(channels), factors_(channels, 1) {}

  void Survey(const Tensor& values);
  // A few channels often reach much further than the others, and would leave those few steps.
  // This chooses a factor for each, by which the weights are to be divided, so that the input and
  // the weights bear the difference alike. `of_weights` is the greatest size in each channel.
  void Balance(std::span<const float> of_weights);
  void Count(const Tensor& values);

  bool is_finite() const { return is_finite_; }
  bool is_balanced() const { return is_balanced_; }
  const std::vector<float>& factors() const { return factors_; }

  // The rest is of the input times the factors.

  // The 256 steps of the least squared error. Rare extremes may lie beyond them.
  compute::Rounding BestRounding() const;
  double Mean(int64_t channel) const {
    return has_channels_ ? factors_[channel] * sums_[channel] / std::max(rows_, 1.0) : 0;
  }

 private:
  static constexpr int kBins = 2048;

  std::pair<double, double> Range() const;

  bool is_finite_ = true;
  bool has_channels_ = true;  // A grouped convolution's input has more than its weights.
  bool is_balanced_ = false;
  double rows_ = 0;
  std::vector<double> sums_;
  std::vector<float> least_;
  std::vector<float> greatest_;
  std::vector<float> factors_;
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins);  // Zeros are exact, and left out.
};

}  // namespace ab::quantize
