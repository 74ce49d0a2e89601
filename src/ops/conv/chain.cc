// The compiler's op for convolutions of which each is the only reader of the one before.
//
// Each of `stages` names _Conv2D or _DepthwiseConv2D and has that op's attributes. The inputs are
// the first stage's image, then each stage's other inputs in turn.
#include <memory>
#include <vector>

#include "compute/conv/convolution_chain.h"
#include "ops/conv/convolution.h"

namespace ab {
namespace {

// Calls visit(stage, convolution, shift) for each stage, whose input i > 0 is the chain's input
// i + shift. Returns the last one's output.
template <class F>
Fact ForEachStage(const Site& chain, const F& visit) {
  Fact image = chain.fact(0);
  int shift = 0;
  for (const auto& [name, attrs] : chain.attrs().GetFunctions("stages")) {
    Require(name == "_Conv2D" || name == "_DepthwiseConv2D", "'{}' cannot be a stage", name);
    const InstancePtr instance = Instantiate(GetOp(name), attrs ? *attrs : Attrs());
    Require(instance->input_types[0] == DType::kFloat && instance->output_types[0] == DType::kFloat,
            "a stage must take and give floats");
    const int count = static_cast<int>(instance->input_types.size());
    Require(shift + count <= chain.num_inputs(), "the stages need more than {} inputs",
            chain.num_inputs());
    std::vector<const Fact*> inputs = {&image};
    for (int i = 1; i < count; ++i) inputs.push_back(&chain.fact(shift + i));
    const Inferred inferred = Infer(*instance, inputs);
    const FilterKind kind = name == "_Conv2D" ? FilterKind::kGrouped : FilterKind::kDepthwise;
    visit(Site(*instance, inputs, inferred.outputs), Convolution({instance->attrs, 2}, kind),
          shift);
    image = inferred.outputs[0];
    shift += count - 1;
  }
  Require(shift + 1 == chain.num_inputs(), "the stages need {} inputs, not {}", shift + 1,
          chain.num_inputs());
  return image;
}

Kernel PrepareChain(const Site& site) {
  std::vector<PreparedConvolution> prepared;
  ForEachStage(site, [&](const Site& stage, const Convolution& convolution, int shift) {
    prepared.emplace_back(stage, convolution.Describe(stage.shape(0), stage.shape(1)), shift);
  });
  return [prepared = std::move(prepared)](Call& call) {
    const Scratch<compute::ConvStage> stages(prepared.size());
    for (size_t i = 0; i < prepared.size(); ++i) stages[i] = prepared[i].Bind(call);
    compute::ConvolveChain(stages.span(), call.input(0).data<float>(),
                           call.output(0).data<float>());
  };
}

const Op kConvChain =
    Define(
        "_ConvChain(inputs: N*float) -> (output: float) where N: int >= 2; "
        "stages: list(func) >= 1")
        .Shape([](Inference& c) { c.SetShape(0, ForEachStage(c, [](const auto&...) {}).shape); })
        .Prepare(PrepareChain)
        .Flops([](const Site& site) {
          double flops = 0;
          ForEachStage(site, [&](const Site& stage, const Convolution& convolution, int) {
            flops += convolution.Flops(stage.shape(0), stage.shape(1));
          });
          return flops;
        });

}  // namespace
}  // namespace ab
