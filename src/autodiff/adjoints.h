// The heart of reverse mode, for graphs, programs and eager tapes alike: it takes the forward ops
// last to first, and keeps the sum of the gradients that have reached each value.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "framework/gradient.h"

namespace ab::autodiff {

// Numbers a tensor, either of the forward computation or of the backward one.
using Id = int32_t;
using Ids = std::vector<Id>;
inline constexpr Id kNone = -1;

// Where the backward computation is put.
class Builder {
 public:
  virtual ~Builder() = default;

  // A forward tensor as a backward one, and its value if that is known.
  virtual Id Recall(Id forward) = 0;
  virtual Tensor ValueOf(Id forward) = 0;

  virtual DType TypeOf(Id backward) = 0;
  virtual Id Constant(const Tensor& value) = 0;
  virtual Ids Apply(const InstancePtr& instance, const Ids& inputs) = 0;
};

// A tensor, or with `indices` only some of its rows, which may repeat.
struct Gradient {
  Id values = kNone;
  Id indices = kNone;

  explicit operator bool() const { return values != kNone; }
};

// Whether tensors of this type can have a gradient. A variable's is that of its handle.
bool IsDifferentiable(DType type);

class Adjoints {
 public:
  explicit Adjoints(Builder& builder) : builder_(builder) {}

  bool Has(Id forward) const { return terms_.contains(forward); }
  bool HasAny(std::span<const Id> forward) const;
  void Add(Id forward, Gradient gradient);

  // The sum so far, if there is one. It is sparse only if every term was.
  Gradient Sum(Id forward);
  Id DenseSum(Id forward);
  Id DenseSumOrZeros(Id forward);

  // Passes the outputs' gradients on to the inputs that are `wanted`. Throws UNIMPLEMENTED, naming
  // the op, if it has no rule.
  void Backpropagate(const OpInstance& instance, std::span<const Id> inputs,
                     std::span<const Id> outputs, const std::vector<bool>& wanted);

  // Zeros for a backward tensor's gradient, whose dtype a variable's handle does not tell.
  Id ZerosFor(Id backward, DType type);
  // Builds a formula of some backward tensors.
  Id Build(const Ids& backward, FunctionRef<Symbol(const Symbols&)> formula);

 private:
  Builder& builder_;
  std::unordered_map<Id, std::vector<Gradient>> terms_;
};

}  // namespace ab::autodiff
