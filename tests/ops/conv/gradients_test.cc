#include <cmath>
#include <numeric>

#include "ops/literals.h"

namespace ab {
namespace {

Tensor SizesOf(const Tensor& tensor) {
  return Tensor::OfIntegers(DType::kInt32, {tensor.rank()}, tensor.shape());
}

double Dot(const Tensor& a, const Tensor& b) {
  const std::vector<double> x = ToDoubles(a);
  const std::vector<double> y = ToDoubles(b);
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

// The gradient dx of y = f(x), for a linear f, is its adjoint: <x, dx> = <y, dy> for any x and dy.
void ExpectAdjoint(const Tensor& x, const Tensor& dx, const Tensor& y, const Tensor& dy) {
  ASSERT_EQ(dx.shape(), x.shape());
  EXPECT_NEAR(Dot(x, dx), Dot(y, dy), 1e-4 * std::sqrt(Dot(y, y)));
}

void ExpectConvGradients(const std::string& op, const std::string& version, const Shape& input,
                         const Shape& filter, const Attrs& attrs) {
  for (const DType type : {DType::kFloat, DType::kDouble}) {
    SCOPED_TRACE(fmt::format("{} of {} {} with {}", op, type, input, filter));
    const Tensor x = RandomTensor(input, type);
    const Tensor w = RandomTensor(filter, type);
    const Tensor y = RunOp(op, {x, w}, attrs);
    const Tensor dy = RandomTensor(y.shape(), type);
    ExpectAdjoint(w, RunOp(op + "BackpropFilter" + version, {x, SizesOf(w), dy}, attrs), y, dy);
    ExpectAdjoint(x, RunOp(op + "BackpropInput" + version, {SizesOf(x), w, dy}, attrs), y, dy);
  }
}

Attrs Same(const Ints& strides) { return {{"strides", strides}, {"padding", std::string("SAME")}}; }

Attrs With(Attrs attrs, std::string_view name, AttrValue value) {
  attrs.Set(name, std::move(value));
  return attrs;
}

TEST(ConvGradients, AreAdjointsInTwoDimensions) {
  const Attrs strided = Same({1, 2, 3, 1});
  ExpectConvGradients("Conv2D", "", {2, 7, 9, 3}, {3, 2, 3, 5}, strided);
  ExpectConvGradients("Conv2D", "", {2, 7, 9, 6}, {3, 2, 2, 9}, strided);  // Groups.
  ExpectConvGradients("Conv2D", "", {0, 7, 9, 3}, {3, 2, 3, 5}, strided);
  const Attrs dense = Same({1, 1, 1, 1});
  ExpectConvGradients("Conv2D", "", {2, 19, 17, 67}, {3, 3, 67, 3}, dense);  // Several bands.
  ExpectConvGradients(
      "Conv2D", "", {2, 3, 7, 9}, {2, 3, 3, 4},
      With(With(dense, "data_format", std::string("NCHW")), "dilations", Ints{1, 1, 2, 3}));
}

TEST(ConvGradients, AreAdjointsDepthwise) {
  for (const int64_t copies : {1, 3}) {
    ExpectConvGradients("DepthwiseConv2dNative", "", {2, 31, 29, 37}, {3, 3, 37, copies},
                        Same({1, 2, 2, 1}));
  }
  ExpectConvGradients("DepthwiseConv2dNative", "", {2, 5, 7, 9}, {2, 3, 5, 2},
                      With(Same({1, 1, 1, 1}), "data_format", std::string("NCHW")));
}

TEST(ConvGradients, AreAdjointsInThreeDimensions) {
  ExpectConvGradients("Conv3D", "V2", {2, 5, 4, 7, 3}, {3, 2, 3, 3, 5}, Same({1, 2, 1, 3, 1}));
}

TEST(ConvGradients, RefuseAGradientOfAnotherShape) {
  EXPECT_TRUE(Refuses("Conv2DBackpropFilter",
                      {Iota({1, 4, 4, 1}), Vec<int32_t>({1, 1, 1, 1}), Iota({1, 3, 4, 1})},
                      "gives [1,4,4,1]", Same({1, 1, 1, 1})));
}

TEST(Volumes, AreConvolvedAndPooledAlongAllThreeAxes) {
  const Tensor x = Iota({1, 3, 2, 2, 1});
  const Attrs attrs = Same({1, 2, 2, 2, 1});
  const Attrs pool = With(attrs, "ksize", Ints{1, 2, 2, 2, 1});
  const Shape shape = {1, 2, 1, 1, 1};
  EXPECT_TRUE(Close(RunOp("Conv3D", {x, Iota({2, 2, 2, 1, 1})}, attrs),
                    Tensor::Of<float>(shape, {140, 62})));
  EXPECT_TRUE(Close(RunOp("MaxPool3D", {x}, pool), Tensor::Of<float>(shape, {7, 11})));
  EXPECT_TRUE(Close(RunOp("AvgPool3D", {x}, pool), Tensor::Of<float>(shape, {3.5, 9.5})));
}

void ExpectPoolGradients(const std::string& suffix, const Shape& input, const Attrs& attrs) {
  const Tensor x = RandomTensor(input);
  const Tensor mean = RunOp("AvgPool" + suffix, {x}, attrs);
  const Tensor max = RunOp("MaxPool" + suffix, {x}, attrs);
  const Tensor dy = RandomTensor(mean.shape());
  ExpectAdjoint(x, RunOp("AvgPool" + suffix + "Grad", {SizesOf(x), dy}, attrs), mean, dy);
  ExpectAdjoint(x, RunOp("MaxPool" + suffix + "Grad", {x, max, dy}, attrs), max, dy);
}

TEST(PoolGradients, AreAdjoints) {
  ExpectPoolGradients("", {2, 7, 8, 5}, With(Same({1, 2, 1, 1}), "ksize", Ints{1, 3, 2, 1}));
  ExpectPoolGradients("", {2, 5, 7, 8},
                      With(With(Same({1, 1, 2, 2}), "ksize", Ints{1, 1, 3, 3}), "data_format",
                           std::string("NCHW")));
  ExpectPoolGradients("3D", {2, 5, 4, 3, 2},
                      With(Same({1, 2, 2, 1, 1}), "ksize", Ints{1, 3, 2, 2, 1}));
}

TEST(MaxPoolGradV2, GivesATieToTheFirst) {
  const auto line = [](std::initializer_list<float> values) {
    return Vec(values).Reshaped({1, 1, std::ssize(values), 1});
  };
  EXPECT_TRUE(Equal(RunOp("MaxPoolGradV2",
                          {line({1, 5, 5}), line({5, 5}), line({1, 2}), Vec<int32_t>({1, 1, 2, 1}),
                           Vec<int32_t>({1, 1, 1, 1})},
                          {{"padding", std::string("VALID")}}),
                    line({0, 3, 0})));
}

TEST(MaxPoolWithArgmax, CountsFromTheImageOrFromTheBatch) {
  const Tensor x = Tensor::Of<float>({2, 1, 2, 2}, {1, 4, 3, 2, 8, 5, 7, 6});
  const Attrs attrs = With(Same({1, 1, 2, 1}), "ksize", Ints{1, 1, 2, 1});
  const Shape shape = {2, 1, 1, 2};
  const std::vector<Tensor> got = RunOpAll("MaxPoolWithArgmax", {x}, attrs);
  EXPECT_TRUE(Equal(got[0], Tensor::Of<float>(shape, {3, 4, 8, 6})));
  EXPECT_TRUE(Equal(got[1], Tensor::Of<int64_t>(shape, {2, 1, 0, 3})));
  EXPECT_TRUE(
      Equal(RunOpAll("MaxPoolWithArgmax", {x}, With(attrs, "include_batch_in_index", true))[1],
            Tensor::Of<int64_t>(shape, {2, 1, 4, 7})));
}

TEST(Dilation2D, TakesTheLargestSum) {
  EXPECT_TRUE(Equal(RunOp("Dilation2D",
                          {Tensor::Of<int32_t>({1, 1, 4, 1}, {1, 9, 2, 3}),
                           Tensor::Of<int32_t>({1, 2, 1}, {0, 5})},
                          With(Same({1, 1, 1, 1}), "rates", Ints{1, 1, 2, 1})),
                    Tensor::Of<int32_t>({1, 1, 4, 1}, {14, 7, 9, 2})));
}

TEST(LRN, EqualsAPlainLoop) {
  constexpr int64_t kChannels = 21;
  const Tensor x = RandomTensor({1, 2, 3, kChannels});
  const float* in = x.data<float>();
  for (const int64_t radius : {0, 2, 100}) {
    Tensor want(DType::kFloat, x.shape());
    for (int64_t i = 0; i < x.size(); ++i) {
      float sum = 0;
      for (int64_t j = i - i % kChannels; j / kChannels == i / kChannels; ++j) {
        if (std::abs(i - j) <= radius) sum += in[j] * in[j];
      }
      want.data<float>()[i] = in[i] / std::pow(2 + 0.5F * sum, 0.75F);
    }
    EXPECT_TRUE(
        Close(RunOp("LRN", {x},
                    {{"depth_radius", radius}, {"bias", 2.0F}, {"alpha", 0.5F}, {"beta", 0.75F}}),
              want));
  }
}

// There is no LRN in double, so the step is large.
TEST(LRNGrad, EqualsFiniteDifferences) {
  constexpr float kStep = 1.0F / 128;
  const Attrs attrs = {
      {"depth_radius", int64_t{2}}, {"bias", 2.0F}, {"alpha", 0.5F}, {"beta", 0.75F}};
  const Tensor x = RandomTensor({1, 1, 2, 9});
  const Tensor dy = RandomTensor(x.shape());
  const auto loss = [&](int64_t moved, float step) {
    Tensor near = x.Clone();
    near.data<float>()[moved] += step;
    const Tensor y = RunOp("LRN", {near}, attrs);
    return std::inner_product(y.data<float>(), y.data<float>() + y.size(), dy.data<float>(), 0.0);
  };
  const Tensor dx = RunOp("LRNGrad", {dy, x, RunOp("LRN", {x}, attrs)}, attrs);
  for (int64_t i = 0; i < x.size(); ++i)
    EXPECT_NEAR(dx.data<float>()[i], (loss(i, kStep) - loss(i, -kStep)) / (2 * kStep), 1e-4);
  EXPECT_TRUE(Refuses("LRNGrad", {dy, x, RandomTensor({1, 1, 2, 8})}, "'output_image' is"));
}

}  // namespace
}  // namespace ab
