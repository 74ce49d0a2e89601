#include "pjrt/export/export.h"

#include <algorithm>

#include "base/text.h"
#include "framework/variable.h"
#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

struct RuleEntry {
  Rule rule;
  RuleKind kind;
  bool takes_complex;
};

const RuleEntry* FindRule(const OpDef& op) {
  static const auto& table = *new auto([] {
    std::map<std::string_view, RuleEntry> all;
    const auto add = [&](Rules (*family)(), RuleKind kind, bool takes_complex) {
      for (auto& [name, rule] : family()) all[name] = {std::move(rule), kind, takes_complex};
    };
    for (const auto family : {ElementwiseRules, ReductionRules, PoolRules})
      add(family, RuleKind::kPlain, false);
    for (const auto family : {ArrayRules, ListRules, SpectrumRules})
      add(family, RuleKind::kPlain, true);
    for (const auto family : {ProductRules, ConvolutionRules})
      add(family, RuleKind::kProduct, false);
    add(UpdateRules, RuleKind::kUpdate, false);
    return all;
  }());
  const auto found = table.find(op.name());
  return found == table.end() ? nullptr : &found->second;
}

bool IsNarrowFloat(DType dtype) { return dtype == DType::kHalf || dtype == DType::kBFloat16; }

// That of the term for such a value, without a name.
Term TypeOf(const Fact& fact) {
  if (fact.dtype != DType::kVariant) return {.dtype = fact.dtype, .shape = fact.shape};
  const Contents* list = fact.contents.get();
  RequireCase(list != nullptr && list->length != kUnknown, "a list of unknown length");
  const Shape item = list->shape.is_complete() || !list->stored ? list->shape : *list->stored;
  RequireCase(item.is_complete(), "a list of items of unknown shape");
  return {.dtype = list->dtype, .shape = Concat({list->length}, item)};
}

// Loops and branches need the same type on every way through them.
Term Conformed(const Term& term, const Term& type) {
  Term whole = term.name.empty() ? WithItems(term, type.shape.Slice(1)) : term;
  RequireCase(whole.shape == type.shape, "a shape that changes");
  return whole;
}

Terms ViewsOf(const Step& step, const Site& site, FunctionRef<Term(int)> input) {
  Terms outputs;
  for (int i = 0; const View& view : step.views) {
    const Term x = input(view.input);
    const Shape& shape = site.output_shape(i);
    RequireCase(site.output_dtype(i++) == site.dtype(view.input), "a view as another type");
    const int64_t size = x.shape.num_elements();
    if (site.dtype(view.input) == DType::kVariant) {
      outputs.push_back(x);
    } else {
      outputs.push_back(
          Reshape(shape.num_elements() == size
                      ? x
                      : Slice(Reshape(x, {size}), 0, view.offset, shape.num_elements()),
                  shape));
    }
  }
  return outputs;
}

bool AssertsWhatHolds(const Step& step, const Program& program) {
  if (!step.Is("Assert") && !step.Is("_AssertShapes")) return false;
  const Tensor& condition = program.values[step.inputs[0]].value;
  return condition && condition.size() == 1 && condition.scalar<bool>();
}

}  // namespace

Term Use::x(int input) const {
  const Term term = input_(input);
  return instance().op->computes_in_float && IsNarrowFloat(dtype(input))
             ? Convert(term, DType::kFloat)
             : term;
}

const Tensor& Use::Known(int input) const {
  if (constant(input) == nullptr) throw Unimplemented("'{}' depends on data", input_name(input));
  return *constant(input);
}

void Use::Check(const Term& holds, std::string_view otherwise) const {
  writer_.Check(holds, fmt::format("{}: {}", instance().Describe(), otherwise));
}

RuleKind RuleKindOf(const OpDef& op) {
  const RuleEntry* entry = FindRule(op);
  return entry == nullptr ? RuleKind::kNone : entry->kind;
}

