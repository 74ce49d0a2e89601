#include "compute/map/map.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "compute/simd/activation.h"
#include "support/testing.h"

namespace ab::compute {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Both signs of every magnitude, more densely where the functions bend, and the special values.
std::vector<float> Arguments() {
  std::vector<float> xs = {0,           1,     -1,    0.5,       1.5,       -2.5,
                           0.49999997F, 88.7F, 88.8F, kInfinity, -kInfinity};
  xs.push_back(kNan);
  for (int i = -1500; i <= 1500; ++i) {
    xs.push_back(static_cast<float>(std::pow(1.057, i)));
    xs.push_back(-xs.back());
    xs.push_back(static_cast<float>(i * 0.00397));
    xs.push_back(static_cast<float>(i * 0.0713));
  }
  return xs;
}

// Allows `ulps` units in the result's last place, plus `floor`.
void ExpectNear(const std::vector<float>& xs, const std::vector<float>& ys, double (*exact)(double),
                double ulps, double floor) {
  for (size_t i = 0; i < xs.size(); ++i) {
    const double want = exact(xs[i]);
    if (std::isnan(want)) {
      ASSERT_TRUE(std::isnan(ys[i])) << "at " << xs[i];
    } else if (std::isinf(static_cast<float>(want))) {
      ASSERT_EQ(ys[i], static_cast<float>(want)) << "at " << xs[i];
    } else {
      const double ulp = want == 0 ? 0 : std::ldexp(1, std::ilogb(want) - 23);
      ASSERT_NEAR(ys[i], want, ulps * ulp + floor) << "at " << xs[i];
    }
  }
}

void ExpectMap(Map map, double (*exact)(double), double ulps, double floor = 4e-38) {
  SCOPED_TRACE(static_cast<int>(map));
  const std::vector<float> xs = Arguments();
  std::vector<float> ys(xs.size());
  LoopOf(map).run({{xs.data()}, ys.data(), std::ssize(xs)});
  ExpectNear(xs, ys, exact, ulps, floor);
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Relu(double x) { return x < 0 ? 0 : x; }
double Relu6(double x) { return x > 6 ? 6 : Relu(x); }
double Elu(double x) { return x < 0 ? std::expm1(x) : x; }

TEST(Map, RoundsAndClampsExactly) {
  ExpectMap(Map::kAbs, std::fabs, 0);
  ExpectMap(
      Map::kSign, [](double x) { return x > 0   ? 1
                                        : x < 0 ? -1
                                                : x; }, 0);
  ExpectMap(Map::kFloor, std::floor, 0);
  ExpectMap(Map::kCeil, std::ceil, 0);
  ExpectMap(Map::kRound, std::rint, 0);
  ExpectMap(Map::kRelu, Relu, 0);
  ExpectMap(Map::kRelu6, Relu6, 0);
}

TEST(Map, ElementaryFunctionsAreWithinAFewUlp) {
  ExpectMap(Map::kSqrt, std::sqrt, 1);
  ExpectMap(Map::kExp, std::exp, 2);
  ExpectMap(Map::kExpm1, std::expm1, 4);
  ExpectMap(Map::kLog, std::log, 2);
  ExpectMap(Map::kLog1p, std::log1p, 4);
  ExpectMap(Map::kSin, std::sin, 4);
  ExpectMap(Map::kCos, std::cos, 4);
  ExpectMap(Map::kTanh, std::tanh, 4);
  ExpectMap(Map::kSigmoid, Sigmoid, 4);
  ExpectMap(Map::kErf, std::erf, 4);
  ExpectMap(Map::kErfc, std::erfc, 8);
  ExpectMap(Map::kElu, Elu, 4);
  const auto softplus = [](double x) { return Relu(x) + std::log1p(std::exp(-std::abs(x))); };
  ExpectMap(Map::kSoftplus, softplus, 4);
}

TEST(Map, ExtremesKeepANanOnEitherSide) {
  const float x[] = {kNan, 1, 2};
  const float y[] = {1, kNan, 3};
  for (const Map map : {Map::kMaximum, Map::kMinimum}) {
    float out[3];
    LoopOf(map).run({{x, y}, out, 3});
    EXPECT_TRUE(std::isnan(out[0]) && std::isnan(out[1]));
    EXPECT_EQ(out[2], map == Map::kMaximum ? 3 : 2);
  }
}

TEST(Map, WritesNothingPastTheEnd) {
  const Tensor x = Iota({40});
  const float one = 1;
  for (int count = 1; count < 40; ++count) {
    std::vector<float> out(40, -5);
    LoopOf(Map::kSubtract).run({{&one, x.bytes()}, out.data(), count, /*repeated=*/0b01});
    for (int i = 0; i < 40; ++i) ASSERT_EQ(out[i], i < count ? 1 - i : -5);
  }
}

void ExpectActivation(std::string_view name, double (*exact)(double)) {
  SCOPED_TRACE(name);
  std::vector<float> xs = Arguments();
  std::erase(xs, -kInfinity);  // Some multiply it by zero.
  std::vector<float> ys = xs;
  Activate(ParseActivation(name, 0.25), ys.data(), ys.data(), std::ssize(ys));
  ExpectNear(xs, ys, exact, 4, 1e-6);  // The tails of GELU are only absolutely accurate.
}

TEST(Activate, KeepsGeluWithinItsBoundEverywhere) {
  std::vector<float> xs;
  for (int i = -9000; i <= 9000; ++i) xs.push_back(static_cast<float>(i) / 1000);
  std::vector<float> ys(xs.size());
  Activate({Activation::Kind::kGelu}, xs.data(), ys.data(), std::ssize(xs));
  for (size_t i = 0; i < xs.size(); ++i)
    ASSERT_NEAR(ys[i], xs[i] * std::erfc(-xs[i] / std::numbers::sqrt2) / 2, 2e-7 * std::abs(xs[i]));
}

TEST(Activate, FollowsEachDefinition) {
  ExpectActivation("none", [](double x) { return x; });
  ExpectActivation("relu", Relu);
  ExpectActivation("relu6", Relu6);
  ExpectActivation("leaky_relu", [](double x) { return x > 0 ? x : x / 4; });
  ExpectActivation("elu", Elu);
  ExpectActivation("sigmoid", Sigmoid);
  ExpectActivation("tanh", std::tanh);
  ExpectActivation("swish", [](double x) { return x * Sigmoid(x); });
  ExpectActivation("hard_swish", [](double x) { return x * Relu6(x + 3) / 6; });
  ExpectActivation("gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
  ExpectActivation("gelu_tanh", [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  });
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "'gelu_tanh'", [] { ParseActivation("mish", 0); }));
}

// Which element of an array of `shape` is broadcast to element `index` of `full`.
int64_t SourceIndex(const Shape& shape, const Shape& full, int64_t index) {
  int64_t source = 0;
  int64_t stride = 1;
  for (int back = 1; back <= shape.rank(); ++back) {
    const int64_t size = shape[shape.rank() - back];
    source += index % size * stride;
    stride *= size;
    index /= full[full.rank() - back];
  }
  return source;
}

TEST(Elementwise, BroadcastsThreeOperandsInEveryCombination) {
  Loop select = LoopOf(Map::kSelect);
  select.cycles = 1000;  // So that threads share even these sizes.
  for (const Shape& full :
       {Shape{2, 3, 37}, Shape{2, 11, 3}, Shape{2, 400, 3}, Shape{1, 230, 19}}) {
    for (int pattern = 0; pattern<512; pattern += full[1]> 100 ? 23 : 1) {
      std::vector<Elementwise::Array> arrays = {
          {DType::kBool, full}, {DType::kFloat, full}, {DType::kFloat, full}};
      for (int bit = 0; bit < 9; ++bit) {
        if ((pattern >> bit & 1) != 0) arrays[bit / 3].shape[bit % 3] = 1;
      }
      const Tensor condition = RandomTensor(arrays[0].shape, DType::kBool);
      const Tensor yes = RandomTensor(arrays[1].shape);
      const Tensor no = Iota(arrays[2].shape);
      Tensor out(DType::kFloat, Broadcast(condition.shape(), Broadcast(yes.shape(), no.shape())));
      Elementwise(select, arrays, {out.dtype(), out.shape()})
          .Run({condition.bytes(), yes.bytes(), no.bytes()}, out.bytes());
      for (int64_t i = 0; i < out.size(); ++i) {
        const bool chosen = condition.data<bool>()[SourceIndex(condition.shape(), out.shape(), i)];
        const Tensor& from = chosen ? yes : no;
        ASSERT_EQ(out.data<float>()[i],
                  from.data<float>()[SourceIndex(from.shape(), out.shape(), i)])
            << ToString(full) << ", pattern " << pattern << ", element " << i;
      }
    }
  }
}

}  // namespace
}  // namespace ab::compute
