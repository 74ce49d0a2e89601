#include "compute/conv/convolution.h"

#include <algorithm>
#include <limits>

#include "base/cpu.h"
#include "compute/conv/plain_loops.h"
#include "compute/conv/pool.h"
#include "compute/conv/transposed_convolution.h"
#include "compute/reference.h"

namespace ab::compute {
namespace {

using enum Activation::Kind;

// With as much padding after the input as before it.
WindowAxis Axis(int64_t input, int64_t taps, int64_t padding = 0, int64_t stride = 1,
                int64_t dilation = 1) {
  const int64_t output = (input + 2 * padding - (taps - 1) * dilation - 1) / stride + 1;
  return {input, output, taps, stride, dilation, padding};
}

Window Square(const WindowAxis& axis, int64_t batch = 1) { return {batch, {}, axis, axis}; }

const std::vector<Window> kWindows = {
    Square(Axis(5, 1), 2),
    Square(Axis(5, 1, 0, 2)),
    Square(Axis(9, 3, 1), 2),
    Square(Axis(16, 3, 1, 2)),
    Square(Axis(8, 5, 2)),
    Square(Axis(9, 5, 1, 2)),
    Square(Axis(2, 7, 3)),
    Square(Axis(9, 7, 3)),
    Square(Axis(8, 2, 1, 3, 2)),
    {1, {}, Axis(3, 1), Axis(30, 4, 2)},
    {2, Axis(3, 2, 1), Axis(4, 3, 1, 2), Axis(4, 3, 0)},
};

// Calls visit(output_pixel, input_pixel, tap), straight from the definition.
template <class F>
void ForEachTerm(const Window& w, const F& visit) {
  for (int64_t out = 0; out < w.output_pixels(); ++out) {
    for (int64_t tap = 0; tap < w.taps(); ++tap) {
      int64_t in = 0;
      int64_t scale = 1;
      int64_t position = out;
      int64_t t = tap;
      bool inside = true;
      for (const WindowAxis* a : {&w.width, &w.height, &w.depth}) {
        const int64_t i = position % a->output * a->stride + t % a->taps * a->dilation - a->padding;
        inside = inside && i >= 0 && i < a->input;
        in += i * scale;
        scale *= a->input;
        position /= a->output;
        t /= a->taps;
      }
      if (inside) visit(out, in + position * scale, tap);
    }
  }
}

// Calls visit(output, input, weight) with the indices of each product's elements.
template <class F>
void ForEachProduct(const ConvShape& s, const F& visit) {
  const int64_t inputs = s.group_inputs();
  const int64_t outputs = s.group_outputs();
  ForEachTerm(s.window, [&](int64_t out, int64_t in, int64_t tap) {
    for (int64_t o = 0; o < s.output_channels; ++o) {
      for (int64_t i = 0; i < inputs; ++i) {
        visit(out * s.output_channels + o, in * s.input_channels + o / outputs * inputs + i,
              (tap * inputs + i) * s.output_channels + o);
      }
    }
  });
}

struct Example {
  explicit Example(const ConvShape& s)
      : shape(s),
        input(RandomTensor({s.window.input_pixels(), s.input_channels})),
        filter(RandomTensor({s.window.taps(), s.group_inputs(), s.output_channels})),
        want(Tensor::Zeros(DType::kFloat, {s.window.output_pixels(), s.output_channels})),
        x(input.data<float>()),
        w(filter.data<float>()) {
    float* y = want.data<float>();
    ForEachProduct(s, [&](int64_t out, int64_t in, int64_t k) { y[out] += x[in] * w[k]; });
  }

  void Check(const PackedFilter* packed) const {
    Tensor got(DType::kFloat, want.shape());
    Convolve(shape, x, {w, packed}, got.data<float>());
    EXPECT_TRUE(Close(got, want, 2e-5));
    for (const Activation::Kind kind : {kRelu, kHardSwish}) {
      const RandomEpilogue epilogue(want.shape(), kind);
      Convolve(shape, x, {w, packed}, got.data<float>(), epilogue.get());
      EXPECT_TRUE(Close(got, epilogue.AppliedTo(want), 1e-4));
    }
  }

