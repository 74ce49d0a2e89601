#pragma once

#include <span>
#include <vector>

#include "runtime/eager/tape.h"
#include "train/eager_ops.h"

namespace ab::train {

// The rules are Keras's.
struct UpdateRule {
  enum class Kind : uint8_t { kSgd, kAdam, kAdamW };

  Kind kind;
  double learning_rate;
  double momentum;
  double beta1;
  double beta2;
  double epsilon;
  double weight_decay;
};

// Updates weights, which may be mirrored. Its state is variables too, so Apply can be traced.
class Optimizer {
 public:
  Optimizer(EagerOps ops, std::vector<Weight> weights, const UpdateRule& rule);

  // One gradient for each weight. A weight without one is left as it is.
  void Apply(std::span<const Tape::Gradient> gradients) const;

  const EagerOps& ops() const { return ops_; }
  const std::vector<Weight>& weights() const { return weights_; }
  // The count of steps, then each weight's moments. Checkpoints rely on this order.
  const std::vector<Weight>& state() const { return state_; }

 private:
  size_t SlotsEach() const;
  Value Number(double value, const Weight& like) const;
  void ApplySgd(const Weight& x, const Weight* velocity, const Tape::Gradient& gradient) const;
  void ApplyAdam(const Weight& x, const Weight* moments, const Tape::Gradient& gradient,
                 const ValueList& powers) const;

  EagerOps ops_;
  std::vector<Weight> weights_;
  UpdateRule rule_;
  std::vector<Weight> state_;
};

// The gradient as a whole tensor of the weight's shape. It must have values.
Value Dense(const EagerOps& ops, const Tape::Gradient& gradient, const Weight& weight);

}  // namespace ab::train
