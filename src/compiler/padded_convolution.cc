// The ops into which TensorFlow's optimize_for_inference folds a convolution and what came before
// it. They are taken apart again, so that the convolution fuses with what follows.
#include "compiler/expansion.h"
#include "framework/op.h"

namespace ab {
namespace {

// Its inputs are the image, perhaps a size, the paddings and the filter.
Program PaddedConvolution(const OpInstance& whole) {
  Program program;
  for (const DType type : whole.input_types) program.AddInput(type);
  const std::vector<ValueId> inputs = program.inputs;
  const auto apply = [&](std::string_view op, const Values& operands, Attrs attrs) {
    std::vector<DType> types;
    for (const ValueId id : operands) types.push_back(program.values[id].dtype);
    return Append(program, InstantiateFor(GetOp(op), types, std::move(attrs), whole.name),
                  operands)[0];
  };
  const Attrs& attrs = whole.attrs;
  ValueId image = inputs[0];
  if (inputs.size() == 4) {
    image = apply("ResizeBilinear", {image, inputs[1]},
                  {{"align_corners", attrs.GetBool("resize_align_corners")}});
    image = apply("Cast", {image}, {{"DstT", whole.main_type}});
  }
  image =
      apply("MirrorPad", {image, inputs[inputs.size() - 2]}, {{"mode", attrs.GetString("mode")}});
  program.outputs = {
      apply("Conv2D", {image, inputs.back()},
            {{"strides", attrs.GetInts("strides")}, {"padding", attrs.GetString("padding")}})};
  return program;
}

void PaddedConvolutionShape(Inference& c) {
  Program program = PaddedConvolution(c.instance());
  for (int i = 0; i < c.num_inputs(); ++i) program.values[program.inputs[i]] = c.fact(i);
  for (const Step& step : program.steps)
    program.values[step.outputs[0]] =
        Infer(*step.instance, program.FactsOf(step.inputs)).outputs[0];
  c.SetShape(0, program.values[program.outputs[0]].shape);
}

Op DefinePaddedConvolution(const std::string& start) {
  return Define(start +
                "; mode: {'REFLECT', 'SYMMETRIC'}; strides: list(int); padding: {'SAME', 'VALID'}")
      .Shape(PaddedConvolutionShape)
      .Expand([](Expansion& e) { e.program = PaddedConvolution(*e.instance); });
}

const Op kFusedPadConv2D = DefinePaddedConvolution(
    "FusedPadConv2D(input: T, const paddings: int32, filter: T) -> (output: T) where T: floating");
const Op kFusedResizeAndPadConv2D = DefinePaddedConvolution(
    "FusedResizeAndPadConv2D(input: T, const size: int32, const paddings: int32, filter: T) -> "
    "(output: T) where T: {half, float, double}; resize_align_corners: bool = false");

}  // namespace
}  // namespace ab
