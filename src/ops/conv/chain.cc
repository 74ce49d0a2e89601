// The compiler's op for layers of which each is the only reader of the one before.
//
// Each of `stages` names an op and has that op's attributes. The inputs are the first stage's
// image, then each stage's other inputs in turn. All images have their channels last.
#include "compute/chain/chain.h"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "ops/conv/convolution.h"
#include "ops/conv/join.h"

namespace ab {
namespace {

constexpr auto kStageOps = std::to_array<std::string_view>(
    {"_Conv2D", "_DepthwiseConv2D", "_Join", "MaxPool", "AvgPool", "DepthToSpace"});

// Calls visit(stage, shift) for each stage, whose input i > 0 is the chain's input i + shift.
// Returns the last one's output.
template <class F>
Fact ForEachStage(const Site& chain, const F& visit) {
  Fact image = chain.fact(0);
  int shift = 0;
  for (const auto& [name, attrs] : chain.attrs().GetFunctions("stages")) {
    Require(std::ranges::count(kStageOps, name) > 0, "'{}' cannot be a stage", name);
    const InstancePtr instance = Instantiate(GetOp(name), attrs ? *attrs : Attrs());
    Require(instance->input_types[0] == DType::kFloat &&
                instance->output_types[0] == DType::kFloat &&
                (!instance->attrs.Has("data_format") ||
                 instance->attrs.GetString("data_format") == "NHWC"),
            "a stage must take and give floats, with their channels last");
    const int count = static_cast<int>(instance->input_types.size());
    Require(shift + count <= chain.num_inputs(), "the stages need more than {} inputs",
            chain.num_inputs());
    std::vector<const Fact*> inputs = {&image};
    for (int i = 1; i < count; ++i) inputs.push_back(&chain.fact(shift + i));
    const Inferred inferred = Infer(*instance, inputs);
    visit(Site(*instance, inputs, inferred.outputs), shift);
    image = inferred.outputs[0];
    shift += count - 1;
  }
  Require(shift + 1 == chain.num_inputs(), "the stages need {} inputs, not {}", shift + 1,
          chain.num_inputs());
  return image;
}

// `room` has a part for each of the call's inputs, and one more for each stage.
using BindStage = std::function<compute::ChainStage(const Call&, compute::JoinedPart* room)>;

BindStage PrepareStage(const Site& site, int shift, int index) {
  const std::string_view op = site.instance().op->name();
  const Shape& image = site.shape(0);
  Require(image.num_elements() > 0, "a stage's image must not be empty");
  if (const std::optional<Convolution> convolution = FusedConvolution(site.instance())) {
    return
        [prepared = PreparedConvolution(site, convolution->Describe(image, site.shape(1)), shift)](
            const Call& call, compute::JoinedPart*) { return prepared.Bind(call); };
  }
  if (op == "_Join") {
    return [=, join = PreparedJoin(site, shift)](const Call& call, compute::JoinedPart* room) {
      return join.Bind(call, {room + shift + index, join.parts()});
    };
  }
  const auto always = [](const compute::ChainStage& stage) -> BindStage {
    return [stage](const Call&, compute::JoinedPart*) { return stage; };
  };
  if (op == "DepthToSpace") {
    return always(compute::SpreadStage{IdentityWindow(image), site.attrs().GetInt("block_size"),
                                       site.output_shape(0)[3]});
  }
  const WindowAttrs window(site.attrs(), 2);
  return always(compute::PoolStage{
      op == "MaxPool" ? compute::Pooling::kMax : compute::Pooling::kAverage,
      window.MakeWindow(image, window.SpatialEntries("ksize", Dims(site.attrs().GetInts("ksize")))),
      image[3]});
}

Kernel PrepareChain(const Site& site) {
  std::vector<BindStage> binders;
  ForEachStage(site, [&](const Site& stage, int shift) {
    binders.push_back(PrepareStage(stage, shift, static_cast<int>(binders.size())));
  });
  return [binders = std::move(binders)](Call& call) {
    const Scratch<compute::JoinedPart> room(call.num_inputs() + binders.size());
    const Scratch<compute::ChainStage> stages(binders.size());
    for (size_t i = 0; i < binders.size(); ++i)
      std::construct_at(&stages[i], binders[i](call, room.data()));
    compute::RunChain(stages.span(), call.input(0).data<float>(), call.output(0).data<float>());
  };
}

const Op kConvChain =
    Define(
        "_ConvChain(inputs: N*float) -> (output: float) where N: int >= 1; "
        "stages: list(func) >= 1")
        .Shape([](Inference& c) { c.SetShape(0, ForEachStage(c, [](const auto&...) {}).shape); })
        .Prepare(PrepareChain)
        .Flops([](const Site& site) {
          double flops = 0;
          ForEachStage(site, [&](const Site& stage, int) {
            if (const std::optional<Convolution> convolution = FusedConvolution(stage.instance()))
              flops += convolution->Flops(stage.shape(0), stage.shape(1));
          });
          return flops;
        });

}  // namespace
}  // namespace ab
