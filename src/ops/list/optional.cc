// Ops on optionals, in which the gradients of conditionals keep what only one branch computes.
#include <memory>

#include "framework/op.h"
#include "ops/list/containers.h"

namespace ab {
namespace {

Op DefineMaker(std::string definition) {
  return Define(std::move(definition)).AllocatesOutputs().Shape(ScalarShape).Kernel([](Call& call) {
    auto optional = std::make_shared<Optional>();
    for (int i = 0; i < call.num_inputs(); ++i)
      optional->components.push_back(call.input(i).Detached());
    call.SetOutput(0, Tensor::OfObject(DType::kVariant, std::move(optional)));
  });
}

const Op kOptionalNone = DefineMaker("OptionalNone() -> (optional: variant)");
const Op kOptionalFromValue = DefineMaker(
    "OptionalFromValue(components: Toutput_types) -> (optional: variant) "
    "where Toutput_types: list(type) >= 1");

const Op kOptionalHasValue = Define("OptionalHasValue(optional: variant) -> (has_value: bool)")
                                 .Shape(ScalarShape)
                                 .Kernel([](Call& call) {
                                   call.output(0).scalar<bool>() =
                                       !call.input(0).object<Optional>().components.empty();
                                 });

// The components are checked against the attributes as any op's outputs are against its rule.
const Op kOptionalGetValue =
    Define(
        "OptionalGetValue(optional: variant) -> (components: output_types) "
        "where output_types: list(type) >= 1; output_shapes: list(shape) >= 1")
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          const std::vector<Shape>& shapes = c.attrs().GetShapes("output_shapes");
          Require(std::ssize(shapes) == c.num_outputs(), "there are {} shapes for {} types",
                  shapes.size(), c.num_outputs());
          for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, shapes[i]);
        })
        .Kernel([](Call& call) {
          const std::vector<Tensor>& components = call.input(0).object<Optional>().components;
          Require(!components.empty(), "the optional has no value");
          Require(std::ssize(components) == call.num_outputs(),
                  "the optional has {} components, not {}", components.size(), call.num_outputs());
          for (int i = 0; i < call.num_outputs(); ++i) call.SetOutput(i, components[i]);
        });

}  // namespace
}  // namespace ab
