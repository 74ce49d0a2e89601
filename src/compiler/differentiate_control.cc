// The gradient of a branch is a branch, and that of a loop is a loop that counts down.
//
// A body hands what its gradient needs over in tensor lists: one item for each turn of a loop, and
// one or none for a branch. A list's Contents carry the shapes across, so the backward bodies are
// prepared ahead of time too, and a list of which they read only the shape is pruned.
#include <algorithm>
#include <array>

#include "compiler/backward_pass.h"

namespace ab {
namespace {

using Form = Differentiated::Form;

ValueId EmptyList(Program& program, DType type) {
  ProgramBuilder builder(program);
  return builder.Op("EmptyTensorList", {builder.Int(-1), builder.Int(-1)},
                    {{"element_dtype", type}});
}

ValueId Pushed(Program& program, ValueId list, ValueId item) {
  return ProgramBuilder(program).Op("TensorListPushBack", {list, item});
}

ValueId ItemOf(Program& program, ValueId list, ValueId index, DType type) {
  ProgramBuilder builder(program);
  return builder.Op("TensorListGetItem", {list, index, builder.Int(-1)}, {{"element_dtype", type}});
}

// Takes the saved values off the forward program's outputs.
std::vector<ValueId> TakeSaved(Differentiated& parts) {
  std::vector<ValueId>& outputs = parts.forward.outputs;
  std::vector<ValueId> saved(outputs.end() - parts.num_saved, outputs.end());
  outputs.resize(outputs.size() - parts.num_saved);
  return saved;
}

// Each input's gradient among `gradients`, which the backward program gave, or kNoValue.
std::vector<ValueId> ByInput(const Differentiated& parts, std::span<const ValueId> gradients) {
  std::vector<ValueId> all;
  size_t next = 0;
  for (const Form form : parts.forms)
    all.push_back(form == Form::kNone ? kNoValue : gradients[next++]);
  return all;
}

// -1 if the value is no input.
int InputNumber(const Program& program, ValueId id) {
  const auto found = std::ranges::find(program.inputs, id);
  return found == program.inputs.end() ? -1 : static_cast<int>(found - program.inputs.begin());
}

std::vector<bool> SeededOutputs(const Step& step, const BackwardPass& pass) {
  std::vector<bool> seeded;
  for (const ValueId output : step.outputs) seeded.push_back(pass.adjoints.Has(output));
  return seeded;
}

// The backward branch takes the selector, the forward one's inputs, the gradients, and the lists.
class BranchGradient {
 public:
  BranchGradient(Step& step, const std::vector<bool>& wanted, BackwardPass& pass)
      : step_(step),
        pass_(pass),
        seeded_(SeededOutputs(step, pass)),
        back_{step.instance, {}, {}, step.kind} {
    for (const ValueId input : step.inputs) back_.inputs.push_back(pass.Recall(input));
    for (const ValueId output : step.outputs) {
      if (pass.adjoints.Has(output)) back_.inputs.push_back(pass.adjoints.DenseSum(output));
    }
    for (Program& body : step.bodies) {
      parts_.push_back(
          Differentiate(std::move(body), {wanted.begin() + 1, wanted.end()}, seeded_, false));
      saved_.push_back(TakeSaved(parts_.back()));
      body = std::move(parts_.back().forward);
    }
  }

  void Build() {
    std::vector<size_t> first_lists;
    for (size_t i = 0; i < parts_.size(); ++i) {
      first_lists.push_back(back_.inputs.size() - 1);
      for (const ValueId value : saved_[i]) {
        if (InputNumber(step_.bodies[i], value) < 0) SaveForBackward(i, value);
      }
    }
    std::vector<std::vector<ValueId>> gradients;
    for (size_t i = 0; i < parts_.size(); ++i) gradients.push_back(AddBody(i, first_lists[i]));
    for (size_t input = 0; input + 1 < step_.inputs.size(); ++input) AddOutput(input, gradients);
    pass_.backward.steps.push_back(std::move(back_));
  }

 private:
  void SaveForBackward(size_t branch, ValueId value) {
    const DType type = step_.bodies[branch].values[value].dtype;
    for (Program& body : step_.bodies) {
      const ValueId list = EmptyList(body, type);
      body.outputs.push_back(&body == &step_.bodies[branch] ? Pushed(body, list, value) : list);
    }
    step_.outputs.push_back(pass_.forward.Add({DType::kVariant}));
    back_.inputs.push_back(pass_.Recall(step_.outputs.back()));
  }

