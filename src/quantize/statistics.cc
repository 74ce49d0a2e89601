#include "quantize/statistics.h"

#include <algorithm>
#include <cmath>

namespace ab::quantize {
namespace {

constexpr double kSteps = 255;

bool EndsInChannels(const Shape& shape, int64_t channels) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.num_elements(axis, shape.rank()) == channels) return true;
  }
  return false;
}

}  // namespace

// The input's size is a multiple of the channels, or the layer would have refused it.
void Statistics::Survey(const Tensor& values) {
  const std::span<const float> all = values.values<float>();
  has_channels_ &= all.empty() || EndsInChannels(values.shape(), std::ssize(sums_));
  for (size_t first = 0; first < all.size(); first += sums_.size(), ++rows_) {
    for (size_t c = 0; c < sums_.size(); ++c) {
      const float x = all[first + c];
      sums_[c] += x;
      least_[c] = std::min(least_[c], x);
      greatest_[c] = std::max(greatest_[c], x);
    }
  }
  is_finite_ = std::ranges::all_of(sums_, [](double sum) { return std::isfinite(sum); });
}

void Statistics::Balance(std::span<const float> of_weights) {
  // A channel that calibration found silent may not be so on other rows.
  constexpr float kLeastShare = 1.0F / 64;
  const auto [low, high] = Range();
  const auto widest = static_cast<float>(std::max(-low, high));
  const float heaviest = std::ranges::max(of_weights);
  is_balanced_ = has_channels_ && is_finite_ && widest > 0 && heaviest > 0;
  for (size_t c = 0; c < factors_.size() && is_balanced_; ++c) {
    factors_[c] = std::sqrt(std::max(of_weights[c] / heaviest, kLeastShare) /
                            std::max(std::max(-least_[c], greatest_[c]) / widest, kLeastShare));
  }
}

std::pair<double, double> Statistics::Range() const {
  double low = 0;
  double high = 0;
  for (size_t c = 0; c < factors_.size(); ++c) {
    low = std::min(low, double{least_[c]} * factors_[c]);
    high = std::max(high, double{greatest_[c]} * factors_[c]);
  }
  return {low, high};
}

void Statistics::Count(const Tensor& values) {
  const auto [low, high] = Range();
  if (!is_finite_ || low == high) return;
  const double inverse = kBins / (high - low);
  const std::span<const float> all = values.values<float>();
  for (size_t first = 0; first < all.size(); first += factors_.size()) {
    for (size_t c = 0; c < factors_.size(); ++c) {
      // A model with random ops may give other values the second time, even NaN.
      const double x = double{all[first + c]} * factors_[c];
      const double place = std::min<double>(kBins - 1, std::max(0.0, (x - low) * inverse));
      counts_[static_cast<int>(place)] += x != 0 ? 1 : 0;
    }
  }
}

compute::Rounding Statistics::BestRounding() const {
  const std::pair whole = Range();
  const auto squared_error = [&](double low, double high) {
    const double of_rounding = std::pow((high - low) / kSteps, 2) / 12;
    double sum = 0;
    for (int bin = 0; bin < kBins; ++bin) {
      const double x = std::lerp(whole.first, whole.second, (bin + 0.5) / kBins);
      const double beyond = x - std::clamp(x, low, high);
      sum += static_cast<double>(counts_[bin]) * (of_rounding + beyond * beyond);
    }
    return sum;
  };
  // Other rows than these will reach further, so a range shrinks only where that halves the error.
  constexpr double kWorthwhile = 0.5;
  constexpr int kCuts = 16;
  auto [low, high] = whole;
  double least_error = kWorthwhile * squared_error(low, high);
  for (int below = 1; below <= kCuts; ++below) {
    for (int above = 1; above <= kCuts; ++above) {
      const double from = whole.first * below / kCuts;
      const double to = whole.second * above / kCuts;
      if (const double error = squared_error(from, to); error < least_error)
        std::tie(low, high, least_error) = std::tuple(from, to, error);
    }
  }
  const auto scale = static_cast<float>(std::max((high - low) / kSteps, 0x1p-90));
  const auto first = static_cast<float>(std::round(low / scale));
  return {1 / scale, first, static_cast<float>(first + kSteps), scale};
}

}  // namespace ab::quantize
