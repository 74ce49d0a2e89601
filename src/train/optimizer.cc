#include "train/optimizer.h"

namespace ab::train {

Optimizer::Optimizer(EagerOps ops, std::vector<Weight> weights, const UpdateRule& rule)
    : ops_(ops), weights_(std::move(weights)), rule_(rule) {
  Require(!weights_.empty(), "an optimizer needs at least one variable");
  state_.push_back(Weight::Make(ops_, Tensor::Scalar(0.0), weights_.front().device()));
  for (const Weight& x : weights_) {
    for (size_t i = 0; i < SlotsEach(); ++i)
      state_.push_back(Weight::Make(ops_, Tensor::Zeros(x.dtype, x.shape), x.device()));
  }
}

void Optimizer::Apply(std::span<const Tape::Gradient> gradients) const {
  Require(gradients.size() == weights_.size(), "there must be one gradient for each variable");
  const Weight& steps = state_.front();
  const Value step = ops_("AddV2", {steps.Read(ops_), Number(1, steps)});
  steps.Assign(ops_, step);
  const ValueList powers = {ops_("Pow", {Number(rule_.beta1, steps), step}),
                            ops_("Pow", {Number(rule_.beta2, steps), step})};
  for (size_t i = 0; i < weights_.size(); ++i) {
    if (!gradients[i].values) continue;
    const Weight* slots = state_.data() + 1 + i * SlotsEach();
    if (rule_.kind == UpdateRule::Kind::kSgd) {
      ApplySgd(weights_[i], slots, gradients[i]);
    } else {
      ApplyAdam(weights_[i], slots, gradients[i], powers);
    }
  }
}

size_t Optimizer::SlotsEach() const {
  if (rule_.kind != UpdateRule::Kind::kSgd) return 2;
  return rule_.momentum == 0 ? 0 : 1;
}

Value Optimizer::Number(double value, const Weight& like) const {
  return ops_.Cast(ops_.Constant(Tensor::Scalar(value), like.device()), like.dtype);
}

void Optimizer::ApplySgd(const Weight& x, const Weight* velocity,
                         const Tape::Gradient& gradient) const {
  const Value rate = Number(rule_.learning_rate, x);
  if (rule_.momentum != 0) {
    ops_.RunAll(
        "ResourceApplyKerasMomentum",
        {x.handle, velocity->handle, rate, Dense(ops_, gradient, x), Number(rule_.momentum, x)}, 0);
  } else if (gradient.indices) {
    ops_.RunAll("ResourceScatterSub",
                {x.handle, gradient.indices, ops_("Mul", {gradient.values, rate})}, 0);
  } else {
    ops_.RunAll("ResourceApplyGradientDescent", {x.handle, rate, gradient.values}, 0);
  }
}

// Every row's moments decay, so a sparse gradient saves nothing here.
void Optimizer::ApplyAdam(const Weight& x, const Weight* moments, const Tape::Gradient& gradient,
                          const ValueList& powers) const {
  if (rule_.kind == UpdateRule::Kind::kAdamW) {
    const double kept = 1 - rule_.learning_rate * rule_.weight_decay;
    x.Assign(ops_, ops_("Mul", {x.Read(ops_), Number(kept, x)}));
  }
  ops_.RunAll(
      "ResourceApplyAdam",
      {x.handle, moments[0].handle, moments[1].handle, ops_.Cast(powers[0], x.dtype),
       ops_.Cast(powers[1], x.dtype), Number(rule_.learning_rate, x), Number(rule_.beta1, x),
       Number(rule_.beta2, x), Number(rule_.epsilon, x), Dense(ops_, gradient, x)},
      0);
}

Value Dense(const EagerOps& ops, const Tape::Gradient& gradient, const Weight& weight) {
  if (!gradient.indices) return gradient.values;
  Require(weight.shape.rank() > 0, "a scalar's gradient cannot be for some rows");
  const Value rows = ops.Constant(Tensor::Scalar(weight.shape[0]), weight.device());
  return ops("UnsortedSegmentSum", {gradient.values, gradient.indices, rows});
}

}  // namespace ab::train
