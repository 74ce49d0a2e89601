#include "stablehlo/builder.h"

#include <algorithm>

#include "base/limits.h"
#include "ops/math/cast.h"

namespace ab::stablehlo {

Term Term::Scalar(double value) const {
  return builder->Constant(CastTo(dtype, Tensor::Scalar(value)));
}

Term Term::As(DType type) const {
  if (type == dtype) return *this;
  if (constant && constant.size() <= kMaxRank) return builder->Constant(CastTo(type, constant));
  return Emit("Cast", {*this}, {{"DstT", type}});
}

Term Term::shape() const { return Emit("Shape", {*this}, {{"out_type", DType::kInt64}}); }
Term Term::dim(int64_t axis) const {
  return Emit("GatherV2", {shape(), builder->Int(axis), builder->Int(0)});
}

Term Term::Transposed(const Dims& order) const {
  return std::ranges::is_sorted(order) ? *this : Emit("Transpose", {*this, builder->Ints(order)});
}

Term Term::Reshaped(const Term& sizes) const { return Emit("Reshape", {*this, sizes}); }
Term Term::WithAxis(int64_t axis) const { return Emit("ExpandDims", {*this, builder->Int(axis)}); }

Term Term::WithoutAxes(const Dims& axes) const {
  return axes.empty()
             ? *this
             : Emit("Squeeze", {*this}, {{"squeeze_dims", std::vector(axes.begin(), axes.end())}});
}

Terms EmitAll(std::string_view op, const Terms& inputs, Attrs attrs) {
  Require(!inputs.empty(), "it has no operands");
  return inputs.front().builder->Emit(op, inputs, std::move(attrs));
}

Term Emit(std::string_view op, const Terms& inputs, Attrs attrs) {
  return EmitAll(op, inputs, std::move(attrs)).front();
}

std::vector<DType> TypesOf(const Terms& terms) {
  std::vector<DType> types(terms.size());
  std::ranges::transform(terms, types.begin(), &Term::dtype);
  return types;
}

Terms Joined(Terms first, const Terms& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Builder::Closure Builder::Build(std::span<const DType> arguments, Function function) {
  levels_.emplace_back();
  for (const DType type : arguments) program().AddInput(type);
  const Values results = IdsOf(function(TermsOf(program().inputs)));
  program().outputs.assign(results.begin(), results.end());
  Closure closure{std::move(program()), std::move(levels_.back().captured)};
  levels_.pop_back();
  return closure;
}

ValueId Builder::IdOf(const Term& term) {
  if (term.constant) return program().AddConstant(term.constant);
  if (term.depth == std::ssize(levels_)) return term.id;
  Level& level = levels_.back();
  const auto [entry, is_new] = level.inputs.try_emplace({term.depth, term.id});
  if (is_new) {
    entry->second = level.program.AddInput(term.dtype);
    level.captured.push_back(term);
  }
  return entry->second;
}

Values Builder::IdsOf(const Terms& terms) {
  Values ids;
  for (const Term& term : terms) ids.push_back(IdOf(term));
  return ids;
}

Terms Builder::TermsOf(std::span<const ValueId> ids) {
  Terms terms;
  for (const ValueId id : ids) {
    const Fact& fact = program().values[id];
    terms.push_back({this, fact.dtype, fact.value, static_cast<int>(levels_.size()), id});
  }
  return terms;
}

Terms Builder::Emit(std::string_view op, const Terms& inputs, Attrs attrs) {
  const InstancePtr instance = InstantiateFor(GetOp(op), TypesOf(inputs), std::move(attrs), name_);
  return TermsOf(Append(program(), instance, IdsOf(inputs)));
}

Term Builder::Addend(const Term& sum, const Term& known) {
  constexpr int64_t kMostStepsBack = 64;
  const std::vector<Step>& steps = program().steps;
  if (sum.constant || known.constant || sum.depth != std::ssize(levels_) ||
      known.depth != sum.depth)
    return {};
  for (const Step& step : std::span(steps).last(std::min(kMostStepsBack, std::ssize(steps)))) {
    if (step.Is("AddV2") && step.outputs[0] == sum.id && step.inputs[0] == known.id)
      return TermsOf({&step.inputs[1], 1}).front();
  }
  return {};
}

Terms Builder::Call(Program callee, const Terms& arguments) {
  Require(std::ranges::equal(
              callee.inputs, arguments, {}, [&](ValueId id) { return callee.values[id].dtype; },
              &Term::dtype),
          "a function is called with arguments of the wrong types");
  const Values ids = IdsOf(arguments);
  return TermsOf(Append(program(), std::move(callee), ids));
}

Terms Builder::ShareCaptures(std::span<Closure> bodies) {
  Terms all;
  for (const Closure& body : bodies) all = Joined(std::move(all), body.captured);
  for (size_t before = 0; Closure & body : bodies) {
    std::vector<ValueId>& inputs = body.program.inputs;
    const std::vector own(inputs.end() - std::ssize(body.captured), inputs.end());
    inputs.resize(inputs.size() - own.size());
    for (size_t i = 0; i < all.size(); ++i)
      inputs.push_back(i - before < own.size() ? own[i - before]
                                               : body.program.Add({all[i].dtype}));
    before += own.size();
  }
  return all;
}

Terms Builder::EmitControl(Step step, const Terms& inputs, std::span<const DType> results) {
  step.inputs = IdsOf(inputs);
  for (const DType type : results) step.outputs.push_back(program().Add({type}));
  return TermsOf(program().steps.emplace_back(std::move(step)).outputs);
}

Terms Builder::While(const Terms& initial, Function condition, Function body) {
  Step loop{.instance = StepName("While", name_), .kind = Step::Kind::kWhile};
  const std::vector<DType> types = TypesOf(initial);
  const auto checked = [](Function function, const std::vector<DType>& wanted) {
    return [=](const Terms& arguments) {
      Terms results = function(arguments);
      Require(TypesOf(results) == wanted,
              "a loop's condition or body gives values of the wrong types");
      return results;
    };
  };
  Closure bodies[] = {Build(types, checked(condition, {DType::kBool})),
                      Build(types, checked(body, types))};
  const Terms inputs = Joined(initial, ShareCaptures(bodies));
  Program& turn = bodies[1].program;
  turn.outputs.insert(turn.outputs.end(), turn.inputs.begin() + std::ssize(types),
                      turn.inputs.end());
  for (Closure& each : bodies) loop.bodies.push_back(std::move(each.program));
  Terms results = EmitControl(std::move(loop), inputs, TypesOf(inputs));
  results.resize(types.size());
  return results;
}

Terms Builder::Case(const Term& index, size_t branches, FunctionRef<Terms(size_t)> branch) {
  Require(branches > 0 && index.dtype == DType::kInt32,
          "a choice needs a branch, and an index of int32");
  Step choice{.instance = StepName("Case", name_), .kind = Step::Kind::kCase};
  std::vector<DType> types;
  std::vector<Closure> bodies;
  for (size_t i = 0; i < branches; ++i) {
    bodies.push_back(Build({}, [&](const Terms&) {
      Terms results = branch(i);
      Require(i == 0 || TypesOf(results) == types, "the branches give values of different types");
      types = TypesOf(results);
      return results;
    }));
  }
  const Terms inputs = Joined({index}, ShareCaptures(bodies));
  for (Closure& each : bodies) choice.bodies.push_back(std::move(each.program));
  return EmitControl(std::move(choice), inputs, types);
}

}  // namespace ab::stablehlo
