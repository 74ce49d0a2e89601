#include <numeric>

#include "compiler/fuse/fusions.h"

namespace ab::fuse {
namespace {

// A pool ignores its own padding. Zeros come to the same, where nothing is below zero and each
// window holds some of the image.
void AbsorbPadding(Rewriter& rewriter, const Step& pool) {
  Attrs attrs = pool.instance->attrs;
  const Step* pad = rewriter.Producer(pool.inputs[0], "Pad");
  if (pad == nullptr || !pad->is_static || attrs.GetString("padding") != "VALID" ||
      attrs.GetString("data_format") != "NHWC") {
    return;
  }
  const ValueId x = pad->inputs[0];
  if (rewriter.Producer(x, "Relu") == nullptr && rewriter.Producer(x, "Relu6") == nullptr) return;
  const Dims sides = rewriter.Integers(pad->inputs[1]).value_or(Dims());
  const std::vector<int64_t> window = attrs.GetInts("ksize");
  if (rewriter.shape(x).num_elements() == 0 || window[0] != 1 || window[3] != 1) return;
  for (size_t i = 0; i < sides.size(); ++i) {
    if (sides[i] >= window[i / 2]) return;
  }
  attrs.Set("padding", std::string("EXPLICIT"));
  attrs.Set("explicit_paddings", std::vector(sides.begin(), sides.end()));
  rewriter.Replace(pool, rewriter.Emit("MaxPool", {x}, std::move(attrs), pool.instance->name));
}

// An average of pixels commutes with whatever is affine in each of them.
void AverageFirst(Rewriter& rewriter, const Step& pool) {
  const Step* layer = rewriter.Producer(pool.inputs[0], "_Conv2D");
  if (layer == nullptr || !layer->is_static || !pool.is_static ||
      rewriter.OnlyReader(pool.inputs[0]) != &pool ||
      pool.instance->attrs.GetString("data_format") != "NHWC")
    return;
  const Attrs& attrs = layer->instance->attrs;
  const Shape pixels = rewriter.shape(pool.inputs[0]).Slice(0, 3);
  if (rewriter.shape(layer->inputs[1]).num_elements(0, 2) != 1 ||
      attrs.GetInts("strides") != std::vector<int64_t>(4, 1) ||
      rewriter.shape(layer->inputs[0]).Slice(0, 3) != pixels ||
      attrs.GetString("activation") != "none" || attrs.GetInt("Nresidual") != 0 ||
      attrs.GetInt("precision") == static_cast<int64_t>(Precision::kStoredInt8) ||
      rewriter.shape(pool.outputs[0]).num_elements(0, 3) >= pixels.num_elements())
    return;
  Values inputs = layer->inputs;
  inputs[0] = rewriter.Emit("AvgPool", {inputs[0]}, pool.instance->attrs, pool.instance->name);
  rewriter.Replace(pool, rewriter.Emit("_Conv2D", inputs, attrs, layer->instance->name));
}

// The same for the mean over all of an example's pixels or tokens, after a product.
void TakeMeanFirst(Rewriter& rewriter, const Step& mean) {
  const Shape shape = rewriter.shape(mean.inputs[0]);
  if (!mean.is_static || shape.rank() < 3 || shape.num_elements() <= 0) return;
  Dims between(shape.rank() - 2);
  std::iota(between.begin(), between.end(), 1);
  if (rewriter.Integers(mean.inputs[1]) != between) return;
  const Step* layer = &mean;
  do {
    const ValueId input = layer->inputs[0];
    layer = rewriter.ReaderCount(input) == 1 ? rewriter.Producer(input) : nullptr;
  } while (layer != nullptr && rewriter.IsReshape(*layer));
  if (layer == nullptr || !layer->Is("_Dense") || !layer->is_static) return;
  const Attrs& attrs = layer->instance->attrs;
  if (attrs.GetString("activation") != "none" || attrs.GetInt("precision") != 0 ||
      rewriter.shape(layer->outputs[0]).back() != shape.back())
    return;
  const auto mean_of = [&](ValueId value, int64_t channels) {
    const ValueId whole =
        rewriter.Reshape(value, Concat(shape.Slice(0, shape.rank() - 1), {channels}));
    return rewriter.Emit("Mean", {whole, mean.inputs[1]}, {}, mean.instance->name);
  };
  Values inputs = layer->inputs;
  inputs[0] = mean_of(inputs[0], rewriter.shape(inputs[0]).back());
  if (attrs.GetInt("Nresidual") == 1) inputs.back() = mean_of(inputs.back(), shape.back());
  rewriter.Replace(mean, rewriter.Emit("_Dense", inputs, attrs, layer->instance->name));
}

}  // namespace

void AverageEarly(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("AvgPool")) AverageFirst(rewriter, *step);
    if (step->Is("Mean")) TakeMeanFirst(rewriter, *step);
  }
}

void FusePoolPadding(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("MaxPool")) AbsorbPadding(rewriter, *step);
  }
}

}  // namespace ab::fuse
