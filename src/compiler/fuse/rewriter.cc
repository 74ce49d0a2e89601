#include "compiler/fuse/rewriter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/prune.h"
#include "framework/prepared.h"

namespace ab::fuse {
namespace {

// Patterns are a few steps deep. The bound keeps a long chain from being walked again at each step.
constexpr int kMostProductDepth = 6;

bool Multiply(const Rewriter& rewriter, const Step& step, int depth, Product& product);

void Multiply(const Rewriter& rewriter, ValueId value, int depth, Product& product) {
  if (const std::optional<float> scalar = rewriter.Scalar(value)) {
    product.coefficient *= *scalar;
    return;
  }
  const Step* step = rewriter.ReaderCount(value) == 1 ? rewriter.Producer(value) : nullptr;
  if (step == nullptr || depth == kMostProductDepth || !Multiply(rewriter, *step, depth, product)) {
    product.factors.push_back(value);
  }
}

bool Multiply(const Rewriter& rewriter, const Step& step, int depth, Product& product) {
  if (step.Is("Mul")) {
    Multiply(rewriter, step.inputs[1], depth + 1, product);
  } else if (step.Is("Neg")) {
    product.coefficient = -product.coefficient;
  } else if (step.Is("RealDiv") && rewriter.Scalar(step.inputs[1]).value_or(0) != 0) {
    product.coefficient /= *rewriter.Scalar(step.inputs[1]);
  } else {
    return false;
  }
  Multiply(rewriter, step.inputs[0], depth + 1, product);
  return true;
}

}  // namespace

Rewriter::Rewriter(Program& program, Precision precision)
    : program_(program),
      precision_(precision),
      producers_(program.values.size()),
      readers_(program.values.size()),
      reader_counts_(program.values.size()) {
  for (const Step& step : program.steps) {
    for (const ValueId input : step.inputs) ++reader_counts_[input];
    if (step.guard != kNoValue) ++reader_counts_[step.guard];
    if (step.kind != Step::Kind::kOp || step.is_target || step.outputs.empty() ||
        step.instance->op->effect != Effect::kNone) {
      continue;
    }
    visible_.push_back(&step);
    producers_[step.outputs[0]] = &step;
    for (const ValueId input : step.inputs) readers_[input].push_back(&step);
  }
  for (const ValueId output : program.outputs) ++reader_counts_[output];
}

const Step* Rewriter::Producer(ValueId value) const { return producers_[value]; }

const Step* Rewriter::Producer(ValueId value, std::string_view op) const {
  const Step* step = Producer(value);
  return step != nullptr && step->Is(op) ? step : nullptr;
}

const Step* Rewriter::OnlyReader(ValueId value) const {
  if (reader_counts_[value] != 1 || readers_[value].empty()) return nullptr;
  return IsReplaced(*readers_[value].front()) ? nullptr : readers_[value].front();
}

std::optional<float> Rewriter::Scalar(ValueId value) const {
  const Tensor& constant = fact(value).value;
  if (constant.dtype() != DType::kFloat || constant.size() != 1) return std::nullopt;
  return constant.scalar<float>();
}

std::optional<Dims> Rewriter::Integers(ValueId value) const {
  const Tensor& constant = fact(value).value;
  return constant ? std::optional(constant.ToIntegers()) : std::nullopt;
}

bool Rewriter::IsReshape(const Step& step) const {
  if (step.views.size() != 1 || step.views[0].input != 0) return false;
  const Fact& from = fact(step.inputs[0]);
  const Fact& to = fact(step.outputs[0]);
  return from.dtype == to.dtype && from.shape.num_elements() == to.shape.num_elements();
}

ValueId Rewriter::Sizes(const Dims& sizes) {
  return Constant(Tensor::OfIntegers(DType::kInt64, {std::ssize(sizes)}, sizes));
}

ValueId Rewriter::Emit(std::string_view op, const Values& inputs, Attrs attrs,
                       const std::string& name) {
  std::vector<DType> types;
  for (const ValueId input : inputs) types.push_back(fact(input).dtype);
  Step step{InstantiateFor(GetOp(op), types, std::move(attrs), name), inputs};
  const auto facts = program_.FactsOf(inputs);
  Inferred inferred = Infer(*step.instance, facts);
  step.is_static = CanPrepare(*step.instance, facts);
  if (step.is_static) step.views = std::move(inferred.views);
  step.outputs.push_back(program_.Add(std::move(inferred.outputs.front())));
  return emitted_.emplace_back(std::move(step)).outputs[0];
}

ValueId Rewriter::Reshape(ValueId value, const Shape& shape) {
  if (fact(value).shape == shape) return value;
  if (fact(value).value) return Constant(fact(value).value.Reshaped(shape));
  return Emit("Reshape", {value, Sizes(shape)}, {}, "");
}

void Rewriter::Replace(const Step& step, ValueId value) {
  const Shape wanted = shape(step.outputs[0]);
  if (wanted.is_complete()) Reshape(value, wanted);
  emitted_.back().outputs[0] = step.outputs[0];
  replacements_[&step] = TakeEmitted(step);
}

void Rewriter::Forward(const Step& step, ValueId value) {
  const auto further = forwards_.find(value);
  forwards_[step.outputs[0]] = further == forwards_.end() ? value : further->second;
  replacements_[&step] = TakeEmitted(step);
}

void Rewriter::InsertBefore(const Step& step) {
  std::ranges::move(TakeEmitted(step), std::back_inserter(insertions_[&step]));
}

// Whenever a step is alive, so are the steps that it depends on and their inputs.
std::vector<Step> Rewriter::TakeEmitted(const Step& place) {
  for (Step& step : emitted_) step.guard = place.guard;
  return std::exchange(emitted_, {});
}

bool Rewriter::Commit() {
  if (replacements_.empty() && insertions_.empty()) return false;
  std::vector<Step> steps;
  steps.reserve(program_.steps.size());
  for (Step& step : program_.steps) {
    if (insertions_.contains(&step))
      std::ranges::move(insertions_[&step], std::back_inserter(steps));
    if (IsReplaced(step)) {
      std::ranges::move(replacements_[&step], std::back_inserter(steps));
    } else {
      steps.push_back(std::move(step));
    }
  }
  const auto forward = [&](ValueId& id) {
    if (const auto found = forwards_.find(id); found != forwards_.end()) id = found->second;
  };
  for (Step& step : steps) {
    std::ranges::for_each(step.inputs, forward);
    forward(step.guard);
  }
  std::ranges::for_each(program_.outputs, forward);
  program_.steps = std::move(steps);
  Prune(program_);
  return true;
}

bool IsAdd(const Step& step) { return step.Is("AddV2") || step.Is("Add"); }

Attrs AsActivation(const Step& step) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kNames = {{
      {"Relu", "relu"},
      {"Relu6", "relu6"},
      {"LeakyRelu", "leaky_relu"},
      {"Elu", "elu"},
      {"Sigmoid", "sigmoid"},
      {"Tanh", "tanh"},
  }};
  if (step.Is("_Activation")) return step.instance->attrs;
  for (const auto& [op, name] : kNames) {
    if (!step.Is(op)) continue;
    const float alpha = op == "LeakyRelu" ? step.instance->attrs.GetFloat("alpha") : 0.0F;
    return {{"activation", std::string(name)}, {"alpha", alpha}};
  }
  return {};
}

ValueId OtherInput(const Step& step, ValueId known) {
  return step.inputs[step.inputs[0] == known ? 1 : 0];
}

bool Near(double constant, double exact) {
  return std::abs(constant - exact) <= 2e-6 * std::abs(exact);
}

Product ProductOf(const Rewriter& rewriter, ValueId value) {
  Product product;
  Multiply(rewriter, value, 0, product);
  return product;
}

Product ProductOf(const Rewriter& rewriter, const Step& step) {
  Product product;
  if (!Multiply(rewriter, step, 0, product)) product.factors.push_back(step.outputs[0]);
  return product;
}

}  // namespace ab::fuse