  std::vector<ValueId> AddBody(size_t branch, size_t next_list) {
    Program& body = back_.bodies.emplace_back();
    for (size_t i = 1; i < back_.inputs.size(); ++i) body.AddInput(pass_.TypeOf(back_.inputs[i]));
    const Program& forward = step_.bodies[branch];
    std::vector<ValueId> arguments;
    for (const ValueId value : saved_[branch]) {
      const int input = InputNumber(forward, value);
      arguments.push_back(input >= 0
                              ? body.inputs[input]
                              : ItemOf(body, body.inputs[next_list++], ProgramBuilder(body).Int(0),
                                       forward.values[value].dtype));
    }
    Differentiated& parts = parts_[branch];
    for (size_t i = 0, seed = forward.inputs.size(); i < seeded_.size();
         seed += seeded_[i++] ? 1 : 0) {
      if (parts.seeded[i]) arguments.push_back(body.inputs[seed]);
    }
    return ByInput(parts, Append(body, std::move(parts.backward), arguments));
  }

  void AddOutput(size_t input, const std::vector<std::vector<ValueId>>& gradients) {
    DType type = DType::kInvalid;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i][input] != kNoValue) type = back_.bodies[i].values[gradients[i][input]].dtype;
    }
    if (type == DType::kInvalid) return;
    for (size_t i = 0; i < gradients.size(); ++i) {
      Program& body = back_.bodies[i];
      const ValueId own = gradients[i][input];
      body.outputs.push_back(
          own != kNoValue ? own : ProgramBuilder(body).ZerosFor(body.inputs[input], type));
    }
    back_.outputs.push_back(pass_.backward.Add({type}));
    pass_.adjoints.Add(step_.inputs[input + 1], {back_.outputs.back()});
  }

  Step& step_;
  BackwardPass& pass_;
  const std::vector<bool> seeded_;
  Step back_;
  std::vector<Differentiated> parts_;
  std::vector<std::vector<ValueId>> saved_;
};

// The backward loop carries the gradients of the variables that change, and sums up those of the
// invariants.
class LoopGradient {
 public:
  LoopGradient(Step& step, const std::vector<bool>& wanted, BackwardPass& pass)
      : step_(step),
        pass_(pass),
        is_invariant_(Invariants(step.bodies[1])),
        parts_(DifferentiateBody(wanted)) {}

  void Build() {
    const size_t count = step_.inputs.size();
    const std::vector<ValueId> saved = TakeSaved(parts_);
    step_.bodies[1] = std::move(parts_.forward);
    const ValueId turn = CountTurns();
    std::vector<ValueId> arguments;
    for (const ValueId value : saved) arguments.push_back(SaveForBackward(value, turn));

    std::vector<size_t> carried(count);
    for (size_t i = 0; i < count; ++i) {
      if (!is_carried_[i]) continue;
      carried[i] =
          AddLoopVariable(pass_.backward, back_, pass_.adjoints.DenseSumOrZeros(step_.outputs[i]));
      if (parts_.seeded[i]) arguments.push_back(body().inputs[carried[i]]);
    }
    const std::vector<ValueId> gradients =
        ByInput(parts_, Append(body(), std::move(parts_.backward), arguments));
    for (size_t i = 0; i < count; ++i) {
      if (is_invariant_[i]) {
        pass_.adjoints.Add(step_.inputs[i], pass_.adjoints.Sum(step_.outputs[i]));
        if (gradients[i] != kNoValue) Accumulate(step_.inputs[i], gradients[i]);
      } else if (is_carried_[i]) {
        body().outputs[carried[i]] =
            gradients[i] != kNoValue
                ? gradients[i]
                : ProgramBuilder(body()).Op("ZerosLike", {body().inputs[carried[i]]});
        pass_.adjoints.Add(step_.inputs[i], {back_.outputs[carried[i]]});
      }
    }
    pass_.backward.steps.push_back(std::move(back_));
    for (const Product& product : products_) MultiplyAfterwards(product);
  }

 private:
  // A sum of aᵀb over all turns, for which the loop only collects a and b.
  struct Product {
    ValueId input;
    DType type;
    std::array<ValueId, 2> lists;
  };

  Program& body() { return back_.bodies[1]; }

