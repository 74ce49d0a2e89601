#include "compute/reduce/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads.h"
#include "compute/reduce/normalize.h"
#include "compute/reduce/softmax.h"
#include "support/testing.h"

namespace ab::compute {
namespace {

Tensor Reduce(const Reducer& reducer, const Tensor& x, const Dims& axes) {
  Shape kept = x.shape();
  for (const int64_t axis : axes) kept[axis] = 1;
  Tensor out(DType::kFloat, kept);
  Reduction(reducer, x.shape(), axes).Run(x.bytes(), out.bytes());
  return out;
}

Tensor ReducePlainly(const Tensor& x, const Shape& kept, double start,
                     double (*combine)(double, double)) {
  std::vector<double> totals(kept.num_elements(), start);
  const Dims strides = kept.Strides();
  for (int64_t i = 0; i < x.size(); ++i) {
    int64_t target = 0;
    for (int64_t axis = x.rank() - 1, rest = i; axis >= 0; rest /= x.shape()[axis--]) {
      target += rest % kept[axis] * strides[axis];
    }
    totals[target] = combine(totals[target], x.data<float>()[i]);
  }
  return Tensor::Of(kept, std::vector<float>(totals.begin(), totals.end()));
}

TEST(Reduction, MatchesAPlainLoopOverEverySetOfAxes) {
  for (const Shape& shape :
       {Shape{3, 1, 5, 2, 7}, Shape{2, 259, 19}, Shape{3, 4099}, Shape{18, 531}}) {
    const Tensor x = RandomTensor(shape, DType::kFloat, 1, 2);
    for (int set = 0; set < 1 << shape.rank(); ++set) {
      SCOPED_TRACE(ToString(shape) + ", axes " + std::to_string(set));
      Dims axes;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if ((set >> axis & 1) != 0) axes.push_back(axis);
      }
      const Tensor sum = Reduce(SumOfFloats(), x, axes);
      const Shape& kept = sum.shape();
      EXPECT_TRUE(Close(sum, ReducePlainly(x, kept, 0, [](double a, double b) { return a + b; })));
      EXPECT_TRUE(Equal(Reduce(MaxOfFloats(), x, axes), ReducePlainly(x, kept, 0, std::fmax)));
      EXPECT_TRUE(Equal(Reduce(MinOfFloats(), x, axes), ReducePlainly(x, kept, 9, std::fmin)));
    }
  }
}

TEST(Reduction, OfNothingIsTheIdentity) {
  const Tensor empty(DType::kFloat, {2, 0});
  EXPECT_EQ(ToDoubles(Reduce(SumOfFloats(), empty, {1})), std::vector<double>(2, 0));
  EXPECT_EQ(ToDoubles(Reduce(MaxOfFloats(), empty, {1})), std::vector<double>(2, -INFINITY));
}

TEST(Reduction, ExtremesFindANanAnywhere) {
  for (int i = 0; i < 70; ++i) {
    Tensor x = Iota({70});
    x.data<float>()[i] = std::nanf("");
    EXPECT_TRUE(std::isnan(Reduce(MaxOfFloats(), x, {0}).scalar<float>()));
    EXPECT_TRUE(std::isnan(Reduce(MinOfFloats(), x.Reshaped({35, 2}), {0}).data<float>()[i % 2]));
  }
}

TEST(Reduction, LongSumsAreAccurateAndTheSameOnOneThread) {
  Tensor x(DType::kFloat, {1 << 19, 2});
  std::ranges::fill(x.values<float>(), 0.1F);
  for (const Dims& axes : {Dims{0}, Dims{0, 1}}) {
    const Tensor sum = Reduce(SumOfFloats(), x, axes);
    EXPECT_NEAR(sum.data<float>()[0] * sum.size() / x.size(), 0.1, 2e-6);
    const ScopedThreadLimit alone(1);
    EXPECT_TRUE(Equal(Reduce(SumOfFloats(), x, axes), sum));
  }
}

TEST(Softmax, MatchesAPlainLoopInPlace) {
  for (const int64_t columns : {1, 3, 16, 37, 2100}) {
    const Tensor x = RandomTensor({9, columns}, DType::kFloat, 990, 1010);
    Tensor softmax = x.Clone();
    Tensor log = x.Clone();
    Softmax(softmax.data<float>(), softmax.data<float>(), 9, columns);
    LogSoftmax(log.data<float>(), log.data<float>(), 9, columns);
    for (int64_t first = 0; first < x.size(); first += columns) {
      double sum = 0;
      for (const float v : x.values<float>().subspan(first, columns)) sum += std::exp(v - 1000.0);
      for (int64_t i = first; i < first + columns; ++i) {
        const double want = std::exp(x.data<float>()[i] - 1000.0) / sum;
        ASSERT_NEAR(softmax.data<float>()[i], want, 2e-6 * want);
        ASSERT_NEAR(log.data<float>()[i], std::log(want), 4e-6);
      }
    }
  }
}

TEST(Softmax, GivesMaskedLogitsZeroAndSpreadsANan) {
  float x[] = {-INFINITY, 3, -1e9, 1, std::nanf(""), 2};
  Softmax(x, x, 2, 3);
  EXPECT_EQ(std::vector(x, x + 3), (std::vector<float>{0, 1, 0}));
  EXPECT_TRUE(std::all_of(x + 3, x + 6, [](float y) { return std::isnan(y); }));
}

TEST(LayerNorm, MatchesAPlainLoopDespiteALargeMean) {
  for (const int64_t columns : {1, 5, 32, 83}) {
    const Tensor x = RandomTensor({7, columns}, DType::kFloat, 90, 110);
    const Tensor scales = RandomTensor({columns});
    const Tensor offsets = RandomTensor({columns});
    Tensor y(DType::kFloat, x.shape());
    LayerNorm(x.data<float>(), y.data<float>(), 7, columns,
              {scales.data<float>(), offsets.data<float>(), 0.5});
    for (int64_t row = 0; row < 7; ++row) {
      const std::vector<double> values = ToDoubles(x.Row(row));
      const auto count = static_cast<double>(columns);
      double mean = 0;
      double variance = 0;
      for (const double v : values) mean += v / count;
      for (const double v : values) variance += (v - mean) * (v - mean) / count;
      for (int64_t j = 0; j < columns; ++j) {
        const double normal = (values[j] - mean) / std::sqrt(variance + 0.5);
        ASSERT_NEAR(y.data<float>()[row * columns + j],
                    normal * scales.data<float>()[j] + offsets.data<float>()[j], 1e-5);
      }
    }
  }
}

TEST(SoftmaxTerms, AreTheSoftmaxButForOneFactor) {
  std::vector<float> scores(1003);
  for (size_t i = 0; i < scores.size(); ++i) scores[i] = 7 - 0.031F * static_cast<float>(i);
  scores[5] = -std::numeric_limits<float>::infinity();
  scores[6] = std::numeric_limits<float>::lowest();
  std::vector<float> want(scores.size());
  Softmax(scores.data(), want.data(), 1, std::ssize(scores));
  for (const auto& [terms, bound] : {std::pair{&SoftmaxTerms, 1e-6}, {&RoughSoftmaxTerms, 2e-4}}) {
    std::vector<float> row = scores;
    const float factor = terms(row.data(), std::ssize(row));
    for (size_t i = 0; i < row.size(); ++i) ASSERT_NEAR(row[i] * factor, want[i], bound * want[i]);
    row[9] = std::numeric_limits<float>::quiet_NaN();
    EXPECT_TRUE(std::isnan(terms(row.data(), std::ssize(row))));
  }
}

}  // namespace
}  // namespace ab::compute
