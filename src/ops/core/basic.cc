// Ops that bring a value into a graph, or pass one on unchanged.
#include "framework/op.h"

namespace ab {
namespace {

void ForwardAll(Inference& c) {
  for (int i = 0; i < c.num_outputs(); ++i) c.Forward(i, i);
}

// Forwards input 0, which must fit the attribute `shape`.
void ForwardWithShape(Inference& c) {
  const Shape& wanted = c.attrs().GetShape("shape");
  Require(Compatible(c.partial_shape(0), wanted), "the shape {} does not fit {}",
          c.partial_shape(0), wanted);
  c.SetView(0, Merge(c.partial_shape(0), wanted));
}

Op DefineIdentity(const std::string& name, const std::string& more_attrs = "") {
  return Define(name + "(input: T) -> (output: T) where T: type" + more_attrs).Shape(ForwardAll);
}

Op DefinePlaceholder(std::string definition) {
  return Define(std::move(definition))
      .Shape([](Inference& c) { c.SetShape(0, c.attrs().GetShape("shape")); })
      .AllocatesOutputs()
      .Kernel([](Call&) { throw InvalidArgument("a placeholder must be fed a value"); });
}

const Op kNoOp = Define("NoOp() -> ()");

const Op kConst =
    Define("Const() -> (output: dtype) where value: tensor; dtype: type").Shape([](Inference& c) {
      c.SetConstant(0, c.attrs().GetTensor("value"));
    });

const Op kPlaceholder =
    DefinePlaceholder("Placeholder() -> (output: dtype) where dtype: type; shape: shape = unknown");
const Op kPlaceholderV2 =
    DefinePlaceholder("PlaceholderV2() -> (output: dtype) where dtype: type; shape: shape");

// What is known of the default says nothing about a value that is fed in its place.
const Op kPlaceholderWithDefault =
    Define(
        "PlaceholderWithDefault(input: dtype) -> (output: dtype) where dtype: type; shape: shape")
        .Shape([](Inference& c) { c.SetShape(0, c.attrs().GetShape("shape")); })
        .AllocatesOutputs()
        .Kernel([](Call& call) { call.SetOutput(0, call.TakeInput(0)); })
        .Gradient(PassGradient);

const Op kIdentity = DefineIdentity("Identity").Gradient(PassGradient);
const Op kSnapshot = DefineIdentity("Snapshot").Gradient(PassGradient);
const Op kStopGradient = DefineIdentity("StopGradient").Gradient(NoGradient);
const Op kPreventGradient =
    DefineIdentity("PreventGradient", "; message: string = ''")
        .Gradient([](const Backward& b) -> Symbols {
          throw Unimplemented("its gradient is disabled. {}", b.attrs().GetString("message"));
        });
const Op kIdentityN = Define("IdentityN(input: T) -> (output: T) where T: list(type) >= 1")
                          .Shape(ForwardAll)
                          .Gradient(PassGradient);

const Op kEnsureShape = Define("EnsureShape(input: T) -> (output: T) where shape: shape; T: type")
                            .Shape(ForwardWithShape)
                            .Gradient(PassGradient);

const Op kAssert =
    Define("Assert(condition: bool, data: T) -> () where T: list(type) >= 1; summarize: int = 3")
        .Stateful()
        .Shape([](Inference& c) { c.shape(0, 0); })
        .Kernel([](Call& call) {
          if (call.input(0).scalar<bool>()) return;
          std::string message = "assertion failed:";
          for (int i = 1; i < call.num_inputs(); ++i) {
            message += " " + Summarize(call.input(i), call.attrs().GetInt("summarize"));
          }
          throw InvalidArgument("{}", message);
        });

}  // namespace
}  // namespace ab
