// Calls, branches and loops. They have no kernels: the compiler turns them into a program's
// structure. Their shape rules serve only while a graph is built.
#include "framework/op.h"

namespace ab {
namespace {

void DeclaredShapes(Inference& c) {
  const std::vector<Shape>& shapes = c.attrs().GetShapes("output_shapes");
  if (std::ssize(shapes) != c.num_outputs()) return;
  for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, shapes[i]);
}

Op DefineCall(const std::string& name) {
  return Define(name +
                "(args: Tin) -> (output: Tout) where Tin: list(type) >= 0; Tout: list(type) >= 0; "
                "f: func; config: string = ''; config_proto: string = ''; "
                "executor_type: string = ''");
}

const Op kSymbolicGradient = Define(
    "SymbolicGradient(input: Tin) -> (output: Tout) where Tin: list(type) >= 1; Tout: list(type) "
    ">= 1; f: func");

Op DefineIf(const std::string& name) {
  return Define(name +
                "(cond: Tcond, input: Tin) -> (output: Tout) where Tcond: type; "
                "Tin: list(type) >= 0; Tout: list(type) >= 0; then_branch: func; "
                "else_branch: func; output_shapes: list(shape) = []")
      .Shape(DeclaredShapes);
}

Op DefineCase(const std::string& name) {
  return Define(name +
                "(branch_index: int32, input: Tin) -> (output: Tout) where Tin: list(type) >= 0; "
                "Tout: list(type) >= 0; branches: list(func) >= 1; output_shapes: list(shape) = []")
      .Shape(DeclaredShapes);
}

Op DefineWhile(const std::string& name) {
  return Define(name +
                "(input: T) -> (output: T) where T: list(type) >= 0; cond: func; body: func; "
                "output_shapes: list(shape) = []; parallel_iterations: int = 10")
      .Shape(DeclaredShapes);
}

const Op kPartitionedCall = DefineCall("PartitionedCall");
const Op kStatefulPartitionedCall = DefineCall("StatefulPartitionedCall").Stateful();
const Op kStatelessIf = DefineIf("StatelessIf");
const Op kIf = DefineIf("If").Stateful();
const Op kStatelessCase = DefineCase("StatelessCase");
const Op kCase = DefineCase("Case").Stateful();
const Op kStatelessWhile = DefineWhile("StatelessWhile");
const Op kWhile = DefineWhile("While").Stateful();
const Op kXlaIf =
    Define(
        "XlaIf(cond: Tcond, inputs: Tin) -> (output: Tout) where Tcond: type; then_branch: func; "
        "else_branch: func; Tin: list(type) >= 0; Tout: list(type) >= 0")
        .Stateful();
const Op kXlaWhile =
    Define("XlaWhile(input: T) -> (output: T) where T: list(type) >= 0; cond: func; body: func")
        .Stateful();

// TF1's dataflow control flow. Each op has a twin for references.

// Every output is like input 0, but is not known to have its value: it may be dead, or in a loop.
void LikeInput(Inference& c) {
  for (int i = 0; i < c.num_outputs(); ++i) {
    c.SetShape(i, c.partial_shape(0));
    if (c.fact(0).contents) c.SetContents(i, c.contents(0));
  }
}

void SwitchShape(Inference& c) {
  c.shape(1, 0);
  LikeInput(c);
}

void MergeShape(Inference& c) {
  Shape shape = c.partial_shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) shape = Either(shape, c.partial_shape(i));
  c.SetShape(0, shape);
  c.SetShape(1, {});
}

// A loop variable's shape may change between iterations; a constant's cannot.
void EnterShape(Inference& c) {
  if (c.attrs().GetBool("is_constant")) LikeInput(c);
}

// `definition` has "{0}" wherever the twin has "ref ".
Op DefineWithTwin(fmt::string_view definition, void (*rule)(Inference&)) {
  Define("Ref" + fmt::format(fmt::runtime(definition), "ref ")).Shape(rule);
  return Define(fmt::format(fmt::runtime(definition), "")).Shape(rule);
}

const Op kSwitch = DefineWithTwin(
    "Switch(data: {0}T, pred: bool) -> (output_false: {0}T, output_true: {0}T) where T: type",
    SwitchShape);
const Op kMerge = DefineWithTwin(
    "Merge(inputs: {0}N*T) -> (output: {0}T, value_index: int32) where T: type; N: int >= 1",
    MergeShape);
const Op kEnter = DefineWithTwin(
    "Enter(data: {0}T) -> (output: {0}T) where T: type; frame_name: string; "
    "is_constant: bool = false; parallel_iterations: int = 10",
    EnterShape);
const Op kExit = DefineWithTwin("Exit(data: {0}T) -> (output: {0}T) where T: type", LikeInput);
const Op kNextIteration =
    DefineWithTwin("NextIteration(data: {0}T) -> (output: {0}T) where T: type", LikeInput);
const Op kRefIdentity =
    Define("RefIdentity(input: ref T) -> (output: ref T) where T: type").Shape(LikeInput);
const Op kLoopCond = Define("LoopCond(input: bool) -> (output: bool)").Shape([](Inference& c) {
  c.SetShape(0, c.shape(0, 0));
});
const Op kControlTrigger = Define("ControlTrigger() -> ()");

}  // namespace
}  // namespace ab
