#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/threads.h"
#include "compute/conv/plain_loops.h"
#include "compute/narrow/attention.h"
#include "compute/narrow/bfloat_winograd.h"
#include "compute/narrow/convolution.h"
#include "compute/narrow/residues.h"

namespace ab::compute {
namespace {

struct NarrowCase {
  explicit NarrowCase(int seed) : random(seed) {
    const auto pick = [&](int64_t least, int64_t most) {
      return std::uniform_int_distribution(least, most)(random);
    };
    const bool is_dense = seed % 3 == 0;
    shape.window.batch = is_dense ? pick(1, 230) : pick(1, 3);
    for (WindowAxis* axis : {&shape.window.height, &shape.window.width}) {
      if (is_dense) break;
      *axis = {.taps = pick(1, 3),
               .stride = pick(1, 3),
               .dilation = pick(1, 2),
               .padding = pick(0, 2) / 2 * pick(1, 2)};
      const int64_t reach = (axis->taps - 1) * axis->dilation + 1;
      axis->input = reach + pick(0, 9);
      axis->output = (axis->input + axis->padding + pick(0, 1) - reach) / axis->stride + 1;
    }
    shape.input_channels = pick(1, 70);
    shape.output_channels = pick(1, 150);
    input = Uniform(shape.window.input_pixels() * shape.input_channels, -1, 3);
    filter = Uniform(depth() * shape.output_channels, -1, 1);
  }

  std::vector<float> Uniform(int64_t count, float least, float greatest) {
    std::vector<float> values(count);
    for (float& x : values) x = std::uniform_real_distribution(least, greatest)(random);
    return values;
  }

  int64_t depth() const { return shape.window.taps() * shape.input_channels; }
  int64_t outputs() const { return shape.window.output_pixels() * shape.output_channels; }

  std::vector<float> Plain() const {
    std::vector<float> output(outputs());
    PlainConvolve(shape, input.data(), filter.data(), output.data());
    return output;
  }

  NarrowWeights Weights(const NarrowKernels& kernels) const {
    return {kernels,
            {filter.data(), depth(), shape.output_channels},
            NarrowWeights::Fit::kRounded,
            true};
  }

  std::vector<float> Narrow(const NarrowKernels& kernels, const Epilogue& epilogue = {}) const {
    std::vector<float> output(outputs());
    ConvolveNarrow(shape, input.data(), Weights(kernels),
                   {{output.data(), shape.output_channels, epilogue}});
    return output;
  }

  std::mt19937 random;
  ConvShape shape;
  std::vector<float> input;
  std::vector<float> filter;
};

class Narrow : public testing::Test {
 protected:
  void SetUp() override {
    std::ranges::copy(NarrowKernelsFor(NarrowType::kBFloat16), std::back_inserter(all_));
  }

  static constexpr int kSeeds = 90;
  const std::vector<const NarrowKernels*> int8_ = NarrowKernelsFor(NarrowType::kInt8);
  std::vector<const NarrowKernels*> all_ = int8_;
};

// These are the values at which a product of bytes in 16 bits would saturate, and those between.
TEST_F(Narrow, IsExactWhereNothingNeedsRounding) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    NarrowCase c(seed);
    if (c.shape.input_channels < 2) continue;
    for (size_t i = 0; float& x : c.input) {
      const size_t channel = i++ % c.shape.input_channels;
      x = channel == 0 ? -55 : channel == 1 || seed % 2 == 0 ? 200 : std::round(x * 50);
    }
    for (float& w : c.filter) w = seed % 2 == 0 ? std::copysign(127.F, w) : std::round(w * 127);
    c.filter[0] = 127;
    for (const NarrowKernels* kernels : all_) {
      EXPECT_EQ(c.Weights(*kernels).fit(), NarrowWeights::Fit::kExact);
      ASSERT_EQ(c.Narrow(*kernels), c.Plain()) << kernels->name << ", seed " << seed;
    }
  }
}

TEST_F(Narrow, FindsTheStepsOfWeightsThatHadFewerBits) {
  NarrowCase c(2);
  const int64_t columns = c.shape.output_channels;
  for (int64_t i = 0; i < std::ssize(c.filter); ++i) {
    const float steps = i < columns ? 1 : std::floor(c.filter[i] * 8);
    c.filter[i] = steps * 0.01F * static_cast<float>(i % columns);
  }
  for (const NarrowKernels* kernels : int8_)
    EXPECT_EQ(c.Weights(*kernels).fit(), NarrowWeights::Fit::kExact);
  c.filter.back() += 0.003F;
  for (const NarrowKernels* kernels : int8_)
    EXPECT_EQ(c.Weights(*kernels).fit(), NarrowWeights::Fit::kRounded);
}

