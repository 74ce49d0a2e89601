// What the compiler makes of the several ops that spell out a layer normalisation.
#include "base/threads.h"
#include "compute/reduce/normalize.h"
#include "framework/op.h"

namespace ab {
namespace {

void LayerNormShape(Inference& c) {
  const Shape& shape = c.shape_of_rank_at_least(0, 1);
  for (const int input : {1, 2}) {
    Require(Compatible(c.shape(input, 1)[0], shape.back()), "{} is {}, which does not fit {}",
            c.input_name(input), c.partial_shape(input), shape);
  }
  SameShape(c);
}

Kernel PrepareLayerNorm(const Site& site) {
  const int64_t columns = site.shape(0).back();
  const int64_t rows = site.shape(0).num_elements() / columns;
  return [rows, columns, epsilon = site.attrs().GetFloat("epsilon")](Call& call) {
    const compute::LayerWeights weights{call.input(1).data<float>(), call.input(2).data<float>(),
                                        epsilon};
    ParallelFor(rows, 0.6 * static_cast<double>(columns) + 40, [&](int64_t begin, int64_t end) {
      compute::LayerNorm(call.input(0).data<float>() + begin * columns,
                         call.output(0).data<float>() + begin * columns, end - begin, columns,
                         weights);
    });
  };
}

const Op kLayerNorm =
    Define("_LayerNorm(x: float, scale: float, offset: float) -> (y: float) where epsilon: float")
        .Shape(LayerNormShape)
        .Prepare(PrepareLayerNorm);

}  // namespace
}  // namespace ab