Terms WriteOp(Writer& writer, const Site& site, FunctionRef<Term(int)> input) {
  const RuleEntry* entry = FindRule(*site.instance().op);
  RequireCase(entry != nullptr, "this op");
  for (int i = 0; i < site.num_inputs(); ++i) {
    RequireCase(entry->takes_complex || !kComplex.contains(site.dtype(i)),
                "this op on complex numbers");
    RequireCase(site.partial_shape(i).is_complete(), "an input whose shape depends on data");
  }
  for (int i = 0; i < site.num_outputs(); ++i)
    RequireCase(site.output_shape(i).is_complete(), "an output whose shape depends on data");
  if (site.num_outputs() == 1 && site.output_shape(0).num_elements() == 0)
    return {writer.Constant(Tensor(site.output_dtype(0), site.output_shape(0)))};
  Terms outputs = entry->rule(Use(site, writer, input));
  for (int i = 0; i < std::min<int>(site.num_outputs(), outputs.size()); ++i) {
    if (site.output_dtype(i) == DType::kVariant) continue;
    RequireCase(outputs[i].shape == site.output_shape(i), "this op on these shapes");
    outputs[i] = Convert(outputs[i], site.output_dtype(i));
  }
  return outputs;
}

void ProgramWriter::Declare(ValueId id) {
  const Term type = TypeOf(program_.values[id]);
  RequireCase(type.shape.is_complete(), "a shape that depends on data");
  Set(id, writer_.Parameter(type.dtype, type.shape));
}

Term ProgramWriter::Get(ValueId id) {
  if (Has(id)) return terms_[id];
  const Tensor& constant = program_.values[id].value;
  RequireCase(bool{constant}, "one of an op's outputs");
  return terms_[id] = constant.dtype() == DType::kVariant ? ListOf(writer_, constant)
                                                          : writer_.Constant(constant);
}

void ProgramWriter::Write(const Step& step) try {
  RequireCase(step.guard == kNoValue && step.kind != Step::Kind::kFirstLive,
              "TF1's Switch and Merge");
  Terms outputs;
  if (step.kind == Step::Kind::kWhile) {
    outputs = WriteLoop(step);
  } else if (step.kind != Step::Kind::kOp) {
    outputs = WriteBranches(step);
  } else if (!AssertsWhatHolds(step, program_)) {
    const auto inputs = program_.FactsOf(step.inputs);
    if (step.will_fail) Infer(*step.instance, inputs);
    RequireCase(!step.will_fail, "an op that fails");
    RequireCase(step.instance->op->effect == Effect::kNone, "an op with state or effects");
    std::vector<Fact> facts;
    for (const ValueId id : step.outputs) facts.push_back(program_.values[id]);
    const Site site(*step.instance, inputs, facts);
    const auto input = [&](int index) { return Get(step.inputs[index]); };
    const bool has_rule = FindRule(*step.instance->op) != nullptr;
    outputs =
        has_rule || step.views.empty() ? WriteOp(writer_, site, input) : ViewsOf(step, site, input);
  }
  for (size_t i = 0; i < outputs.size(); ++i) Set(step.outputs[i], outputs[i]);
} catch (const Error& error) {
  throw error.Within(step.instance->Describe());
}

Terms ProgramWriter::WriteAll(const Terms& inputs) {
  for (size_t i = 0; i < program_.inputs.size(); ++i) {
    if (!program_.IsConstant(program_.inputs[i])) Set(program_.inputs[i], inputs[i]);
  }
  for (const Step& step : program_.steps) Write(step);
  Terms outputs;
  for (const ValueId id : program_.outputs) outputs.push_back(Get(id));
  return outputs;
}

Terms ProgramWriter::WriteLoop(const Step& step) {
  const Program& body = step.bodies[1];
  // What the body knows to be constant, such as a variable's handle, is not carried.
  std::vector<size_t> carried;
  Terms state;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    if (body.IsConstant(body.inputs[i]) && step.bodies[0].IsConstant(step.bodies[0].inputs[i]))
      continue;
    carried.push_back(i);
    state.push_back(Conformed(Get(step.inputs[i]), TypeOf(body.values[body.inputs[i]])));
  }
  state.push_back(writer_.fault());
  const auto run = [&](const Program& program, const Terms& now) {
    writer_.fault() = now.back();
    ProgramWriter inner(writer_, program);
    for (size_t i = 0; i < carried.size(); ++i) inner.Set(program.inputs[carried[i]], now[i]);
    for (const Step& each : program.steps) inner.Write(each);
    return inner;
  };
  const std::string test = writer_.Region(state, [&](const Terms& now) {
    const Term goes_on = run(step.bodies[0], now).Get(step.bodies[0].outputs[0]);
    RequireCase(goes_on.rank() == 0 && writer_.fault().name == now.back().name,
                "such a loop's condition");
    return Terms{Binary("and", Convert(goes_on, DType::kBool), Compare("EQ", now.back(), 0))};
  });
  const std::string turn = writer_.Region(state, [&](const Terms& now) {
    ProgramWriter inner = run(body, now);
    Terms next;
    for (size_t i = 0; i < carried.size(); ++i)
      next.push_back(Conformed(inner.Get(body.outputs[carried[i]]), now[i]));
    next.push_back(writer_.fault());
    return next;
  });
  const Terms last = writer_.Emit("while", state, state, "", test + ", " + turn);
  writer_.fault() = last.back();
  for (size_t i = 0; i < carried.size(); ++i) Set(step.outputs[carried[i]], last[i]);
  return {};
}

