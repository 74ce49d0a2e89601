#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "anabranch/cpp/gradient_tape.h"

namespace anabranch {

// The rules and their defaults are Keras's.
struct OptimizerOptions {
  enum class Kind : uint8_t { kSgd = AB_SGD, kAdam = AB_ADAM, kAdamW = AB_ADAMW };

  Kind kind = Kind::kAdam;
  double learning_rate = 1e-3;
  double momentum = 0;  // SGD.
  double beta1 = 0.9;   // Adam and AdamW.
  double beta2 = 0.999;
  double epsilon = 1e-7;
  double weight_decay = 0.004;  // AdamW.
};

namespace detail {

inline AB_OptimizerOptions ToC(const OptimizerOptions& o) {
  return {sizeof(AB_OptimizerOptions),
          static_cast<int>(o.kind),
          o.learning_rate,
          o.momentum,
          o.beta1,
          o.beta2,
          o.epsilon,
          o.weight_decay};
}

}  // namespace detail

// Updates variables, which may be mirrored. Its state is variables too, so Apply can be traced.
// Copies are the same optimizer.
class Optimizer {
 public:
  Optimizer(std::vector<Variable> variables, const OptimizerOptions& options = {})
      : variables_(std::move(variables)) {
    detail::Require(!variables_.empty(), "an optimizer needs at least one variable");
    const Context& context = variables_.front().context();
    std::vector<AB_Variable> all;
    for (const Variable& x : variables_)
      all.push_back(
          {x.handle().get(), x.dtype(), static_cast<int>(x.shape().size()), x.shape().data()});
    const AB_OptimizerOptions chosen = detail::ToC(options);
    optimizer_.reset(detail::Call(AB_NewOptimizer, context.get(), all.data(),
                                  static_cast<int>(all.size()), &chosen),
                     [context](AB_Optimizer* owned) { AB_DeleteOptimizer(owned); });
    state_ = All(context, AB_OptimizerState);
  }

  // One gradient for each variable. A variable without one is left as it is.
  void Apply(const std::vector<SparseGradient>& gradients) const {
    std::vector<TFE_TensorHandle*> values;
    std::vector<TFE_TensorHandle*> indices;
    for (const SparseGradient& gradient : gradients) {
      values.push_back(gradient.values ? gradient.values->get() : nullptr);
      indices.push_back(gradient.indices ? gradient.indices->get() : nullptr);
    }
    detail::Call(AB_OptimizerApply, get(), values.data(), indices.data(),
                 static_cast<int>(values.size()));
  }

  const std::vector<Variable>& variables() const { return variables_; }
  // The count of steps, then each variable's moments: what a checkpoint must hold besides.
  const std::vector<Variable>& state() const { return state_; }

  const AB_Optimizer* get() const { return optimizer_.get(); }

 private:
  friend class Trainer;

  Optimizer(const Context& context, const std::shared_ptr<AB_Trainer>& trainer)
      : optimizer_(trainer, AB_TrainerOptimizer(trainer.get())),
        variables_(All(context, AB_OptimizerVariable)),
        state_(All(context, AB_OptimizerState)) {}

  std::vector<Variable> All(const Context& context,
                            const AB_Variable* (*at)(const AB_Optimizer*, int)) const {
    std::vector<Variable> all;
    while (const AB_Variable* lent = at(get(), static_cast<int>(all.size())))
      all.push_back(Variable(context, *lent));
    return all;
  }

  std::shared_ptr<const AB_Optimizer> optimizer_;
  std::vector<Variable> variables_;
  std::vector<Variable> state_;
};

}  // namespace anabranch
