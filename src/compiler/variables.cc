#include "compiler/variables.h"

#include <algorithm>
#include <map>

#include "compiler/fold.h"
#include "compiler/prune.h"
#include "framework/prepared.h"

namespace ab {
namespace {

// Null unless it is a constant handle to a variable.
std::shared_ptr<const Variable> VariableOf(const Tensor& handle) {
  if (handle.dtype() != DType::kResource || handle.size() != 1) return nullptr;
  return std::dynamic_pointer_cast<const Variable>(handle.scalar<ObjectPtr>());
}

// What a program does with a variable, the most harmless first.
enum class Use : uint8_t {
  kRead,
  kWritten,
  kEscapes,  // Its handle goes where we cannot follow, so anything may happen to it.
};

using Uses = std::map<std::shared_ptr<const Variable>, Use>;

// Whether the op may pass a handle on: as it is, inside a data set, or to a function that it holds.
bool PassesHandlesOn(const Step& step) {
  const OpInstance& instance = *step.instance;
  const auto gives = [&](DType type) {
    return std::ranges::count(instance.output_types, type) != 0;
  };
  return gives(DType::kResource) || (gives(DType::kVariant) && !step.Is("ReadVariableOp")) ||
         instance.op->expand != nullptr;
}

Use UseBy(const Step& step) {
  if (step.kind != Step::Kind::kOp || step.instance->op->effect == Effect::kNone ||
      step.instance->op->is_plugin || PassesHandlesOn(step)) {
    return Use::kEscapes;
  }
  return step.instance->op->effect == Effect::kReads ? Use::kRead : Use::kWritten;
}

// For each value, the variable that it is an unchanged reading of, or null.
std::vector<std::shared_ptr<const Variable>> ReadValues(const Program& program) {
  std::vector<std::shared_ptr<const Variable>> sources(program.values.size());
  for (const Step& step : program.steps) {
    if (step.Is("ReadVariableOp")) {
      sources[step.outputs[0]] = VariableOf(program.values[step.inputs[0]].value);
    } else if (step.Is("Identity") || step.Is("EnsureShape")) {
      sources[step.outputs[0]] = sources[step.inputs[0]];
    }
  }
  return sources;
}

// To give a variable its own value counts as a read. Keras on JAX does so with all its state.
Uses FindUses(const Program& whole) {
  Uses uses;
  bool writes_unknown_handle = false;
  ForEachProgram(whole, [&](const Program& program) {
    const auto note = [&](ValueId id, Use use) {
      const Fact& fact = program.values[id];
      if (auto variable = VariableOf(fact.value)) uses[variable] = std::max(uses[variable], use);
      if (fact.dtype == DType::kResource && !fact.value && use == Use::kWritten) {
        writes_unknown_handle = true;
      }
    };
    const auto sources = ReadValues(program);
    for (const Step& step : program.steps) {
      const bool restores =
          step.Is("AssignVariableOp") && sources[step.inputs[1]] &&
          sources[step.inputs[1]] == VariableOf(program.values[step.inputs[0]].value);
      for (const ValueId input : step.inputs) note(input, restores ? Use::kRead : UseBy(step));
    }
    if (&program == &whole) return;
    for (const ValueId output : program.outputs) note(output, Use::kEscapes);
  });
  // A handle that the caller passes may be any variable's.
  const auto is_passed_handle = [&](ValueId id) {
    return !IsPlain(whole.values[id].dtype) && whole.values[id].dtype != DType::kString &&
           !whole.IsConstant(id);
  };
  if (writes_unknown_handle && std::ranges::any_of(whole.inputs, is_passed_handle)) {
    for (auto& [variable, use] : uses) use = Use::kEscapes;
  }
  return uses;
}

// A named resource's handle is the same on every run. An anonymous one's is not.
std::vector<Tensor> NamedHandle(const InstancePtr& instance, const Environment& environment) {
  if (!instance->input_types.empty() || instance->output_types.size() != 1 ||
      RuntimeType(instance->output_types.front()) != DType::kResource) {
    return {};
  }
  std::vector<Tensor> handle = RunOnce(instance, {}, environment);
  if (!Identical(handle.front(), RunOnce(instance, {}, environment).front())) handle.clear();
  return handle;
}

// All that a folded variable is ever assigned is its own value. Where that has not become a
// constant, a check on its way fails, and must stay.
void DropSelfAssignments(Program& whole, const std::set<const Variable*>& folded) {
  ForEachProgram(whole, [&](Program& program) {
    std::erase_if(program.steps, [&](const Step& step) {
      return step.Is("AssignVariableOp") && program.IsConstant(step.inputs[1]) &&
             folded.contains(VariableOf(program.values[step.inputs[0]].value).get());
    });
  });
}

void SetContents(Program& whole, FunctionRef<void(const Variable&, Fact&)> set) {
  ForEachProgram(whole, [&](Program& program) {
    for (Fact& fact : program.values) {
      if (const auto variable = VariableOf(fact.value)) set(*variable, fact);
    }
  });
}

}  // namespace

void BindHandles(Program& program, const Environment& environment, bool fold_constants) {
  FoldOptions options{.evaluate = fold_constants};
  options.read = [&](const InstancePtr& instance, const std::vector<Tensor>& /*inputs*/) {
    return NamedHandle(instance, environment);
  };
  Fold(program, options);
  Prune(program);
}

std::vector<Assumption> BindVariables(Program& program, const Environment& environment,
                                      const Unsteady& unsteady, bool fold_constants) {
  BindHandles(program, environment, fold_constants);

  // Versions are taken before values are read, so a write in between breaks the assumption.
  std::vector<Assumption> assumptions;
  std::set<const Variable*> folded;
  std::map<const Variable*, std::shared_ptr<const Contents>> contents;
  for (const auto& [variable, use] : FindUses(program)) {
    if (use == Use::kEscapes || unsteady.shapes.contains(variable.get())) continue;
    const Variable::Snapshot now = variable->Peek();
    const bool folds = fold_constants && now.value && use == Use::kRead &&
                       !unsteady.values.contains(variable.get());
    assumptions.push_back({variable, folds, folds ? now.version : now.shape_version});
    if (folds) folded.insert(variable.get());
    if (now.value) {
      contents[variable.get()] =
          std::make_shared<const Contents>(Contents{now.value.dtype(), now.value.shape()});
    }
  }

  if (!folded.empty()) {
    FoldOptions options{.evaluate = fold_constants};
    options.read = [&](const InstancePtr& instance, std::vector<Tensor> inputs) {
      if (inputs.empty() || !folded.contains(VariableOf(inputs.front()).get())) {
        return std::vector<Tensor>();
      }
      return RunOnce(instance, std::move(inputs), environment);
    };
    Fold(program, options);
    DropSelfAssignments(program, folded);
    Prune(program);
  }
  SetContents(program, [&](const Variable& v, Fact& handle) { handle.contents = contents[&v]; });
  return assumptions;
}

bool FindReshapedVariables(const Program& specialised, std::set<const Variable*>& reshaped) {
  const size_t known = reshaped.size();
  ForEachProgram(specialised, [&](const Program& program) {
    for (const Step& step : program.steps) {
      if (step.kind != Step::Kind::kOp || step.instance->op->effect != Effect::kReplacesVariable) {
        continue;
      }
      const Fact& handle = program.values[step.inputs[0]];
      const auto variable = VariableOf(handle.value);
      if (variable && handle.contents &&
          (step.inputs.size() < 2 ||
           program.values[step.inputs[1]].shape != handle.contents->shape)) {
        reshaped.insert(variable.get());
      }
    }
  });
  return reshaped.size() > known;
}

void ForgetShapes(Program& bound, const std::set<const Variable*>& variables) {
  if (variables.empty()) return;
  SetContents(bound, [&](const Variable& variable, Fact& handle) {
    if (variables.contains(&variable)) handle.contents = nullptr;
  });
}

}  // namespace ab
