// A convolution keeps its output channels in the lanes of a vector, so one with a single channel
// leaves most lanes idle. But n neighbouring pixels of c channels lie in memory just as one pixel
// of n * c channels does. So the filter is repeated n times, each a stride further along, and the
// stride made n times as long. Each kind of padding then comes to the same amounts as before.
#include <algorithm>

#include "base/memory.h"
#include "compiler/fuse/fusions.h"
#include "compute/gemm/gemm_kernel.h"

namespace ab::fuse {
namespace {

// How many pixels to take as one. It must divide the width.
int64_t BestRun(const Shape& filter, int64_t stride, int64_t width) {
  constexpr double kLeastGain = 1.3;
  const int64_t lanes = compute::ActiveGemmKernels().lanes;
  const auto cost = [&](int64_t run) {
    // The first vector of a row costs double, since the inputs are fetched for it too.
    const int64_t vectors = CeilDiv(run * filter[3], lanes) + 1;
    return static_cast<double>((filter[1] + (run - 1) * stride) * vectors) /
           static_cast<double>(run);
  };
  int64_t best = 1;
  for (int64_t run = 2; run * filter[3] <= 2 * lanes; ++run) {
    if (width % run == 0 && cost(run) < cost(best)) best = run;
  }
  return cost(1) < kLeastGain * cost(best) ? 1 : best;
}

Tensor Widened(const Tensor& filter, int64_t stride, int64_t run) {
  const int64_t taps = filter.dim(1);
  const int64_t wide_taps = taps + (run - 1) * stride;
  const int64_t inputs = filter.dim(2);
  const int64_t outputs = filter.dim(3);
  Tensor wide = Tensor::Zeros(DType::kFloat, {filter.dim(0), wide_taps, inputs, run * outputs});
  for (int64_t line = 0; line < filter.dim(0); ++line) {
    for (int64_t pixel = 0; pixel < run; ++pixel) {
      const int64_t first_row = (line * wide_taps + pixel * stride) * inputs;
      for (int64_t row = 0; row < taps * inputs; ++row) {
        std::copy_n(filter.data<float>() + (line * taps * inputs + row) * outputs, outputs,
                    wide.data<float>() + ((first_row + row) * run + pixel) * outputs);
      }
    }
  }
  return wide;
}

Tensor Repeated(const Tensor& values, int64_t times) {
  Tensor repeated(DType::kFloat, {values.size() * times});
  for (int64_t i = 0; i < times; ++i)
    CopyElements(values, 0, repeated, i * values.size(), values.size());
  return repeated;
}

void Widen(Rewriter& rewriter, const Step& step) {
  // Below this, making and packing the wider filter costs more than a run saves.
  constexpr int64_t kFewestPixels = 128;
  Attrs attrs = step.instance->attrs;
  const Tensor filter = rewriter.fact(step.inputs[1]).value;
  const Shape output = rewriter.shape(step.outputs[0]);
  std::vector<int64_t> strides = attrs.GetInts("strides");
  const int64_t stride = strides[2];
  if (!filter || filter.size() == 0 || filter.dim(2) != rewriter.shape(step.inputs[0])[3] ||
      attrs.GetInts("dilations")[2] != 1 || stride >= filter.dim(1) ||
      output.num_elements(0, 3) < kFewestPixels) {
    return;
  }
  const int64_t run = BestRun(filter.shape(), stride, output[2]);
  if (run == 1) return;

  Values inputs = step.inputs;
  for (int64_t i = 2; i < 2 + attrs.GetInt("Nscale") + attrs.GetInt("Nbias"); ++i) {
    const Tensor per_channel = rewriter.fact(inputs[i]).value;
    if (!per_channel) return;
    inputs[i] = rewriter.Constant(Repeated(per_channel, run));
  }
  inputs[1] = rewriter.Constant(Widened(filter, stride, run));
  const std::vector<float> slopes = attrs.GetFloats("slopes");
  std::vector<float> all_slopes;
  for (int64_t i = 0; i < run; ++i)
    all_slopes.insert(all_slopes.end(), slopes.begin(), slopes.end());
  attrs.Set("slopes", all_slopes);
  strides[2] *= run;
  attrs.Set("strides", strides);
  rewriter.Replace(step, rewriter.Emit("_Conv2D", inputs, std::move(attrs), step.instance->name));
}

}  // namespace

void WidenThinConvolutions(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("_Conv2D") && step->is_static &&
        rewriter.fact(step->inputs[0]).dtype == DType::kFloat)
      Widen(rewriter, *step);
  }
}

}  // namespace ab::fuse
