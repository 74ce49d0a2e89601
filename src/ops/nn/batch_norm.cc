// Batch normalisation and its gradient. Keras 2 also writes layer normalisation this way: in
// training mode, with each row as a channel.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/memory.h"
#include "base/threads.h"
#include "compute/reduce/normalize.h"
#include "compute/reduce/reduce.h"
#include "framework/op.h"

namespace ab {
namespace {

using compute::AxisSplit;

constexpr double kCyclesPerElement = 0.4;
constexpr double kCyclesPerRun = 20;

int ChannelAxis(const Site& site, const Shape& x) {
  const std::string& format = site.attrs().GetString("data_format");
  Require(x.rank() == 4 || x.rank() == std::ssize(format), "x is {}, which is not {}", x, format);
  return format[1] == 'C' ? 1 : x.rank() - 1;
}

// Checks that the inputs from `first` to `last` have an element for each channel of `x`. Output 0
// is like x, and the `vectors` after it are like those inputs.
void SetShapes(Inference& c, Shape x, int first, int last, int vectors) {
  if (!x.has_rank()) x = Shape::OfRank(static_cast<int>(c.attrs().GetString("data_format").size()));
  int64_t& channels = x[ChannelAxis(c, x)];
  for (int input = first; input <= last; ++input) {
    const int64_t size = c.shape(input, 1)[0];
    Require(Compatible(size, channels), "{} has {} elements, but x has {} channels",
            c.input_name(input), size, channels);
    channels = Merge(channels, size);
  }
  c.SetShape(0, x);
  for (int i = 1; i < c.num_outputs(); ++i) c.SetShape(i, {i <= vectors ? channels : 0});
}

// What both directions need to know. The middle of `split` is the axis of channels.
struct Layout {
  explicit Layout(const Site& site)
      : split(AxisSplit::At(site.shape(0), ChannelAxis(site, site.shape(0)))),
        epsilon(site.attrs().GetFloat("epsilon")),
        is_training(site.attrs().GetBool("is_training")) {}

  int64_t channels() const { return split.length; }
  int64_t samples() const { return split.outer * split.inner; }
  float InverseDeviation(float variance) const { return 1 / std::sqrt(variance + epsilon); }

  // Sets sums[c] to the sum of channel c of `values`.
  void Sum(const float* values, float* sums) const {
    const Shape shape{split.outer, split.length, split.inner};
    compute::Reduction(compute::SumOfFloats(), shape, Dims{0, 2}).Run(values, sums);
  }

  // Sets out[i] to function(i, the channel of element i).
  template <class F>
  void Fill(float* out, const F& function) const {
    const int64_t size = channels() * split.inner;
    ParallelFor(split.outer, static_cast<double>(size), [&](int64_t begin, int64_t end) {
      for (int64_t start = begin * size; start < end * size; start += size) {
        if (split.inner == 1) {
          for (int64_t c = 0; c < size; ++c) out[start + c] = function(start + c, c);
          continue;
        }
        for (int64_t c = 0, i = start; c < channels(); ++c) {
          for (const int64_t last = i + split.inner; i < last; ++i) out[i] = function(i, c);
        }
      }
    });
  }

