#include "compiler/fold.h"

#include <algorithm>
#include <numeric>

#include "framework/prepared.h"

namespace ab {
namespace {

// A constant is kept for as long as the plan, so folding must not blow a small one up.
constexpr int64_t kAlwaysFoldedElements = 1 << 16;

Fact WithoutValue(Fact fact) {
  fact.value = {};
  return fact;
}

// Weights that a model holds in narrow numbers stay so. Their floats are there only to be packed.
Tensor WidenedOnDemand(const Step& step, std::span<Tensor* const> inputs, const Fact& output) {
  if (!(step.Is("Dequantize") || step.Is("Cast")) || output.dtype != DType::kFloat ||
      SizeOf(inputs[0]->dtype()) >= sizeof(float) || inputs[0]->size() < kAlwaysFoldedElements)
    return {};
  std::vector<Tensor> narrow;
  for (const Tensor* input : inputs) narrow.push_back(*input);
  auto fill = [instance = step.instance, narrow](std::span<std::byte> bytes) {
    std::ranges::copy_n(RunOnce(instance, narrow).front().bytes(), std::ssize(bytes), bytes.data());
  };
  return Tensor::Deferred(DType::kFloat, output.shape, {std::move(fill)});
}

class Folder {
 public:
  Folder(Program& program, const FoldOptions& options) : program_(program), options_(options) {}

  void Run() {
    GrowAliases();
    std::vector<Step> steps = std::exchange(program_.steps, {});
    program_.steps.reserve(steps.size());
    for (Step& step : steps) Visit(std::move(step));
    for (ValueId& output : program_.outputs) output = aliases_[output];
  }

 private:
  Fact& fact(ValueId id) { return program_.values[id]; }

  void GrowAliases() {
    const auto old_size = static_cast<ValueId>(aliases_.size());
    aliases_.resize(program_.values.size());
    std::iota(aliases_.begin() + old_size, aliases_.end(), old_size);
  }

  // Appends the step to the program, unless nothing is left for it to do.
  void Visit(Step step) {
    for (ValueId& input : step.inputs) input = aliases_[input];
    if (step.guard != kNoValue) step.guard = aliases_[step.guard];
    if (step.guard != kNoValue && program_.IsConstant(step.guard)) {
      if (!IsTrue(fact(step.guard).value)) return;
      step.guard = kNoValue;
    }
    if (!Simplify(step)) return;
    // No step sets a constant: what it would have set goes to a value that nothing reads.
    for (ValueId& output : step.outputs) {
      if (program_.IsConstant(output)) output = program_.Add(WithoutValue(fact(output)));
    }
    GrowAliases();
    program_.steps.push_back(std::move(step));
  }

  // These describe the step's outputs, and return whether it must still run.
  bool Simplify(Step& step) {
    switch (step.kind) {
      case Step::Kind::kIf:
      case Step::Kind::kCase:
        return SimplifyBranches(step);
      case Step::Kind::kWhile:
        return SimplifyLoop(step);
      case Step::Kind::kFirstLive:
        return SimplifyFirstLive(step);
      default:
        return SimplifyOp(step);
    }
  }

  bool SimplifyOp(Step& step) {
    try {
      const auto is_constant = [&](ValueId id) { return program_.IsConstant(id); };
      if (std::ranges::all_of(step.inputs, is_constant) && Evaluate(step)) return false;
      return !options_.infer_shapes || InferShapes(step);
    } catch (const Error& error) {
      if (error.code() == Code::kResourceExhausted) throw;
      step.will_fail = true;
      return true;
    }
  }

  bool Evaluate(const Step& step) {
    const Effect effect = step.instance->op->effect;
    if (effect == Effect::kReads && options_.read) {
      std::vector<Tensor> inputs;
      for (const ValueId input : step.inputs) inputs.push_back(fact(input).value);
      const std::vector<Tensor> outputs = options_.read(step.instance, std::move(inputs));
      for (size_t i = 0; i < outputs.size(); ++i) {
        fact(step.outputs[i]) = Fact::OfConstant(outputs[i]);
      }
      return !outputs.empty();
    }
    // A handle inside another constant would hide what is done to its variable.
    if (effect != Effect::kNone || !options_.evaluate ||
        std::ranges::count(step.instance->input_types, DType::kResource) != 0) {
      return false;
    }

    const PreparedOp prepared(step.instance, program_.FactsOf(step.inputs));
    std::vector<Fact> outputs = prepared.inferred().outputs;
    int64_t budget = kAlwaysFoldedElements;
    SmallVector<Tensor*, 4> input_tensors;
    SmallVector<Tensor*, 4> output_tensors;
    for (const ValueId input : step.inputs) {
      input_tensors.push_back(&fact(input).value);
      budget += fact(input).value.size();
    }
    for (Fact& output : outputs) {
      if (output.shape.num_elements() > budget) return false;
      output.value = {};
      output_tensors.push_back(&output.value);
    }
    if (Tensor wide =
            outputs.empty() ? Tensor() : WidenedOnDemand(step, input_tensors, outputs[0])) {
      outputs[0].value = std::move(wide);
    } else {
      prepared.Run(input_tensors, output_tensors, Environment::Sealed());
      // A transposed weight, say, gives way to its packed form.
      for (Fact& output : outputs) output.value.AllowShelving();
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].shape = outputs[i].value.shape();
      fact(step.outputs[i]) = std::move(outputs[i]);
    }
    return true;
  }

