// Where images are large and filters small, little arithmetic is done on each element, and the time
// goes into memory. A chain makes and uses such images a few lines at a time, in cache.
#include <algorithm>
#include <map>

#include "compiler/fuse/fusions.h"
#include "ops/conv/convolution.h"
#include "ops/product/narrow.h"

namespace ab::fuse {
namespace {

using Chain = std::vector<const Step*>;

bool IsDepthwiseStage(const Step* step) { return step->Is("_DepthwiseConv2D"); }

bool IsPointwise(const Rewriter& rewriter, const Step& step) {
  return step.Is("_Conv2D") && rewriter.shape(step.inputs[1]).num_elements(0, 2) == 1;
}

bool MayBeStage(const Rewriter& rewriter, const Step& step) {
  if (!step.is_static || step.inputs.empty()) return false;
  const Fact& image = rewriter.fact(step.inputs[0]);
  if (image.dtype != DType::kFloat || image.shape.num_elements() <= 0) return false;
  const Attrs& attrs = step.instance->attrs;
  // A chain computes in float, which would lose more than the cache gains.
  if (const std::optional<Convolution> convolution = FusedConvolution(*step.instance)) {
    return ChooseNarrowKernels(attrs, convolution->Describe(
                                          image.shape, rewriter.shape(step.inputs[1]))) == nullptr;
  }
  const bool pools_pixels =
      (step.Is("MaxPool") || step.Is("AvgPool")) && attrs.GetInts("ksize").back() == 1;
  return step.Is("_Join") ||
         ((pools_pixels || step.Is("DepthToSpace")) && attrs.GetString("data_format") == "NHWC");
}

// Whether it costs little to take the stage a few lines at a time, for each of which its filter is
// read again. One with very few outputs is better left to WidenThinConvolutions.
bool IsLight(const Rewriter& rewriter, const Step& step) {
  constexpr int64_t kMostWeights = 9 * 64 * 32;
  if (!step.Is("_Conv2D")) return true;
  const Fact& filter = rewriter.fact(step.inputs[1]);
  return filter.value && filter.shape.num_elements() <= kMostWeights &&
         filter.shape[2] == rewriter.shape(step.inputs[0])[3] &&
         (filter.shape[3] >= 16 || IsPointwise(rewriter, step));
}

bool Continues(const Rewriter& rewriter, const Chain& chain, const Step& step) {
  // The images on either side of a depthwise convolution are a mobile network's widest.
  if (std::ranges::any_of(chain, IsDepthwiseStage))
    return IsDepthwiseStage(chain.back()) && IsPointwise(rewriter, step);
  if (IsDepthwiseStage(&step)) return true;
  if (chain.back()->Is("_Join") && IsPointwise(rewriter, step)) return true;
  // The image between two chains goes through memory, and is smaller before an upsampling.
  const Step* reader = rewriter.OnlyReader(step.outputs[0]);
  if (reader != nullptr && reader->Is("DepthToSpace") && IsPointwise(rewriter, step)) return false;

  constexpr int64_t kLargeImage = 128 << 10;
  constexpr int64_t kMostWindows = 2;
  constexpr size_t kMostStages = 6;
  // Such a stage needs some lines above and below those that it makes.
  const auto has_window = [&](const Step* stage) {
    return stage->Is("_Conv2D") && !IsPointwise(rewriter, *stage);
  };
  return rewriter.shape(step.inputs[0]).num_elements(1, 4) >= kLargeImage &&
         chain.size() < kMostStages &&
         std::ranges::count_if(chain, has_window) + (has_window(&step) ? 1 : 0) <= kMostWindows &&
         IsLight(rewriter, step) && IsLight(rewriter, *chain.back());
}

void EmitChain(Rewriter& rewriter, const Chain& chain) {
  Values inputs = {chain.front()->inputs[0]};
  std::vector<FunctionName> names;
  for (const Step* stage : chain) {
    inputs.append(std::span(stage->inputs).subspan(1));
    names.push_back({std::string(OpNameOf(*stage)), {stage->instance, &stage->instance->attrs}});
  }
  const auto depthwise = std::ranges::find_if(chain, IsDepthwiseStage);
  const Step* namesake = depthwise == chain.end() ? chain.back() : *depthwise;
  rewriter.Replace(*chain.back(), rewriter.Emit("_ConvChain", inputs, {{"stages", names}},
                                                namesake->instance->name));
}

}  // namespace

void FuseChains(Rewriter& rewriter) {
  std::map<ValueId, Chain> by_output;
  for (const Step* step : rewriter.steps()) {
    if (!MayBeStage(rewriter, *step)) continue;
    Chain& chain = by_output[step->outputs[0]];
    const auto before = by_output.find(step->inputs[0]);
    if (before != by_output.end() && rewriter.OnlyReader(step->inputs[0]) == step &&
        Continues(rewriter, before->second, *step))
      chain = std::move(by_output.extract(before).mapped());
    chain.push_back(step);
  }
  for (const auto& [output, chain] : by_output) {
    if (chain.size() > 1) EmitChain(rewriter, chain);
  }
}

}  // namespace ab::fuse