  AxisSplit split;
  float epsilon;
  bool is_training;
};

// Inputs and outputs. Outputs 3 and 4 are the moments that were used, kept for the gradient.
enum : uint8_t { kX, kScale, kOffset, kMean, kVariance };
enum : uint8_t { kY, kNewMean, kNewVariance, kUsedMean, kUsedVariance };

void NormalizeWithUsedMoments(const Layout& layout, Call& call) {
  const int64_t channels = layout.channels();
  const Scratch<float> factors(channels);
  const auto* scales = call.input(kScale).data<float>();
  const auto* variances = call.output(kUsedVariance).data<float>();
  for (int64_t c = 0; c < channels; ++c) {
    factors[c] = scales[c] * layout.InverseDeviation(variances[c]);
  }
  const compute::ColumnNorms norms{call.output(kUsedMean).data<float>(), factors.data(),
                                   call.input(kOffset).data<float>()};
  const auto* x = call.input(kX).data<float>();
  auto* y = call.output(kY).data<float>();
  const int64_t inner = layout.split.inner;
  const int64_t run = inner == 1 ? channels : inner;
  const double cycles = kCyclesPerElement * static_cast<double>(run) + kCyclesPerRun;
  ParallelFor(call.input(kX).size() / run, cycles, [&](int64_t begin, int64_t end) {
    if (inner == 1) {
      return compute::NormalizeColumns(x + begin * run, y + begin * run, end - begin, run, norms);
    }
    for (int64_t i = begin; i < end; ++i) {
      const int64_t c = i % channels;
      compute::Normalize(x + i * run, y + i * run, run, norms.means[c], norms.factors[c],
                         norms.offsets[c]);
    }
  });
}

// Each channel is finished while it is in cache.
void TrainWithChannelsFirst(const Layout& layout, Call& call) {
  const AxisSplit& split = layout.split;
  const int64_t stride = split.length * split.inner;
  const double cycles =
      2 * kCyclesPerElement * static_cast<double>(layout.samples()) + 3 * kCyclesPerRun;
  ParallelFor(layout.channels(), cycles, [&](int64_t begin, int64_t end) {
    for (int64_t c = begin; c < end; ++c) {
      const float* x = call.input(kX).data<float>() + c * split.inner;
      float* y = call.output(kY).data<float>() + c * split.inner;
      const auto [mean, variance] = compute::MomentsOf(x, split.outer, split.inner, stride);
      call.output(kUsedMean).data<float>()[c] = mean;
      call.output(kUsedVariance).data<float>()[c] = variance;
      const float factor = call.input(kScale).data<float>()[c] * layout.InverseDeviation(variance);
      for (int64_t i = 0; i < split.outer; ++i) {
        compute::Normalize(x + i * stride, y + i * stride, split.inner, mean, factor,
                           call.input(kOffset).data<float>()[c]);
      }
    }
  });
}

void TrainWithChannelsLast(const Layout& layout, Call& call) {
  const auto average = [&](const float* values, Tensor& means) {
    layout.Sum(values, means.data<float>());
    for (float& mean : means.values<float>()) mean /= static_cast<float>(layout.samples());
  };
  const auto* x = call.input(kX).data<float>();
  const auto* means = call.output(kUsedMean).data<float>();
  auto* squares = call.output(kY).data<float>();
  average(x, call.output(kUsedMean));
  layout.Fill(squares, [=](int64_t i, int64_t c) { return (x[i] - means[c]) * (x[i] - means[c]); });
  average(squares, call.output(kUsedVariance));
  NormalizeWithUsedMoments(layout, call);
}

// Moves `old` towards the batch's moments times `correction`. At a rate of 1 it is not read.
void UpdateAverage(const Tensor& old, const Tensor& batch, float correction, float rate,
                   Tensor& updated) {
  const auto* before = old.data<float>();
  const auto* now = batch.data<float>();
  const std::span<float> out = updated.values<float>();
  for (size_t c = 0; c < out.size(); ++c) out[c] = rate * correction * now[c];
  if (rate == 1) return;
  for (size_t c = 0; c < out.size(); ++c) out[c] += (1 - rate) * before[c];
}

void BatchNorm(const Layout& layout, float rate, Call& call) {
  if (layout.samples() == 0) {
    for (const int output : {kNewMean, kNewVariance}) {
      std::ranges::fill(call.output(output).values<float>(),
                        std::numeric_limits<float>::quiet_NaN());
    }
    for (const int output : {kUsedMean, kUsedVariance}) FillWithZeros(call.output(output));
    return;
  }
  if (!layout.is_training) {
    for (const int output : {kNewMean, kUsedMean}) {
      CopyElements(call.input(kMean), 0, call.output(output), 0, layout.channels());
      CopyElements(call.input(kVariance), 0, call.output(output + 1), 0, layout.channels());
    }
    return NormalizeWithUsedMoments(layout, call);
  }
  (layout.split.inner > 1 ? TrainWithChannelsFirst : TrainWithChannelsLast)(layout, call);
  const auto samples = static_cast<float>(layout.samples());
  const float unbiased = samples / std::max(samples - 1, 1.0F);
  UpdateAverage(call.input(kMean), call.output(kUsedMean), 1, rate, call.output(kNewMean));
  UpdateAverage(call.input(kVariance), call.output(kUsedVariance), unbiased, rate,
                call.output(kNewVariance));
}

// The running moments that it also gives are taken to be constant.
Symbols GradientsOfBatchNorm(const Backward& b) {
  const bool is_training = b.attrs().GetBool("is_training");
  const Symbol mean = is_training ? b.y(kUsedMean) : b.x(kMean);
  const Symbol variance = is_training ? b.y(kUsedVariance) : b.x(kVariance);
  Symbols all =
      b.AllOfKin("FusedBatchNormGradV3", {b.dy(), b.x(), b.x(kScale), mean, variance, mean});
  all.resize(kMean);
  if (is_training) return all;
  const Symbol padded = variance + b.attrs().GetFloat("epsilon");
  all.push_back(-all[kOffset] * b.x(kScale) * Emit("Rsqrt", {padded}));
  all.push_back(all[kScale] * b.x(kScale) * -0.5 / padded);
  return all;
}

constexpr std::string_view kFormats2d = "'NHWC', 'NCHW'";
constexpr std::string_view kFormats3d = "'NHWC', 'NCHW', 'NDHWC', 'NCDHW'";

// `u` is the type of the vectors.
Op DefineBatchNorm(std::string_view name, char u, std::string_view types, std::string_view formats,
                   std::string_view more_outputs = "") {
  return Define(
             fmt::format("{0}(x: T, scale: {1}, offset: {1}, mean: {1}, variance: {1}) -> (y: T, "
                         "batch_mean: {1}, batch_variance: {1}, reserve_space_1: {1}, "
                         "reserve_space_2: {1}{2}) where {3}; epsilon: float = 0.0001; "
                         "exponential_avg_factor: float = 1.0; data_format: {{{4}}} = 'NHWC'; "
                         "is_training: bool = true",
                         name, u, more_outputs, types, formats))
      .Shape([](Inference& c) {
        const bool reads_moments =
            !c.attrs().GetBool("is_training") || c.attrs().GetFloat("exponential_avg_factor") != 1;
        SetShapes(c, c.partial_shape(kX), kScale, reads_moments ? kVariance : kOffset, 4);
      })
      .ComputesInFloat()
      .Prepare([](const Site& site) -> Kernel {
        return [layout = Layout(site), rate = site.attrs().GetFloat("exponential_avg_factor")](
                   Call& call) { BatchNorm(layout, rate, call); };
      })
      .Gradient(GradientsOfBatchNorm);
}

constexpr std::string_view kMixedTypes = "T: {half, bfloat16, float}; U: {float}";

const Op kFusedBatchNorm = DefineBatchNorm("FusedBatchNorm", 'T', "T: {float}", kFormats2d);
const Op kFusedBatchNormV2 = DefineBatchNorm("FusedBatchNormV2", 'U', kMixedTypes, kFormats2d);
const Op kFusedBatchNormV3 =
    DefineBatchNorm("FusedBatchNormV3", 'U', "T: {half, bfloat16, float}; U: {bfloat16, float}",
                    kFormats3d, ", reserve_space_3: U");

void BatchNormGradient(const Layout& layout, Call& call) {
  const auto* dy = call.input(0).data<float>();
  const auto* x = call.input(1).data<float>();
  const auto* scales = call.input(2).data<float>();
  const auto* means = call.input(3).data<float>();
  const auto* variances = call.input(4).data<float>();
  auto* dx = call.output(0).data<float>();
  auto* dscale = call.output(1).data<float>();
  auto* doffset = call.output(2).data<float>();

  layout.Sum(dy, doffset);
  layout.Fill(dx, [=](int64_t i, int64_t c) { return dy[i] * (x[i] - means[c]); });
  layout.Sum(dx, dscale);

  const Scratch<float> factors(layout.channels());
  const Scratch<float> slopes(layout.channels());
  const float share = 1 / static_cast<float>(layout.samples());
  for (int64_t c = 0; c < layout.channels(); ++c) {
    const float inverse = layout.InverseDeviation(variances[c]);
    dscale[c] *= inverse;
    factors[c] = scales[c] * inverse;
    slopes[c] = dscale[c] * inverse * share;
  }
  if (!layout.is_training) {
    return layout.Fill(dx, [&](int64_t i, int64_t c) { return dy[i] * factors[c]; });
  }
  // In training, x also acts through the mean and the variance.
  layout.Fill(dx, [&](int64_t i, int64_t c) {
    return (dy[i] - doffset[c] * share - (x[i] - means[c]) * slopes[c]) * factors[c];
  });
}

Op DefineGradient(std::string_view head, std::string_view types, std::string_view formats) {
  return Define(fmt::format("{} where {}; epsilon: float = 0.0001; data_format: {{{}}} = 'NHWC'; "
                            "is_training: bool = true",
                            head, types, formats))
      .Shape([](Inference& c) {
        Require(Compatible(c.partial_shape(0), c.partial_shape(1)), "y_backprop is {}, but x is {}",
                c.partial_shape(0), c.partial_shape(1));
        SetShapes(c, Merge(c.partial_shape(0), c.partial_shape(1)), 2, 4, 2);
      })
      .ComputesInFloat()
      .Prepare([](const Site& site) -> Kernel {
        return [layout = Layout(site)](Call& call) { BatchNormGradient(layout, call); };
      });
}

const Op kFusedBatchNormGrad = DefineGradient(
    "FusedBatchNormGrad(y_backprop: T, x: T, scale: T, reserve_space_1: T, reserve_space_2: T) -> "
    "(x_backprop: T, scale_backprop: T, offset_backprop: T, reserve_space_3: T, "
    "reserve_space_4: T)",
    "T: {float}", kFormats2d);

const Op kFusedBatchNormGradV2 = DefineGradient(
    "FusedBatchNormGradV2(y_backprop: T, x: T, scale: float, reserve_space_1: U, "
    "reserve_space_2: U) -> (x_backprop: T, scale_backprop: U, offset_backprop: U, "
    "reserve_space_3: U, reserve_space_4: U)",
    kMixedTypes, kFormats2d);

const Op kFusedBatchNormGradV3 = DefineGradient(
    "FusedBatchNormGradV3(y_backprop: T, x: T, scale: float, reserve_space_1: U, "
    "reserve_space_2: U, reserve_space_3: U) -> (x_backprop: T, scale_backprop: U, "
    "offset_backprop: U, reserve_space_4: U, reserve_space_5: U)",
    kMixedTypes, kFormats3d);

}  // namespace
}  // namespace ab
