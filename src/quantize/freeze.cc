#include "quantize/freeze.h"

#include <set>
#include "compiler/prune.h"
#include "compiler/share.h"
#include "framework/op.h"

namespace ab::quantize {
namespace {

// Binding leaves these, as they read only a part of their variable.
void GatherFromConstant(Program& program, Step& step) {
  const bool is_nd = step.Is("ResourceGatherNd");
  if (!(is_nd || step.Is("ResourceGather")) || !program.IsConstant(step.inputs[0])) return;
  const DType type = program.values[step.outputs[0]].dtype;
  const Tensor table = program.values[step.inputs[0]].value.object<Variable>().Read(type);
  std::vector<DType> types = {type, program.values[step.inputs[1]].dtype};
  Attrs attrs;
  step.inputs[0] = program.AddConstant(table);
  if (!is_nd) {
    const int64_t batch_dims = step.instance->attrs.GetInt("batch_dims");
    attrs.Set("batch_dims", batch_dims);
    step.inputs.push_back(program.AddConstant(Tensor::Scalar(batch_dims)));
    types.push_back(DType::kInt64);
  }
  step.instance = InstantiateFor(GetOp(is_nd ? "GatherNd" : "GatherV2"), types, std::move(attrs),
                                 step.instance->name);
}

// TensorFlow 2.19 with oneDNN takes a layer norm of constants for its own op, and gives that an
// epsilon of 0.001 whatever the model's is. It does not know one that subtracts the opposite.
void SubtractEpsilons(Program& program) {
  std::set<ValueId> under_roots;
  for (const Step& step : program.steps) {
    if (step.Is("Rsqrt")) under_roots.insert(step.inputs[0]);
  }
  for (Step& step : program.steps) {
    if (!(step.Is("AddV2") || step.Is("Add")) || !under_roots.contains(step.outputs[0])) continue;
    const Tensor epsilon = program.values[step.inputs[1]].value;
    if (epsilon.dtype() != DType::kFloat || epsilon.rank() != 0) continue;
    step.inputs[1] = program.AddConstant(Tensor::Scalar(-epsilon.scalar<float>()));
    const std::vector<DType> types(2, DType::kFloat);
    step.instance = InstantiateFor(GetOp("Sub"), types, {}, step.instance->name);
  }
}

}  // namespace

Program Frozen(Session& session, const Session::Request& request) {
  Program whole = session.Lower(request);
  BindVariables(whole, Environment::Sealed(session.resources().get()), {}, true);
  ForEachProgram(whole, [](Program& program) {
    for (Step& step : program.steps) {
      GatherFromConstant(program, step);
      for (const ValueId input : step.inputs) {
        if (program.values[input].dtype != DType::kResource) continue;
        throw Unimplemented(
            "a model that looks up words or changes its variables cannot be quantized, and '{}' "
            "({}) does. Feed a tensor that comes after it, or run the model in the precision int8.",
            step.instance->name, OpNameOf(step));
      }
    }
  });
  SubtractEpsilons(whole);
  Prune(whole);
  ShareCommonSteps(whole);
  return whole;
}

}  // namespace ab::quantize
