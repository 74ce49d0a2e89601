#pragma once

#include <vector>

#include "quantize/layers.h"

namespace ab::quantize {

// What calibration learns of one layer's input. It sees all the values twice.
//
// A few channels often reach much further than the others, and would leave those few steps. So each
// may get a factor, by which the weights are divided, and the two then bear the difference alike.
class Statistics {
 public:
  explicit Statistics(const Layer& layer);

  // In this order.
  void Survey(const Tensor& values);
  void ProposeFactors();
  void TryFactors(const Tensor& values);
  // They cost a pass over the input, and stay only if they much lessen the layer's error.
  void JudgeFactors();

  bool is_finite() const { return is_finite_; }
  bool is_balanced() const { return is_balanced_; }
  double count() const { return count_; }  // Of a channel's values.
  const std::vector<float>& factors() const { return factors_; }

  // Of the input times the factors.
  double Mean(int64_t channel) const {
    return has_channels_ ? factors_[channel] * channels_[channel].sum / std::max(count_, 1.0) : 0;
  }

 private:
  struct Channel {
    double sum = 0;
    double squares = 0;
    double nonzeros = 0;  // Zeros are exact.
    float greatest = 0;   // Without its sign.
  };

  // The variance that rounding adds to the outputs, up to a constant.
  double ErrorWith(std::span<const float> factors, double squared_ranges) const;

  const Layer& layer_;
  bool is_finite_ = true;
  bool has_channels_ = true;  // A grouped convolution's input has more than its weights.
  bool is_balanced_ = false;
  double count_ = 0;
  std::vector<Channel> channels_;
  std::vector<float> factors_;
  double rows_ = 0;          // That each have a range.
  double plain_ranges_ = 0;  // The sums of their squares.
  double balanced_ranges_ = 0;
};

}  // namespace ab::quantize
