// A transposed convolution whose windows neither overlap nor leave gaps gives each pixel a tile of
// its own, so there is nothing to add up. Decoders upsample that way.
#include "compiler/fuse/fusions.h"
#include "framework/prepared.h"

namespace ab::fuse {

void FuseTiledTransposedConvolutions(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (!step->Is("Conv2DBackpropInput") || !step->is_static) continue;
    const Attrs& attrs = step->instance->attrs;
    const Tensor filter = rewriter.fact(step->inputs[1]).value;
    if (!filter || filter.dtype() != DType::kFloat || filter.size() == 0) continue;
    const int64_t side = filter.dim(0);
    const Shape in = rewriter.shape(step->inputs[2]);
    const std::vector<int64_t> ones(4, 1);
    if (side < 2 || filter.dim(1) != side || attrs.GetString("data_format") != "NHWC" ||
        attrs.GetString("padding") == "EXPLICIT" || attrs.GetInts("dilations") != ones ||
        attrs.GetInts("strides") != std::vector<int64_t>{1, side, side, 1} ||
        rewriter.shape(step->outputs[0]) != Shape{in[0], in[1] * side, in[2] * side, filter.dim(2)})
      continue;
    const Tensor by_input =
        RunOnce("Transpose", {filter, Tensor::Vector<int32_t>({3, 0, 1, 2})}).front();
    const ValueId pointwise =
        rewriter.Constant(by_input.Part(0, {1, 1, in[3], side * side * filter.dim(2)}));
    const std::string& name = step->instance->name;
    const ValueId tiles =
        rewriter.Emit("Conv2D", {step->inputs[2], pointwise},
                      {{"padding", std::string("VALID")}, {"strides", ones}}, name);
    rewriter.Replace(*step, rewriter.Emit("DepthToSpace", {tiles}, {{"block_size", side}}, name));
  }
}

}  // namespace ab::fuse
