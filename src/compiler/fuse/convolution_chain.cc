// The tensors on either side of a depthwise convolution are a mobile network's widest, and little
// arithmetic is done on each element. A chain makes and uses them a few rows at a time, in cache.
#include "compiler/fuse/fusions.h"
#include "ops/product/narrow.h"

namespace ab::fuse {
namespace {

bool MayJoinChain(const Rewriter& rewriter, const Step* step, std::string_view op) {
  return step != nullptr && step->Is(op) && step->is_static && !rewriter.IsReplaced(*step) &&
         rewriter.fact(step->inputs[0]).dtype == DType::kFloat;
}

bool IsPointwise(const Rewriter& rewriter, const Step* step) {
  if (!MayJoinChain(rewriter, step, "_Conv2D")) return false;
  const Shape filter = rewriter.shape(step->inputs[1]);
  return filter[0] == 1 && filter[1] == 1;
}

// A chain computes in float, which loses more than the cache gains.
bool MayBeNarrow(const Rewriter& rewriter, const Step& step) {
  if (!IsPointwise(rewriter, &step)) return false;
  const Shape filter = rewriter.shape(step.inputs[1]);
  const int64_t pixels = rewriter.shape(step.outputs[0]).num_elements(1, 3);
  compute::ConvShape shape{{}, filter[2], filter[3]};
  shape.window.width = {.input = pixels, .output = pixels};
  return ChooseNarrowKernels(step.instance->attrs, shape) != nullptr;
}

}  // namespace

void FuseConvolutionChains(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (!MayJoinChain(rewriter, step, "_DepthwiseConv2D")) continue;
    std::vector<const Step*> stages;
    const Step* before = rewriter.Producer(step->inputs[0], "_Conv2D");
    if (MayJoinChain(rewriter, before, "_Conv2D") && rewriter.OnlyReader(step->inputs[0]) == step &&
        !MayBeNarrow(rewriter, *before)) {
      stages.push_back(before);
    }
    stages.push_back(step);
    const Step* after = rewriter.OnlyReader(step->outputs[0]);
    if (IsPointwise(rewriter, after) && after->inputs[0] == step->outputs[0] &&
        !MayBeNarrow(rewriter, *after))
      stages.push_back(after);
    if (stages.size() == 1) continue;

    Values inputs = {stages.front()->inputs[0]};
    std::vector<FunctionName> names;
    for (const Step* stage : stages) {
      inputs.append(std::span(stage->inputs).subspan(1));
      names.push_back({std::string(OpNameOf(*stage)), {stage->instance, &stage->instance->attrs}});
    }
    rewriter.Replace(*stages.back(), rewriter.Emit("_ConvChain", inputs, {{"stages", names}},
                                                   step->instance->name));
  }
}

}  // namespace ab::fuse
