#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "compute/conv/plain_loops.h"
#include "compute/narrow/convolution.h"
#include "compute/narrow/depthwise.h"
#include "compute/narrow/winograd.h"

namespace ab::compute {
namespace {

// Whole numbers throughout, so that plain loops in double give the exact result.
class ByteCase {
 public:
  explicit ByteCase(int seed) : random_(seed), seed_(seed) {
    shape.window.batch = Pick(1, 2);
    for (WindowAxis* axis : {&shape.window.height, &shape.window.width}) {
      *axis = {
          .taps = Pick(1, 5), .stride = Pick(1, 3), .dilation = Pick(1, 2), .padding = Pick(0, 2)};
      Size(*axis, Pick(0, 17));
    }
    shape.input_channels = Pick(1, 40);
    shape.output_channels = Pick(1, 80);
  }

  int64_t Pick(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }

  void Size(WindowAxis& axis, int64_t more) {
    const int64_t reach = (axis.taps - 1) * axis.dilation + 1;
    axis.input = reach + more;
    axis.output = (axis.input + axis.padding + Pick(0, 1) - reach) / axis.stride + 1;
  }

  // By turns, the inputs suit each way to multiply: with few large bytes or many, of one sign or
  // two.
  void Fill(int least_weight, int greatest_weight) {
    grid_ = {0.5F, seed_ % 2 == 0 ? 0 : static_cast<int>(Pick(60, 200))};
    input_.resize(shape.window.input_pixels() * shape.input_channels);
    for (uint8_t& x : input_) {
      const bool is_wild = seed_ % 4 >= 2 || Pick(0, 60) == 0;
      x = is_wild ? std::clamp<int64_t>(Pick(-90, 345), 0, 255)
                  : std::max<int64_t>(0, grid_.zero + Pick(-55, 55));
    }
    filter_.resize(shape.window.taps() * shape.group_inputs() * shape.output_channels);
    for (float& w : filter_)
      w = static_cast<float>(std::clamp<int64_t>(Pick(least_weight - 50, greatest_weight + 50),
                                                 least_weight, greatest_weight));
    filter_[0] = 1;
    bias_.resize(shape.output_channels);
    for (float& b : bias_) b = static_cast<float>(Pick(-3000, 3000));
  }

  NarrowWeights Weights(const NarrowKernels& kernels) const {
    return {kernels,
            {filter_.data(), std::ssize(filter_) / shape.output_channels, shape.output_channels}};
  }

  template <class F>
  testing::AssertionResult IsExact(const F& convolve) const {
    std::vector<double> x(input_.size());
    std::ranges::transform(input_, x.begin(), [&](int n) { return (n - grid_.zero) * 0.5; });
    const std::vector<double> filter(filter_.begin(), filter_.end());
    std::vector<double> want(shape.window.output_pixels() * shape.output_channels);
    PlainConvolve(shape, x.data(), filter.data(), want.data());

    std::vector<float> floats(want.size());
    std::vector<uint8_t> bytes(want.size());
    const Rounding rounding{1.F / 512, -101, 140, 512};
    convolve(Bytes{input_.data(), grid_}, {{floats.data(), shape.output_channels}});
    convolve(Bytes{input_.data(), grid_},
             {{nullptr,
               shape.output_channels,
               {.bias = bias_.data(), .activation = {Activation::Kind::kRound, 0, rounding}}},
              bytes.data()});
    for (size_t i = 0; i < want.size(); ++i) {
      const double byte =
          101 + std::clamp(std::rint((want[i] + bias_[i % bias_.size()]) / 512), -101.0, 140.0);
      if (floats[i] != static_cast<float>(want[i]) || bytes[i] != byte)
        return testing::AssertionFailure()
               << "seed " << seed_ << ", output " << i << ": " << floats[i] << " and " << +bytes[i]
               << " should be " << want[i] << " and " << byte;
    }
    return testing::AssertionSuccess();
  }

  ConvShape shape;