TEST_F(Narrow, ErrsOnlyByItsRoundingAndHasTheEpilogue) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    NarrowCase c(seed);
    const int64_t columns = c.shape.output_channels;
    const auto scale = c.Uniform(columns, -1, 1);
    const auto bias = c.Uniform(columns, -1, 1);
    const auto residual = c.Uniform(c.outputs(), -1, 1);
    const Activation activation{seed % 2 == 0 ? Activation::Kind::kRelu6 : Activation::Kind::kTanh};
    std::vector<float> want = c.Plain();
    for (int64_t i = 0; i < c.outputs(); ++i)
      want[i] = want[i] * scale[i % columns] + bias[i % columns] + residual[i];
    Activate(activation, want.data(), want.data(), c.outputs());
    // Half a step of 4/255 times a weight, and half one of 1/127 times an input, as a random walk.
    const double bound = 0.03 * std::sqrt(c.depth());
    for (const NarrowKernels* kernels : all_) {
      const std::vector<float> got =
          c.Narrow(*kernels, {scale.data(), bias.data(), residual.data(), activation});
      for (int64_t i = 0; i < c.outputs(); ++i)
        ASSERT_NEAR(got[i], want[i], bound) << kernels->name << ", seed " << seed;
    }
  }
}

TEST_F(Narrow, GivesAllTheStepsToWeightsThatLieToOneSide) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    NarrowCase c(seed);
    const int64_t columns = c.shape.output_channels;
    if (c.shape.input_channels < 4) continue;
    for (size_t i = 0; float& x : c.input) {
      const size_t channel = i++ % c.shape.input_channels;
      x = channel == 0 ? -55 : channel == 1 ? 200 : std::round(x * 50);
    }
    // Each column has 255 steps, of a size that is a power of two.
    for (int64_t i = 0; i < std::ssize(c.filter); ++i) {
      const float steps = i < columns       ? -127
                          : i < 2 * columns ? 127
                                            : std::round(c.filter[i] * 127);
      c.filter[i] = std::ldexp(steps + static_cast<float>(i % columns % 7 * 30 - 91),
                               static_cast<int>(i % columns % 3));
    }
    for (const NarrowKernels* kernels : int8_) {
      EXPECT_EQ(c.Weights(*kernels).fit(), NarrowWeights::Fit::kExact);
      ASSERT_EQ(c.Narrow(*kernels), c.Plain()) << kernels->name << ", seed " << seed;
    }
  }
}

TEST_F(Narrow, ErrsFarLessInSixteenBitsAndNeverOverflows) {
  const auto shorts = NarrowKernelsFor(NarrowType::kInt16);
  if (shorts.empty()) GTEST_SKIP() << "this CPU has no VNNI";
  for (int seed = 0; seed < kSeeds; ++seed) {
    NarrowCase c(seed);
    if (seed % 5 == 0) {  // Every product has the greatest size, and one sign.
      std::ranges::fill(c.input, -3.0F);
      std::ranges::fill(c.filter, -1.0F);
    }
    const std::vector<float> want = c.Plain();
    const double bound = seed % 5 == 0 ? 0.01 * static_cast<double>(c.depth())
                                       : 1e-3 * std::sqrt(c.depth()) * (1 + c.depth() / 100.0);
    for (const NarrowKernels* kernels : shorts) {
      const std::vector<float> got = c.Narrow(*kernels);
      ASSERT_EQ(got, c.Narrow(*shorts[0]));
      for (int64_t i = 0; i < c.outputs(); ++i)
        ASSERT_NEAR(got[i], want[i], bound) << kernels->name << ", seed " << seed;
    }
  }
}

TEST_F(Narrow, GivesTheSameBitsWhateverTheKernelsTheThreadsAndTheBatch) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    NarrowCase c(seed);
    const std::vector<float> want = c.Narrow(*int8_[0]);
    const ScopedThreadLimit one(1);
    for (const NarrowKernels* kernels : int8_) {
      if ((kernels->pairs == nullptr) != (int8_[0]->pairs == nullptr)) continue;
      ASSERT_EQ(c.Narrow(*kernels), want) << kernels->name << ", seed " << seed;
    }
    c.shape.window.batch = 1;
    ASSERT_EQ(c.Narrow(*int8_[0]), std::vector(want.begin(), want.begin() + c.outputs()));
  }
}

TEST_F(Narrow, IsExactOverADepthOfSeveralSlices) {
  NarrowCase c(0);
  c.shape = {{61}, 4500, 70};
  c.input = c.Uniform(61L * 4500, -4, 4);
  c.filter = c.Uniform(4500L * 70, -127, 127);
  for (std::vector<float>* values : {&c.input, &c.filter})
    for (float& x : *values) x = std::round(x);
  for (int64_t row = 0; row < 61; ++row) {
    c.input[row * 4500 + 4400] = -55;
    c.input[row * 4500 + 4401] = 200;
  }
  for (const NarrowKernels* kernels : all_)
    ASSERT_EQ(c.Narrow(*kernels), c.Plain()) << kernels->name;
}

