// Convolutions in two dimensions.
#include "framework/fused_epilogue.h"
#include "ops/conv/convolution.h"

namespace ab {
namespace {

using enum FilterKind;

const std::string kPadding =
    "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; ";
const std::string kFormat = "data_format: {'NHWC', 'NCHW'} = 'NHWC'; ";
const std::string kDilations = "dilations: list(int) = [1, 1, 1, 1]";
const std::string kConv2DAttrs =
    "T: {floating, int32}; strides: list(int); use_cudnn_on_gpu: bool = true; " + kPadding +
    kFormat + kDilations;
const std::string kFusedAttrs = "strides: list(int); " + kPadding + kDilations;

Convolution Read(const Site& site, FilterKind kind) { return {{site.attrs(), 2}, kind}; }

Op Forward(Op op, FilterKind kind) {
  return op
      .Shape([kind](Inference& c) {
        const Shape output = Read(c, kind).OutputShape(c.shape(0, 4), c.shape(1, 4));
        FusedEpilogue(c).Check(c, output);
        c.SetShape(0, output);
      })
      .ComputesInFloat()
      .Prepare([kind](const Site& site) { return Read(site, kind).PrepareForward(site); })
      .Flops([kind](const Site& site) {
        return Read(site, kind).Flops(site.shape(0), site.shape(1));
      });
}

const Op kConv2D =
    Forward(Define("Conv2D(input: T, filter: T) -> (output: T) where " + kConv2DAttrs), kGrouped)
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("Conv2DBackpropInput", {b.x().shape(), b.x(1), b.dy()}),
                  b.Kin("Conv2DBackpropFilter", {b.x(), b.x(1).shape(), b.dy()})};
        });

const Op kDepthwiseConv2dNative =
    Forward(Define("DepthwiseConv2dNative(input: T, filter: T) -> (output: T) where T: floating; "
                   "strides: list(int); " +
                   kPadding + kFormat + kDilations),
            kDepthwise)
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("DepthwiseConv2dNativeBackpropInput", {b.x().shape(), b.x(1), b.dy()}),
                  b.Kin("DepthwiseConv2dNativeBackpropFilter", {b.x(), b.x(1).shape(), b.dy()})};
        });

// Adding to a large residual where it lies moves half as much memory.
int ResidualToOverwrite(const Site& site) {
  const Shape& filter = site.shape(1);
  return site.attrs().GetInt("Nresidual") == 1 && site.dtype(0) == DType::kFloat &&
                 site.constant(1) != nullptr && filter.num_elements(0, 2) == 1 &&
                 filter[2] == site.shape(0)[3] && filter[2] <= compute::kMostDepth
             ? site.num_inputs() - 1
             : -1;
}

const Op kFusedConv2D =
    Forward(DefineFused("_Conv2D", kFusedAttrs), kGrouped).MayOverwrite(ResidualToOverwrite);
const Op kFusedDepthwiseConv2D = Forward(DefineFused("_DepthwiseConv2D", kFusedAttrs), kDepthwise);

void BackpropInputShape(Inference& c) {
  const Convolution convolution = Read(c, kGrouped);
  const ImageLayout& layout = convolution.layout();
  const Shape filter = c.shape(1, 4);
  const Shape gradient = c.shape(2, 4);
  Shape input = c.ValueAsShape(0);
  if (!input.has_rank()) input = Shape::OfRank(4);
  if (input.rank() == 2) input = layout.Image(gradient[0], input, filter[2]);
  Require(input.rank() == 4,
          "'input_sizes' must have 4 entries, or 2 for the height and the width");
  const Shape output = convolution.OutputShape(input, filter);
  Require(Compatible(output, gradient),
          "'out_backprop' is {}, but convolving an input of {} with a filter of {} gives {}",
          gradient, input, filter, output);
  input[0] = Merge(input[0], gradient[0]);
  c.SetShape(0, input);
}

const Op kConv2DBackpropInput =
    Define(
        "Conv2DBackpropInput(const input_sizes: int32, filter: T, out_backprop: T) -> (output: T) "
        "where " +
        kConv2DAttrs)
        .Shape(BackpropInputShape)
        .ComputesInFloat()
        .Prepare([](const Site& site) { return Read(site, kGrouped).PrepareTransposed(site); })
        .Flops([](const Site& site) {
          return Read(site, kGrouped).Flops(site.output_shape(0), site.shape(1));
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {{},
                  b.Kin("Conv2DBackpropFilter", {b.dy(), b.x(1).shape(), b.x(2)}),
                  b.Kin("Conv2D", {b.dy(), b.x(1)})};
        });

}  // namespace
}  // namespace ab
