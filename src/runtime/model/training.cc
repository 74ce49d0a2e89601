// What training needs of a model.
#include <algorithm>

#include "base/file.h"
#include "compiler/variables.h"
#include "format/model/object_graph.h"
#include "framework/prepared.h"
#include "framework/variable.h"
#include "graph/import.h"
#include "runtime/model/model.h"
#include "runtime/model/save.h"

namespace ab {

Tensor Model::HandleOf(int variable) const {
  if (variable < 0 || variable >= std::ssize(variables_)) {
    throw OutOfRange("a model of {} variables has no variable {}", variables_.size(), variable);
  }
  return RunOnce(variables_[variable].tensor.node->instance, {},
                 Environment::Sealed(session_->resources().get()))
      .front();
}

Tensor Model::ReadVariable(int index) const {
  const Tensor handle = HandleOf(index);
  return handle.object<Variable>().Read(variables_[index].dtype);
}

void Model::WriteVariable(int index, const Tensor& value) const {
  const Tensor handle = HandleOf(index);
  const Port& port = variables_[index];
  Require(value.dtype() == port.dtype && value.shape() == port.shape,
          "the variable '{}' is {}{}, not {}", port.name, port.dtype, port.shape, value);
  handle.object<Variable>().Assign(value);
  mirrors_->Overwrite(handle.object<Variable>());
}

SavedModel Model::ReadAgain() const {
  if (source_.kind != ModelPath::Kind::kSavedModel)
    throw FailedPrecondition(
        "only a SavedModel can be trained: in this model, the weights are constants. It can get a "
        "new head.");
  return ReadSavedModel(source_.path, tags_);
}

std::vector<bool> Model::TrainableVariables() const {
  const std::set<std::string> names = derived_ ? *derived_ : ab::TrainableVariables(ReadAgain());
  std::vector<bool> flags;
  for (const Port& port : variables_)
    flags.push_back(names.contains(port.name) && kFloating.contains(port.dtype));
  return flags;
}

void Model::Save(const std::string& folder) const {
  if (source_.kind == ModelPath::Kind::kSavedModel) {
    Require(!IsSameFile(Path::OfHost(folder), Path::OfHost(source_.path)),
            "'{}' is the model's own folder. Save to another.", folder);
    if (!derived_) return SaveModel(ReadAgain(), *session_, folder);
  }
  SavedModel model;
  model.folder = folder;
  model.graph = ToGraphDef(*session_->graph());
  model.init_op = init_op_;
  model.assets = assets_;
  for (const ModelSignature& signature : signatures_)
    model.signatures[signature.name] = ToSignatureDef(signature);
  if (derived_ && !variables_.empty()) return SaveGraph(std::move(model), *session_, *derived_);
  WriteSavedModel(model);
}

Program Model::Trainable(const ModelSignature& signature) const {
  Program inner = session_->Export({TensorsOf(signature.inputs), TensorsOf(signature.outputs)});
  // The step that makes a variable's handle gives way to an input.
  for (const Port& variable : variables_) {
    const auto step =
        std::ranges::find(inner.steps, variable.tensor.node->instance, &Step::instance);
    if (step == inner.steps.end()) {
      inner.AddInput(DType::kResource);
    } else {
      inner.inputs.push_back(step->outputs[0]);
      inner.steps.erase(step);
    }
  }
  BindHandles(inner, Environment::Sealed(session_->resources().get()), true);
  return inner;
}

bool Model::GivesProbabilities(const ModelSignature& signature, int output) const {
  const Program program = Trainable(signature);
  Require(output >= 0 && output < std::ssize(program.outputs), "the signature has no output {}",
          output);
  ValueId value = program.outputs[output];
  for (size_t i = program.steps.size(); i-- > 0;) {
    const Step& step = program.steps[i];
    if (step.outputs.empty() || step.outputs[0] != value) continue;
    if (!step.Is("Reshape") && !step.Is("Squeeze") && !step.Is("Cast") && !step.Is("EnsureShape")) {
      return step.Is("Softmax") || step.Is("Sigmoid");
    }
    value = step.inputs[0];
  }
  return false;
}

}  // namespace ab
