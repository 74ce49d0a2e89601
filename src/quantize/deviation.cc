#include "quantize/deviation.h"

#include <algorithm>
#include <cmath>

#include "framework/prepared.h"

namespace ab::quantize {

void Deviation::Sums::Add(const Tensor& expected, const Tensor& actual) {
  are_squares = kFloating.contains(expected.dtype());
  const bool is_comparable = actual.shape() == expected.shape();
  if (!are_squares) {
    all += static_cast<double>(expected.size());
    for (int64_t i = 0; i < expected.size(); ++i)
      wrong += is_comparable && Identical(expected.Part(i, {}), actual.Part(i, {})) ? 0 : 1;
    return;
  }
  const auto as_doubles = [](const Tensor& tensor) {
    return RunOnce("Cast", {tensor}, {{"DstT", DType::kDouble}}).front();
  };
  const Tensor right = as_doubles(expected);
  const Tensor found =
      is_comparable ? as_doubles(actual) : Tensor::Zeros(DType::kDouble, expected.shape());
  for (int64_t i = 0; i < right.size(); ++i) {
    const double x = right.data<double>()[i];
    if (!std::isfinite(x)) continue;
    all += x * x;
    wrong += std::pow(found.data<double>()[i] - x, 2);
  }
}

void Deviation::Add(std::span<const Tensor> expected, std::span<const Tensor> actual) {
  outputs_.resize(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) outputs_[i].Add(expected[i], actual[i]);
}

double Deviation::Worst() const {
  double worst = 0;
  for (const auto& [wrong, all, are_squares] : outputs_) {
    if (std::isnan(wrong)) return INFINITY;
    if (wrong > 0) worst = std::max(worst, are_squares ? std::sqrt(wrong / all) : wrong / all);
  }
  return worst;
}

}  // namespace ab::quantize