  bool InferShapes(Step& step) {
    const OpDef& op = *step.instance->op;
    const auto inputs = program_.FactsOf(step.inputs);
    Inferred inferred = Infer(*step.instance, inputs);
    const bool is_pure = op.effect == Effect::kNone;
    const auto is_complete = [](const Fact& output) { return output.shape.is_complete(); };
    step.is_static = CanPrepare(*step.instance, inputs) &&
                     (op.allocates_outputs || std::ranges::all_of(inferred.outputs, is_complete));
    if (step.is_static && is_pure) step.views = std::move(inferred.views);

    bool must_run = !is_pure;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      Fact& output = fact(step.outputs[i]) = std::move(inferred.outputs[i]);
      // What a resource holds can change behind the rule's back. See variables.h for what is safe.
      if (output.dtype == DType::kResource && !output.value) output.contents = nullptr;
      if (output.value) continue;
      const ValueId source = step.views.empty() ? kNoValue : step.inputs[step.views[i].input];
      if (step.outputs.size() == 1 && source != kNoValue && fact(source).dtype == output.dtype &&
          fact(source).shape == output.shape) {
        aliases_[step.outputs[i]] = source;
      } else {
        must_run = true;
      }
    }
    return must_run || !step.is_static;
  }

  bool SimplifyFirstLive(Step& step) {
    Values live;
    for (size_t i = 0; i < step.inputs.size(); i += 2) {
      const Tensor& condition = fact(step.inputs[i]).value;
      if (condition && condition.rank() == 0 && !IsTrue(condition)) continue;
      if (condition && condition.rank() == 0 && live.empty()) {
        aliases_[step.outputs[0]] = step.inputs[i + 1];
        return false;
      }
      live.append(std::span(&step.inputs[i], 2));
    }
    step.inputs = live;
    if (live.empty()) return true;
    Fact either = fact(live[1]);
    for (size_t i = 3; i < live.size(); i += 2) either = Either(either, fact(live[i]));
    fact(step.outputs[0]) = std::move(either);
    return true;
  }

  bool SimplifyBranches(Step& step) {
    const Tensor& selector = fact(step.inputs[0]).value;
    if (selector && selector.rank() == 0 && step.guard == kNoValue &&
        (selector.dtype() == DType::kBool || selector.dtype() == DType::kInt32)) {
      Inline(std::move(step.bodies[ChosenBranch(step.kind, selector, step.bodies.size())]), step);
      return false;
    }
    for (Program& body : step.bodies) {
      for (size_t i = 0; i < body.inputs.size(); ++i) {
        body.values[body.inputs[i]] = fact(step.inputs[i + 1]);
      }
      Fold(body, options_);
    }
    for (size_t i = step.inputs.size() - 1; i > 0; --i) {
      if (!program_.IsConstant(step.inputs[i])) continue;
      step.inputs.erase(i);
      for (Program& body : step.bodies) body.inputs.erase(body.inputs.begin() + i - 1);
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      Fact either = step.bodies[0].values[step.bodies[0].outputs[i]];
      for (const Program& body : step.bodies) either = Either(either, body.values[body.outputs[i]]);
      fact(step.outputs[i]) = std::move(either);
    }
    return true;
  }

  // Puts the branch's steps in place of `step`.
  void Inline(Program body, const Step& step) {
    const auto offset = static_cast<ValueId>(program_.values.size());
    for (Fact& value : body.values) program_.Add(std::move(value));
    GrowAliases();
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      aliases_[body.inputs[i] + offset] = step.inputs[i + 1];
    }
    for (Step& inner : body.steps) {
      for (ValueId& id : inner.inputs) id += offset;
      for (ValueId& id : inner.outputs) id += offset;
      if (inner.guard != kNoValue) inner.guard += offset;
      Visit(std::move(inner));
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      aliases_[step.outputs[i]] = aliases_[body.outputs[i] + offset];
    }
  }

  bool SimplifyLoop(Step& step) {
    const Program& original = step.bodies[1];
    const std::vector<bool> is_invariant = Invariants(original);
    std::vector<Fact> carried;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const Fact& initial = fact(step.inputs[i]);
      carried.push_back(is_invariant[i]         ? initial
                        : options_.infer_shapes ? WithoutValue(initial)
                                                : Fact{initial.dtype});
    }
    step.bodies[1] = FoldToFixedPoint(original, carried);
    FoldWith(carried, step.bodies[0]);

    for (size_t i = carried.size(); i-- > 0;) {
      fact(step.outputs[i]) = WithoutValue(carried[i]);
      if (is_invariant[i]) aliases_[step.outputs[i]] = step.inputs[i];
      if (!carried[i].value) continue;
      // The bodies hold it as a constant now.
      step.inputs.erase(i);
      step.outputs.erase(i);
      for (Program& body : step.bodies) body.inputs.erase(body.inputs.begin() + i);
      step.bodies[1].outputs.erase(step.bodies[1].outputs.begin() + i);
    }
    return true;
  }

  // Widens `carried` until an iteration that starts with those facts ends with them too.
  Program FoldToFixedPoint(const Program& original, std::vector<Fact>& carried) const {
    while (true) {
      Program body = original;
      FoldWith(carried, body);
      bool is_stable = true;
      for (size_t i = 0; i < carried.size(); ++i) {
        Fact either = Either(carried[i], body.values[body.outputs[i]]);
        is_stable &= Identical(either, carried[i]);
        carried[i] = std::move(either);
      }
      if (is_stable) return body;
    }
  }

  void FoldWith(const std::vector<Fact>& inputs, Program& body) const {
    for (size_t i = 0; i < inputs.size(); ++i) body.values[body.inputs[i]] = inputs[i];
    Fold(body, options_);
  }

  Program& program_;
  const FoldOptions& options_;
  std::vector<ValueId> aliases_;  // The value that stands for each, which is mostly itself.
};

}  // namespace

void Fold(Program& program, const FoldOptions& options) { Folder(program, options).Run(); }

}  // namespace ab