 private:
  std::mt19937 random_;
  int seed_;
  ByteGrid grid_;
  std::vector<uint8_t> input_;
  std::vector<float> filter_;
  std::vector<float> bias_;
};

TEST(ByteConvolution, IsExactWithEveryTableAndAnyZeroOfTheWeights) {
  for (int seed = 0; seed < 72; ++seed) {
    ByteCase c(seed);
    if (seed % 8 == 1) c.shape.output_channels = 16 * c.Pick(1, 8);
    const int least = seed % 3 == 0 ? static_cast<int>(c.Pick(-254, 0)) : -128;
    c.Fill(least, least + 255);
    for (const NarrowKernels* kernels : NarrowKernelsFor(NarrowType::kInt8)) {
      const NarrowWeights weights = c.Weights(*kernels);
      ASSERT_TRUE(c.IsExact([&](Bytes x, const NarrowOutput& out) {
        ConvolveBytes(c.shape, x, weights, out);
      })) << kernels->name;
    }
  }
}

TEST(ByteConvolution, IsExactDepthwise) {
  for (int seed = 0; seed < 120; ++seed) {
    ByteCase c(seed);
    if (seed % 10 == 1) c.Size(c.shape.window.width, 200);
    if (seed % 10 == 2) c.shape.output_channels = 16 * c.Pick(1, 10);
    c.shape.groups = c.shape.input_channels = c.shape.output_channels;
    c.Fill(seed % 3 == 0 ? -40 : -128, seed % 3 == 0 ? 215 : 127);
    ASSERT_TRUE(ByteDepthwise::Serves(c.shape));
    const NarrowWeights weights = c.Weights(*NarrowKernelsFor(NarrowType::kInt8)[0]);
    const ByteDepthwise depthwise(c.shape, weights);
    ASSERT_TRUE(
        c.IsExact([&](Bytes x, const NarrowOutput& out) { depthwise.Run(x, weights, out); }));
  }
}

TEST(ByteConvolution, IsExactDepthwiseWithThreeByThreeTaps) {
  for (int seed = 0; seed < 100; ++seed) {
    ByteCase c(seed);
    for (WindowAxis* axis : {&c.shape.window.height, &c.shape.window.width}) {
      *axis = {.taps = 3, .stride = c.Pick(1, 2), .padding = c.Pick(0, 3)};
      if (seed % 7 == 0) c.shape.window.height.dilation = 2;
      c.Size(*axis, c.Pick(0, seed % 10 == 0 ? 60 : 9));
    }
    c.shape.groups = c.shape.input_channels = c.shape.output_channels =
        seed % 2 == 0 ? c.Pick(2, 140) : 8 * c.Pick(1, 18);
    c.Fill(-128, 127);
    const NarrowWeights weights = c.Weights(*NarrowKernelsFor(NarrowType::kInt8)[0]);
    const ByteDepthwise depthwise(c.shape, weights);
    ASSERT_TRUE(
        c.IsExact([&](Bytes x, const NarrowOutput& out) { depthwise.Run(x, weights, out); }));
  }
}

TEST(ByteConvolution, IsExactByWinogradsMethod) {
  for (int seed = 0; seed < 16; ++seed) {
    ByteCase c(seed);
    for (WindowAxis* axis : {&c.shape.window.height, &c.shape.window.width}) {
      *axis = {.taps = 3, .padding = c.Pick(0, 1)};
      c.Size(*axis, c.Pick(0, 24));
    }
    c.shape.input_channels = 32 * c.Pick(1, 2);
    c.Fill(-128, 127);
    for (const NarrowKernels* kernels : NarrowKernelsFor(NarrowType::kInt8)) {
      if (kernels->wide == nullptr) continue;
      const NarrowWeights weights = c.Weights(*kernels);
      const PackedBlock filter = TransformSteps(c.shape, weights, seed < 8 ? 2 : 4);
      ASSERT_TRUE(c.IsExact([&](Bytes x, const NarrowOutput& out) {
        ConvolveBytesByWinograd(c.shape, x, weights, filter, out);
      })) << kernels->name;
    }
  }
}

TEST(ByteConvolution, TakesSmallerTilesWhereTheLargeOnesCouldOverflow) {
  ByteCase c(0);
  c.shape = {{.height = {64, 62, 3}, .width = {64, 62, 3}}, 128, 32};
  const NarrowKernels& kernels = *NarrowKernelsFor(NarrowType::kInt8).back();
  c.Fill(-127, 127);
  EXPECT_EQ(ChooseByteWinogradTile(c.shape, c.Weights(kernels)), 4);
  c.Fill(120, 127);
  EXPECT_EQ(ChooseByteWinogradTile(c.shape, c.Weights(kernels)), 2);
}

TEST(ByteArithmetic, RoundsToEvenAndSaturatesAtAnyLength) {
  const Rounding rounding{2, -7, 200, 0.5F};
  for (const int count : {1, 15, 64, 301}) {
    std::vector<float> values(count);
    for (int i = 0; i < count; ++i)
      values[i] = i % 50 == 9 ? 1e20F : static_cast<float>(i - 20) * 0.75F;
    std::vector<uint8_t> bytes(count), sums(count);
    std::vector<float> back(count);
    ToBytes(values.data(), count, rounding, bytes.data());
    FromBytes({bytes.data(), GridOf(rounding)}, count, back.data());
    AddBytes({bytes.data(), GridOf(rounding)}, {bytes.data(), {0.25F, 100}}, count, rounding,
             sums.data());
    const auto steps = [](float x) { return std::clamp(std::rint(2 * x), -7.F, 200.F); };
    for (int i = 0; i < count; ++i) {
      ASSERT_EQ(back[i], steps(values[i]) / 2) << i;
      ASSERT_EQ(sums[i], 7 + steps(back[i] + static_cast<float>(bytes[i] - 100) / 4)) << i;
    }
  }
}

TEST(ByteArithmetic, LooksEveryValueUpAtAnyLength) {
  std::array<uint8_t, kByteValues> table{};
  for (int i = 0; i < kByteValues; ++i) table[i] = static_cast<uint8_t>(37 * i + 11);
  const ByteSoftmax softmax(0.05);
  for (const int count : {1, 15, 64, 701}) {
    std::vector<uint8_t> bytes(count), found(count);
    for (int i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>(7 * i + i / 256);
    std::vector<float> shares(count);
    MapBytes(bytes.data(), count, table.data(), found.data());
    softmax.OfRow(bytes.data(), count, shares.data());
    double sum = 0;
    for (const uint8_t byte : bytes) sum += std::exp(0.05 * byte);
    for (int i = 0; i < count; ++i) {
      ASSERT_EQ(found[i], table[bytes[i]]) << i;
      ASSERT_NEAR(shares[i] * sum / std::exp(0.05 * bytes[i]), 1, 2e-4) << i;
    }
  }
}

}  // namespace
}  // namespace ab::compute
