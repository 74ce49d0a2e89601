// Products whose equation follows from their operands' ranks.
#include "framework/prepared.h"
#include "ops/xla/dimensions.h"
#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

InstancePtr AsEinsum(const Site& site) {
  const DotAxes axes = DotAxes::Parse(site.attrs().GetString("dimension_numbers"));
  return Instantiate(GetOp("Einsum"),
                     {{"equation", axes.Equation(site.shape(0).rank(), site.shape(1).rank())},
                      {"N", int64_t{2}},
                      {"T", site.dtype(0)}});
}

const Op kXlaDot =
    Define(
        "XlaDot(lhs: T, rhs: T) -> (output: T) where T: number; dimension_numbers: string; "
        "precision_config: string")
        .Shape([](Inference& c) {
          c.SetShape(0, Infer(*AsEinsum(c), std::array{&c.fact(0), &c.fact(1)}).outputs[0].shape);
        })
        .Prepare([](const Site& site) -> Kernel {
          const auto einsum = std::make_shared<const PreparedOp>(
              AsEinsum(site), std::array{&site.fact(0), &site.fact(1)});
          return [einsum](Call& call) {
            Tensors inputs = InputsOf(call, 0, 2);
            Tensor output = call.output(0);
            einsum->Run(std::array{&inputs[0], &inputs[1]}, std::array{&output},
                        call.environment());
            if (output.bytes() != call.output(0).bytes()) WriteOutputs(call, {output});
          };
        });

}  // namespace
}  // namespace ab::xla
