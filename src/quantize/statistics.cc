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

void Statistics::Survey(const Tensor& values) {
  const std::span<const float> all = values.values<float>();
  for (const float x : all) {
    least_ = std::min(least_, x);
    greatest_ = std::max(greatest_, x);
    is_finite_ &= std::isfinite(x);
  }
  if (!EndsInChannels(values.shape(), std::ssize(sums_))) return;
  for (size_t first = 0; first < all.size(); first += sums_.size(), ++rows_) {
    for (size_t c = 0; c < sums_.size(); ++c) sums_[c] += all[first + c];
  }
}

void Statistics::Count(const Tensor& values) {
  if (!is_finite_ || least_ == greatest_) return;
  const double inverse = 1 / BinWidth();
  for (const float x : values.values<float>()) {
    // A model with random ops may give other values the second time, even NaN.
    const double place = std::max(0.0, (double{x} - least_) * inverse);
    counts_[static_cast<int>(std::min<double>(kBins - 1, place))] += x != 0 ? 1 : 0;
  }
}

double Statistics::SquaredError(double low, double high) const {
  const double of_rounding = std::pow((high - low) / kSteps, 2) / 12;
  double sum = 0;
  for (int bin = 0; bin < kBins; ++bin) {
    const double x = least_ + (bin + 0.5) * BinWidth();
    const double beyond = x - std::clamp(x, low, high);
    sum += static_cast<double>(counts_[bin]) * (of_rounding + beyond * beyond);
  }
  return sum;
}

compute::Rounding Statistics::BestRounding() const {
  // Other rows than these will reach further, so a range shrinks only where that halves the error.
  constexpr double kWorthwhile = 0.5;
  constexpr int kCuts = 16;
  double low = least_;
  double high = greatest_;
  double least_error = kWorthwhile * SquaredError(low, high);
  for (int below = 1; below <= kCuts; ++below) {
    for (int above = 1; above <= kCuts; ++above) {
      const double from = double{least_} * below / kCuts;
      const double to = double{greatest_} * above / kCuts;
      if (const double error = SquaredError(from, to); error < least_error)
        std::tie(low, high, least_error) = std::tuple(from, to, error);
    }
  }
  const auto scale = static_cast<float>(std::max((high - low) / kSteps, 0x1p-90));
  const auto first = static_cast<float>(std::round(low / scale));
  return {1 / scale, first, static_cast<float>(first + kSteps), scale};
}

}  // namespace ab::quantize