Terms ProgramWriter::WriteBranches(const Step& step) {
  const bool is_if = step.kind == Step::Kind::kIf;
  const Term choice = Convert(Get(step.inputs[0]), is_if ? DType::kBool : DType::kInt32);
  RequireCase(choice.rank() == 0, "a condition that is no scalar");
  Terms inputs;
  for (size_t i = 1; i < step.inputs.size(); ++i) {
    const auto is_known = [&](const Program& body) { return body.IsConstant(body.inputs[i - 1]); };
    inputs.push_back(std::ranges::all_of(step.bodies, is_known) ? Term() : Get(step.inputs[i]));
  }
  Terms types;
  for (const ValueId id : step.outputs) types.push_back(TypeOf(program_.values[id]));
  const Term fault = types.emplace_back(writer_.fault());
  std::vector<std::string> regions;
  regions.reserve(step.bodies.size());
  for (const Program& body : step.bodies) {
    regions.push_back(writer_.Region({}, [&](const Terms& /*none*/) {
      writer_.fault() = fault;
      Terms outputs = ProgramWriter(writer_, body).WriteAll(inputs);
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = Conformed(outputs[i], types[i]);
      outputs.push_back(writer_.fault());
      return outputs;
    }));
  }
  Terms outputs = writer_.Emit(is_if ? "if" : "case", {choice}, types, "", Join(regions));
  writer_.fault() = outputs.back();
  outputs.pop_back();
  return outputs;
}

void SplitResourceGathers(Program& program) {
  for (Step& step : std::exchange(program.steps, {})) {
    const auto contents =
        step.Is("ResourceGather") ? program.values[step.inputs[0]].contents : nullptr;
    if (contents && contents->shape.is_complete() && step.guard == kNoValue && !step.will_fail &&
        contents->dtype == step.instance->output_types[0] &&
        step.instance->attrs.GetInt("batch_dims") == 0) {
      const std::string name = step.instance->name;
      const ValueId table = program.Add({contents->dtype, contents->shape});
      program.steps.push_back(
          {Instantiate(GetOp("ReadVariableOp"), {{"dtype", contents->dtype}}, name),
           {step.inputs[0]},
           {table}});
      const DType types[] = {contents->dtype, step.instance->input_types[1], DType::kInt32};
      step.instance = InstantiateFor(GetOp("GatherV2"), types, {}, name);
      step.inputs = {table, step.inputs[1], program.AddConstant(Tensor::Scalar<int32_t>(0))};
    }
    program.steps.push_back(std::move(step));
  }
}

std::string ToStableHlo(Program program) {
  // Nothing that writes to a variable can be exported, so each read gives what it holds now.
  ForEachProgram(program, [](Program& each) {
    SplitResourceGathers(each);
    std::erase_if(each.steps, [&](const Step& step) {
      if (!step.Is("ReadVariableOp") || !each.IsConstant(step.inputs[0])) return false;
      const Variable& variable = each.values[step.inputs[0]].value.object<Variable>();
      each.values[step.outputs[0]] =
          Fact::OfConstant(variable.Read(step.instance->output_types[0]));
      return true;
    });
  });
  Writer writer(false);
  Terms inputs;
  for (const ValueId id : program.inputs)
    inputs.push_back(writer.Parameter(program.values[id].dtype, program.values[id].shape));
  return writer.Finish(ProgramWriter(writer, program).WriteAll(inputs)).text;
}

}  // namespace ab::pjrt
