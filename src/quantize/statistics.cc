#include "quantize/statistics.h"

#include <algorithm>
#include <cmath>

namespace ab::quantize {
namespace {

bool EndsInChannels(const Shape& shape, int64_t channels) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.num_elements(axis, shape.rank()) == channels) return true;
  }
  return false;
}

// Of the values times their channels' factors, and of zero.
double SquaredRange(std::span<const float> values, std::span<const float> factors) {
  float low = 0;
  float high = 0;
  for (size_t first = 0; first < values.size(); first += factors.size()) {
    for (size_t c = 0; c < factors.size(); ++c) {
      low = std::min(low, values[first + c] * factors[c]);
      high = std::max(high, values[first + c] * factors[c]);
    }
  }
  return std::pow(double{high} - low, 2);
}

}  // namespace

Statistics::Statistics(const Layer& layer)
    : layer_(layer),
      channels_(layer.input_channels.num_elements()),
      factors_(channels_.size(), 1) {}

// The input's size is a multiple of the channels, or the layer would have refused it.
void Statistics::Survey(const Tensor& values) {
  const std::span<const float> all = values.values<float>();
  has_channels_ &= all.empty() || EndsInChannels(values.shape(), std::ssize(channels_));
  for (size_t i = 0; i < all.size(); ++count_) {
    for (Channel& channel : channels_) {
      const float x = all[i++];
      channel.sum += x;
      channel.squares += double{x} * x;
      channel.nonzeros += x != 0 ? 1 : 0;
      channel.greatest = std::max(channel.greatest, std::abs(x));
    }
  }
  is_finite_ =
      std::ranges::all_of(channels_, [](const Channel& c) { return std::isfinite(c.sum); });
}

void Statistics::ProposeFactors() {
  // A channel that calibration found silent may not be so on other rows.
  constexpr float kLeastShare = 1.0F / 64;
  // Each output gets a scale of its own, so only the sizes within one count.
  const std::vector<float> of_output = GreatestByOutput(layer_, factors_);
  std::vector<float> of_weights(channels_.size());
  ForEachWeight(layer_, [&](float weight, int64_t output, int64_t channel) {
    of_weights[channel] = std::max(of_weights[channel], std::abs(weight) / of_output[output]);
  });
  const float widest = std::ranges::max(channels_, {}, &Channel::greatest).greatest;
  const float heaviest = std::ranges::max(of_weights);
  is_balanced_ = has_channels_ && is_finite_ && widest > 0 && heaviest > 0;
  for (size_t c = 0; c < factors_.size() && is_balanced_; ++c) {
    factors_[c] = std::sqrt(std::max(of_weights[c] / heaviest, kLeastShare) /
                            std::max(channels_[c].greatest / widest, kLeastShare));
  }
}

void Statistics::TryFactors(const Tensor& values) {
  if (!is_balanced_) return;
  const std::vector<float> ones(factors_.size(), 1);
  const std::span<const float> all = values.values<float>();
  const size_t size = values.shape().num_elements(values.rank() - layer_.row_axes, values.rank());
  for (size_t first = 0; first < all.size(); first += size, ++rows_) {
    plain_ranges_ += SquaredRange(all.subspan(first, size), ones);
    balanced_ranges_ += SquaredRange(all.subspan(first, size), factors_);
  }
}

double Statistics::ErrorWith(std::span<const float> factors, double squared_ranges) const {
  const std::vector<float> units = GreatestByOutput(layer_, std::vector<float>(factors.size(), 1));
  const std::vector<float> greatest = GreatestByOutput(layer_, factors);
  const double squared_step = squared_ranges / rows_ / (255 * 255);
  double error = 0;
  ForEachWeight(layer_, [&](float weight, int64_t output, int64_t c) {
    const Channel& channel = channels_[c];
    const double of_input = double{weight} / factors[c] / units[output];
    const double of_weight = double{greatest[output]} / 127 * factors[c] / units[output];
    error += squared_step * channel.nonzeros * of_input * of_input +
             (channel.squares - channel.sum * channel.sum / count_) * of_weight * of_weight;
  });
  return error;
}

void Statistics::JudgeFactors() {
  constexpr double kWorthwhile = 0.6;
  const std::vector<float> ones(factors_.size(), 1);
  is_balanced_ = is_balanced_ && ErrorWith(factors_, balanced_ranges_) <
                                     kWorthwhile * ErrorWith(ones, plain_ranges_);
  if (!is_balanced_) factors_ = ones;
}

}  // namespace ab::quantize