TEST_F(Narrow, MakesUpForWhatRoundedWeightsDoToEachImagesMean) {
  constexpr int64_t kPixels = 7L * 9;
  for (const int64_t taps : {1, 3}) {
    NarrowCase c(0);
    const WindowAxis down{6 + taps, 7, taps}, across{8 + taps, 9, taps};
    c.shape = {{3, {}, down, across}, 101, 83};
    c.filter = c.Uniform(c.depth() * 83, -1, 1);
    // Each image is flat, and lies on its grid.
    c.input.clear();
    for (int image = 0; image < 3; ++image) {
      std::vector<float> pixel = c.Uniform(101, 0, 70);
      for (float& x : pixel) x = std::round(x);
      pixel[0] = 255;
      for (int64_t i = 0; i < down.input * across.input; ++i)
        c.input.insert(c.input.end(), pixel.begin(), pixel.end());
    }
    const auto scale = c.Uniform(83, 1, 2);
    const auto bias = c.Uniform(83, -99, 99);
    const Epilogue epilogue{scale.data(), bias.data()};
    const std::vector<float> plain = c.Plain();
    const auto error = [&](const std::vector<float>& got) {
      double sum = 0;
      for (size_t i = 0; i < got.size(); ++i)
        sum = std::hypot(sum, got[i] - (plain[i] * scale[i % 83] + bias[i % 83]));
      return sum;
    };
    for (const NarrowKernels* kernels : int8_) {
      const NarrowWeights weights = c.Weights(*kernels);
      ASSERT_TRUE(ResiduesPay(c.shape, weights));
      const PackedBlock residues = PackResidues(c.shape, c.filter.data(), weights);
      std::vector<float> all(c.outputs()), last(kPixels * 83);
      ConvolveWithResidues(c.shape, c.input.data(), weights, residues, {all.data(), 83, epilogue});
      EXPECT_LT(error(all), error(c.Narrow(*kernels, epilogue)) / 4) << kernels->name;
      ConvolveWithResidues({{1, {}, down, across}, 101, 83}, &c.input[c.input.size() / 3 * 2],
                           weights, residues, {last.data(), 83, epilogue});
      EXPECT_EQ(last, std::vector(all.end() - std::ssize(last), all.end())) << kernels->name;
    }
  }
}

TEST_F(Narrow, IsExactByWinogradsMethodWhereBFloatsHoldItsPoints) {
  const auto kernels = NarrowKernelsFor(NarrowType::kBFloat16);
  if (kernels.empty()) GTEST_SKIP() << "this CPU has no bfloat16";
  for (const int64_t batch : {1, 3}) {
    NarrowCase c(0);
    c.shape = {{batch, {}, {9, 9, 3, 1, 1, 1}, {13, 11, 3}}, 130, 128};
    c.input = c.Uniform(c.shape.window.input_pixels() * 130, -20, 20);
    c.filter = c.Uniform(c.depth() * 128, -9, 9);
    for (std::vector<float>* values : {&c.input, &c.filter})
      for (float& x : *values) x = std::round(x);
    ASSERT_TRUE(BFloatWinogradPays(*kernels[0], c.shape));
    std::vector<float> got(c.outputs());
    ConvolveBFloatsByWinograd(c.shape, c.input.data(),
                              TransformToBFloats(*kernels[0], c.shape, c.filter.data()),
                              {got.data(), 128});
    EXPECT_EQ(got, c.Plain());
  }
}

TEST_F(Narrow, AttendsAsFloatsDoThoughTheKeysShareALargePart) {
  constexpr int64_t kQueries = 50, kDepth = 33;
  // With few keys the scores are normalized, and with many the results.
  for (const int64_t keys : {131, 331}) {
    NarrowCase c(0);
    const auto query = c.Uniform(kQueries * kDepth, -1, 1);
    const auto key = c.Uniform(keys * kDepth, 99, 101);
    const auto value = c.Uniform(keys * kDepth, -1, 1);
    const auto mask = c.Uniform(keys, -3, 0);
    const AttentionHead head{{query.data(), kQueries, kDepth},
                             {key.data(), keys, kDepth},
                             {value.data(), keys, kDepth},
                             {mask.data(), kQueries, keys, 0},
                             0.5F};
    std::vector<float> want(query.size()), got(query.size());
    Attend(head, want.data(), kDepth);
    for (const NarrowKernels* kernels : all_) {
      AttendNarrow(*kernels, head, got.data(), kDepth);
      EXPECT_NE(got, want);
      for (size_t i = 0; i < want.size(); ++i) ASSERT_NEAR(got[i], want[i], 0.01) << kernels->name;
    }
  }
}

TEST_F(Narrow, DoesNotHideWhatIsNotFinite) {
  std::ranges::copy(NarrowKernelsFor(NarrowType::kInt16), std::back_inserter(all_));
  for (const float bad : {NAN, INFINITY}) {
    NarrowCase c(0);
    ASSERT_GT(c.shape.window.batch, 1);
    c.input.back() = bad;
    for (const NarrowKernels* kernels : all_) {
      const std::vector<float> got = c.Narrow(*kernels);
      EXPECT_TRUE(std::isfinite(got.front()));
      EXPECT_FALSE(std::isfinite(got.back())) << kernels->name;
    }
    c.filter.back() = bad;
    for (const NarrowKernels* kernels : all_) {
      EXPECT_EQ(c.Weights(*kernels).fit() == NarrowWeights::Fit::kNone,
                kernels->type != NarrowType::kBFloat16);
    }
  }
}

}  // namespace
}  // namespace ab::compute
