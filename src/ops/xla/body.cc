#include "ops/xla/body.h"

#include <algorithm>

#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

const Op kBind =
    Define("_Bind(body: variant, values: T) -> (bound: variant) where T: list(type) >= 1")
        .Shape(ScalarShape)
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const auto bound =
              call.input(0).object<Body>().Bound(InputsOf(call, 1, call.num_inputs() - 1));
          call.SetOutput(0, Tensor::OfObject(DType::kVariant, bound));
        });

const Op kMap =
    Define("_Map(body: variant, inputs: T) -> (output: Tout) where T: list(type) >= 1; Tout: type")
        .Shape([](Inference& c) { c.SetShape(0, CommonShapeOf(c, 1, c.num_inputs() - 1)); })
        .Kernel([](Call& call) {
          WriteOutputs(call, call.input(0).object<Body>().Apply(
                                 InputsOf(call, 1, call.num_inputs() - 1), {&call.output(0), 1}));
        });

}  // namespace

Tensors Body::Apply(Tensors arguments, std::span<const Tensor> like) const {
  Tensors results = Run(std::move(arguments));
  Require(std::ranges::equal(results, like, {}, &Tensor::dtype, &Tensor::dtype),
          "its function gives values of the wrong types");
  return results;
}

Tensors Body::Combine(Tensors a, const Tensors& b) const {
  a.insert(a.end(), b.begin(), b.end());
  return Apply(std::move(a), b);
}

Tensor Body::Test(Tensors arguments) const {
  const Tensor flag(DType::kBool, {});
  return Apply(std::move(arguments), {&flag, 1}).front();
}

}  // namespace ab::xla