  // A variable that gets a gradient from one turn hands it to the turn before.
  Differentiated DifferentiateBody(const std::vector<bool>& wanted) {
    const std::vector<bool> varying = VaryingVariables(step_.bodies[1], wanted);
    is_carried_ = SeededOutputs(step_, pass_);
    for (size_t i = 0; i < wanted.size(); ++i) is_carried_[i] = is_carried_[i] && !is_invariant_[i];
    while (true) {
      Differentiated parts = Differentiate(step_.bodies[1], varying, is_carried_, false);
      const std::vector<bool> before = is_carried_;
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (parts.forms[i] != Form::kNone && !is_invariant_[i]) is_carried_[i] = true;
      }
      if (is_carried_ == before) return parts;
    }
  }

  // Returns the number of the forward turn, in the backward body.
  ValueId CountTurns() {
    const size_t up = AddLoopVariable(pass_.forward, step_, ProgramBuilder(pass_.forward).Int(0));
    Program& forward = step_.bodies[1];
    ProgramBuilder counting(forward);
    forward.outputs[up] = counting.Op("AddV2", {forward.inputs[up], counting.Int(1)});

    AddLoopVariable(pass_.backward, back_, pass_.Recall(step_.outputs[up]));
    ProgramBuilder test(back_.bodies[0]);
    back_.bodies[0].outputs = {test.Op("Greater", {back_.bodies[0].inputs[0], test.Int(0)})};
    ProgramBuilder down(body());
    return body().outputs[0] = down.Op("Sub", {body().inputs[0], down.Int(1)});
  }

  // A value of the forward body, in the backward one.
  ValueId SaveForBackward(ValueId value, ValueId turn) {
    Program& forward = step_.bodies[1];
    const int input = InputNumber(forward, value);
    if (input >= 0 && is_invariant_[input]) {
      const size_t invariant =
          AddLoopVariable(pass_.backward, back_, pass_.Recall(step_.inputs[input]));
      return body().inputs[invariant];
    }
    const DType type = forward.values[value].dtype;
    const size_t list = AddLoopVariable(pass_.forward, step_, EmptyList(pass_.forward, type));
    forward.outputs[list] = Pushed(forward, forward.inputs[list], value);
    const size_t kept = AddLoopVariable(pass_.backward, back_, pass_.Recall(step_.outputs[list]));
    return ItemOf(body(), body().inputs[kept], turn, type);
  }

  void Accumulate(ValueId input, ValueId term) {
    const DType type = body().values[term].dtype;
    if (CollectFactors(input, term)) return;
    const size_t sum =
        AddLoopVariable(pass_.backward, back_, pass_.ZerosFor(pass_.Recall(input), type));
    body().outputs[sum] =
        ProgramBuilder(body()).Op(IsPlain(type) ? "AddV2" : "AddN", {body().inputs[sum], term});
    pass_.adjoints.Add(input, {back_.outputs[sum]});
  }

  // The gradient of a recurrent layer's weights is one deep product instead of many shallow ones.
  bool CollectFactors(ValueId input, ValueId term) {
    const auto step = std::ranges::find_if(body().steps, [&](const Step& each) {
      return each.Is("MatMul") && each.outputs[0] == term;
    });
    if (step == body().steps.end() || !step->instance->attrs.GetBool("transpose_a") ||
        step->instance->attrs.GetBool("transpose_b")) {
      return false;
    }
    const Values factors = step->inputs;
    Product product{input, body().values[term].dtype, {}};
    for (const int i : {0, 1}) {
      const size_t list =
          AddLoopVariable(pass_.backward, back_, EmptyList(pass_.backward, product.type));
      body().outputs[list] = Pushed(body(), body().inputs[list], factors[i]);
      product.lists[i] = back_.outputs[list];
    }
    products_.push_back(product);
    return true;
  }

  void MultiplyAfterwards(const Product& product) {
    const auto multiply = [&](const Symbols& x) {
      Symbols factors;
      for (const int i : {0, 1}) {
        const Symbol shape = Emit("Pack", {Symbol::Int(-1), x[2].dim(i)});
        const Symbol no_lengths = Tensor(DType::kInt64, {0});
        factors.push_back(Emit("TensorListConcatV2", {x[i], shape, no_lengths},
                               {{"element_dtype", product.type}}));
      }
      return Emit("MatMul", factors, {{"transpose_a", true}}).Reshaped(x[2].shape());
    };
    const autodiff::Ids operands = {product.lists[0], product.lists[1],
                                    pass_.Recall(product.input)};
    pass_.adjoints.Add(product.input, {pass_.adjoints.Build(operands, multiply)});
  }

  Step& step_;
  BackwardPass& pass_;
  const std::vector<bool> is_invariant_;
  std::vector<bool> is_carried_;
  Differentiated parts_;
  Step back_{step_.instance, {}, {}, Step::Kind::kWhile, std::vector<Program>(2)};
  std::vector<Product> products_;
};

}  // namespace

void BackpropagateBranches(Step& step, const std::vector<bool>& wanted, BackwardPass& pass) {
  BranchGradient(step, wanted, pass).Build();
}

void BackpropagateLoop(Step& step, const std::vector<bool>& wanted, BackwardPass& pass) {
  LoopGradient(step, wanted, pass).Build();
}

}  // namespace ab
