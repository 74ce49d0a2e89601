// The speed of GEMM and convolution on the layers of common models, on one thread, beside the most
// that the core can do. Winograd's layers can pass that, as they are credited with the
// multiplications that they avoid.
//
//   bench_kernels [TEXT]    Only the layers whose names hold TEXT.
//
// "warm" repeats one layer. "cold" takes the weights from memory, as in a model that is larger than
// the caches. "unpacked" is for weights that change. Times are the thread's own, and the best of
// several, so a busy machine disturbs them little.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string_view>
#include <vector>

#include "base/threads.h"
#include "compute/conv/convolution.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// Does nothing but independent multiply-adds, and returns how many operations that was.
double MultiplyAdds(float* sink) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int kChains = 12;
  constexpr int kSteps = 10'000;
  const hn::ScalableTag<float> d;
  const auto x = hn::Set(d, *sink);
  hn::Vec<decltype(d)> sums[kChains];
  HWY_UNROLL(12)
  for (int i = 0; i < kChains; ++i) sums[i] = hn::Set(d, static_cast<float>(i));
  for (int step = 0; step < kSteps; ++step) {
    HWY_UNROLL(12)
    for (auto& sum : sums) sum = hn::MulAdd(sum, x, x);
  }
  HWY_UNROLL(12)
  for (const auto& sum : sums) *sink += hn::GetLane(sum);
  return 2.0 * kChains * kSteps * static_cast<double>(hn::Lanes(d));
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {
namespace {

struct Layer {
  const char* name;
  ConvShape shape;
};

// A square image with 'SAME' padding.
ConvShape Conv(int64_t size, int64_t taps, int64_t stride, int64_t inputs, int64_t outputs) {
  const WindowAxis axis{size, CeilDiv(size, stride), taps, stride, 1, taps / 2};
  return {{1, {}, axis, axis}, inputs, outputs};
}

ConvShape Depthwise(int64_t size, int64_t taps, int64_t stride, int64_t channels) {
  return {Conv(size, taps, stride, 1, 1).window, channels, channels, channels};
}

ConvShape Dense(int64_t rows, int64_t depth, int64_t columns) { return {{rows}, depth, columns}; }

const Layer kLayers[] = {
    {"resnet stem", Conv(224, 7, 2, 3, 64)},
    {"resnet 56 3x3 64", Conv(56, 3, 1, 64, 64)},
    {"resnet 28 3x3 128", Conv(28, 3, 1, 128, 128)},
    {"resnet 14 3x3 256", Conv(14, 3, 1, 256, 256)},
    {"resnet 7 3x3 512", Conv(7, 3, 1, 512, 512)},
    {"resnet 56 1x1 64-256", Conv(56, 1, 1, 64, 256)},
    {"resnet 56 1x1 256-64", Conv(56, 1, 1, 256, 64)},
    {"resnet 56 1x1/2 256-512", Conv(56, 1, 2, 256, 512)},
    {"resnet 28 1x1 128-512", Conv(28, 1, 1, 128, 512)},
    {"resnet 14 1x1 1024-256", Conv(14, 1, 1, 1024, 256)},
    {"resnet 7 1x1 512-2048", Conv(7, 1, 1, 512, 2048)},
    {"resnet 7 1x1 2048-512", Conv(7, 1, 1, 2048, 512)},
    {"resnet logits", Dense(1, 2048, 1000)},
    {"mobilenet stem", Conv(224, 3, 2, 3, 32)},
    {"mobilenet 112 1x1 32-16", Conv(112, 1, 1, 32, 16)},
    {"mobilenet 112 1x1 16-96", Conv(112, 1, 1, 16, 96)},
    {"mobilenet 56 1x1 24-144", Conv(56, 1, 1, 24, 144)},
    {"mobilenet 56 1x1 144-24", Conv(56, 1, 1, 144, 24)},
    {"mobilenet 14 1x1 96-576", Conv(14, 1, 1, 96, 576)},
    {"mobilenet 7 1x1 960-160", Conv(7, 1, 1, 960, 160)},
    {"mobilenet 112 dw 32", Depthwise(112, 3, 1, 32)},
    {"mobilenet 112 dw/2 96", Depthwise(112, 3, 2, 96)},
    {"mobilenet 56 dw 144", Depthwise(56, 3, 1, 144)},
    {"mobilenet 14 dw 384", Depthwise(14, 3, 1, 384)},
    {"mobilenet 7 dw 960", Depthwise(7, 3, 1, 960)},
    {"efficientnet 28 dw5 240", Depthwise(28, 5, 1, 240)},
    {"minilm 384-384", Dense(128, 384, 384)},
    {"minilm 384-1536", Dense(128, 384, 1536)},
    {"minilm 1536-384", Dense(128, 1536, 384)},
    {"minilm scores", Dense(128, 32, 128)},
    {"minilm context", Dense(128, 128, 32)},
    {"lstm 256-1024", Dense(1, 256, 1024)},
    {"lstm batch 32", Dense(32, 256, 1024)},
    {"mlp 64-64", Dense(1, 64, 64)},
    {"mlp 64-10", Dense(1, 64, 10)},
    {"square 1024", Dense(1024, 1024, 1024)},
    {"column 512", Dense(512, 512, 1)},
};

double ThreadSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

// Of one call.
double BestSeconds(FunctionRef<void()> run) {
  constexpr double kShortestTrial = 1e-3;
  constexpr int kTrials = 9;
  const auto time = [&](int64_t calls) {
    const double start = ThreadSeconds();
    for (int64_t i = 0; i < calls; ++i) run();
    return ThreadSeconds() - start;
  };
  run();
  int64_t calls = 1;
  while (time(calls) < kShortestTrial) calls *= 2;
  double best = time(calls);
  for (int i = 1; i < kTrials; ++i) best = std::min(best, time(calls));
  return best / static_cast<double>(calls);
}

AlignedArray<float> Filled(int64_t size) {
  AlignedArray<float> values(size);
  for (int64_t i = 0; i < size; ++i) values[i] = static_cast<float>(i % 13 - 6) / 16;
  return values;
}

void Measure(const Layer& layer, double peak) {
  constexpr int64_t kMoreThanAnyCache = 24 << 20;  // In floats.
  constexpr int64_t kMostCopies = 256;
  const ConvShape& shape = layer.shape;
  const int64_t weights = shape.window.taps() * shape.group_inputs() * shape.output_channels;
  const AlignedArray<float> input = Filled(shape.window.input_pixels() * shape.input_channels);
  const AlignedArray<float> filter = Filled(weights);
  const AlignedArray<float> bias = Filled(shape.output_channels);
  AlignedArray<float> output = Filled(shape.window.output_pixels() * shape.output_channels);
  const auto pack = [&] { return PackFilter(shape, ChooseAlgorithm(shape), filter.data()); };
  const auto run = [&](const PackedFilter* packed) {
    Convolve(shape, input.data(), {filter.data(), packed}, output.data(),
             {.bias = bias.data(), .activation = {Activation::Kind::kRelu}});
  };

  std::vector<PackedFilter> copies;
  const int64_t count = CeilDiv(kMoreThanAnyCache, weights);
  std::generate_n(std::back_inserter(copies), count <= kMostCopies ? count : 1, pack);
  size_t next = 0;
  const double warm = BestSeconds([&] { run(copies.data()); });
  const double cold = BestSeconds([&] { run(&copies[++next % copies.size()]); });
  const double unpacked = BestSeconds([&] { run(nullptr); });
  const double packing = BestSeconds([&] { pack(); });
  const double work = 2e-9 * static_cast<double>(weights * shape.window.output_pixels());
  std::printf("%-26s %9.2f %7.1f %5.0f%% %7.1f %9.1f %9.1f\n", layer.name, warm * 1e6, work / warm,
              100 * work / warm / peak, work / cold, work / unpacked, packing * 1e6);
}

void MeasureAll(std::string_view text) {
  const ScopedThreadLimit one_thread(1);
  const ScopedFloatMode float_mode;
  double operations = 0;
  const double seconds = BestSeconds([&] {
    float sink = 0.5F;
    operations = AB_DISPATCH(MultiplyAdds)(&sink);
  });
  const double peak = 1e-9 * operations / seconds;
  std::printf("%s, peak %.1f GFLOP/s\n", ToString(ActiveIsa()).data(), peak);
  std::printf("%-26s %9s %7s %6s %7s %9s %9s\n", "", "warm us", "GFLOP/s", "peak", "cold",
              "unpacked", "pack us");
  for (const Layer& layer : kLayers) {
    if (std::string_view(layer.name).find(text) != std::string_view::npos) Measure(layer, peak);
  }
}

}  // namespace
}  // namespace ab::compute

int main(int argc, char** argv) { ab::compute::MeasureAll(argc > 1 ? argv[1] : ""); }
#endif