  ConvShape shape;
  Tensor input;
  Tensor filter;
  Tensor want;
  const float* x;
  const float* w;
};

void CheckForward(const ConvShape& shape) {
  const Example example(shape);
  example.Check(nullptr);
  const PackedFilter packed = PackFilter(shape, ChooseAlgorithm(shape), example.w);
  example.Check(&packed);
  Tensor got(DType::kFloat, example.want.shape());
  PlainConvolve(shape, example.x, example.w, got.data<float>());
  EXPECT_TRUE(Close(got, example.want));
}

void CheckTransposed(const ConvShape& shape) {
  const Example example(shape);
  const float* values = example.want.data<float>();
  Tensor want = Tensor::Zeros(DType::kFloat, example.input.shape());
  float* sums = want.data<float>();
  ForEachProduct(
      shape, [&](int64_t out, int64_t in, int64_t k) { sums[in] += values[out] * example.w[k]; });
  Tensor got(DType::kFloat, want.shape());
  ConvolveTransposed(shape, values, example.w, got.data<float>());
  EXPECT_TRUE(Close(got, want));
}

void ForEachWindow(void (*check)(const ConvShape&), int64_t inputs, int64_t outputs,
                   int64_t groups = 1) {
  for (size_t i = 0; i < kWindows.size(); ++i) {
    SCOPED_TRACE(fmt::format("window {}, {} to {} channels", i, inputs, outputs));
    check({kWindows[i], inputs, outputs, groups});
  }
}

TEST(Convolve, HandlesFewChannels) { ForEachWindow(CheckForward, 3, 17); }
TEST(Convolve, HandlesManyChannels) { ForEachWindow(CheckForward, 67, 5); }
TEST(Convolve, KeepsGroupsApart) { ForEachWindow(CheckForward, 6, 9, 3); }

TEST(Convolve, HandlesDepthwiseFilters) {
  for (const int64_t channels : {2, 5, 16, 37}) {
    ForEachWindow(CheckForward, channels, channels, channels);
  }
  ForEachWindow(CheckForward, 7, 21, 7);
}

TEST(Convolve, PairsDepthwiseLinesWhoseWindowsLeaveTheImage) {
  CheckForward({{2, {}, Axis(4, 2, 3), Axis(8, 3)}, 37, 37, 37});
  CheckForward({{1, {}, Axis(3, 4, 5), Axis(15, 5, 2)}, 37, 37, 37});
}

TEST(Convolve, CutsLargeImagesIntoBlocks) {
  CheckForward({Square(Axis(45, 7, 3, 2)), 3, 8});
  CheckForward({Square(Axis(3, 3, 1)), 530, 3});
}

TEST(Convolve, HandlesPhotos) {
  for (const int64_t outputs : {4, 8, 13, 16, 24, 32}) {
    CheckForward({Square(Axis(37, 3, 1, 2), 2), 3, outputs});
    CheckForward({{1, {}, Axis(6, 2, 3, 1, 2), Axis(19, 5, 2)}, 3, outputs});
  }
}

TEST(Convolve, AgreesWithWinogradsAlgorithm) {
  const ConvShape shapes[] = {{Square(Axis(7, 3, 1)), 16, 16},
                              {Square(Axis(11, 3, 1)), 32, 16},
                              {Square(Axis(13, 3, 1)), 48, 32},
                              {Square(Axis(3, 3, 0), 2), 19, 160},
                              {{2, {}, Axis(21, 3, 1), Axis(14, 3, 2)}, 40, 32}};
  for (const ConvShape& shape : shapes) {
    const Example example(shape);
    for (const ConvAlgorithm algorithm : {ConvAlgorithm::kWinograd2, ConvAlgorithm::kWinograd4}) {
      const PackedFilter packed = PackFilter(shape, algorithm, example.w);
      example.Check(&packed);
    }
    example.Check(nullptr);
  }
}

TEST(ChooseAlgorithm, WeighsWinogradsSavingAgainstItsLargerFilter) {
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(14, 3, 1)), 128, 128}), ConvAlgorithm::kWinograd4);
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(7, 3, 1)), 128, 128}), ConvAlgorithm::kWinograd2);
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(14, 3, 1)), 256, 256}),
            ActiveIsa() == Isa::kAvx512 ? ConvAlgorithm::kWinograd2 : ConvAlgorithm::kWinograd4);
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(7, 3, 1)), 256, 256}),
            ActiveIsa() == Isa::kAvx512 ? ConvAlgorithm::kGemm : ConvAlgorithm::kWinograd2);
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(7, 3, 1)), 512, 512}), ConvAlgorithm::kGemm);
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(3, 3, 1)), 512, 512}), ConvAlgorithm::kGemm);
  EXPECT_EQ(ChooseAlgorithm({Square(Axis(14, 3, 1, 2)), 256, 256}), ConvAlgorithm::kGemm);
}

TEST(Convolve, GivesZerosWhereThereIsOnlyPadding) {
  CheckForward({Square(Axis(2, 2, 4)), 3, 4});
  CheckForward({Square(Axis(2, 3, 9)), 16, 16, 16});
}

TEST(ConvolveTransposed, IsTheAdjointOfConvolve) {
  ForEachWindow(CheckTransposed, 5, 7);
  ForEachWindow(CheckTransposed, 6, 4, 2);
  CheckTransposed({Square(Axis(31, 3, 1, 2), 2), 64, 2});
}

void CheckPooling(const ConvShape& shape) {
  const int64_t channels = shape.input_channels;
  const Window& window = shape.window;
  const Tensor input = RandomTensor({window.input_pixels(), channels});
  const float* x = input.data<float>();
  std::vector<float> most(window.output_pixels() * channels, std::numeric_limits<float>::lowest());
  std::vector<float> mean(most.size());
  std::vector<float> count(window.output_pixels());
  ForEachTerm(window, [&](int64_t out, int64_t, int64_t) { ++count[out]; });
  ForEachTerm(window, [&](int64_t out, int64_t in, int64_t) {
    for (int64_t c = 0; c < channels; ++c) {
      most[out * channels + c] = std::max(most[out * channels + c], x[in * channels + c]);
      mean[out * channels + c] += x[in * channels + c] / count[out];
    }
  });
  Tensor got(DType::kFloat, {std::ssize(most)});
  Pool(Pooling::kMax, window, channels, x, got.data<float>());
  EXPECT_TRUE(Equal(got, Tensor::Vector(most)));
  PlainPool<Pooling::kMax>(window, channels, x, got.data<float>());
  EXPECT_TRUE(Equal(got, Tensor::Vector(most)));
  Pool(Pooling::kAverage, window, channels, x, got.data<float>());
  EXPECT_TRUE(Close(got, Tensor::Vector(mean)));
  PlainPool<Pooling::kAverage>(window, channels, x, got.data<float>());
  EXPECT_TRUE(Close(got, Tensor::Vector(mean)));
}

TEST(Pool, IgnoresPadding) {
  for (const int64_t channels : {1, 6, 19, 70}) ForEachWindow(CheckPooling, channels, channels);
}

}  // namespace
}  // namespace ab::compute
