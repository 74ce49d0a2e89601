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
      rewriter.shape(pool.outputs[0]).num_elements(0, 3) >= pixels.num_elements())
    return;
  Values inputs = layer->inputs;
  inputs[0] = rewriter.Emit("AvgPool", {inputs[0]}, pool.instance->attrs, pool.instance->name);
  rewriter.Replace(pool, rewriter.Emit("_Conv2D", inputs, attrs, layer->instance->name));
}

}  // namespace

void AverageEarly(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("AvgPool")) AverageFirst(rewriter, *step);
  }
}

void FusePoolPadding(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("MaxPool")) AbsorbPadding(rewriter, *step);
  }
}

}  // namespace ab::fuse
