// The function of scalars that a reduction, a scatter or a sort is given. Its op finds it in a
// variant, and applies it to whole tensors, so that a call costs little for each element.
#pragma once

#include <span>
#include <vector>

#include "tensor/tensor.h"

namespace ab::xla {

using Tensors = std::vector<Tensor>;

class Body : public Object {
 public:
  static constexpr std::string_view kKind = "function of scalars";
  // What `op` is for a body that gives its second argument.
  static constexpr std::string_view kSecond = "second";

  struct SortKey {
    Tensor values;
    bool descends;
  };

  std::string Describe() const override { return std::string(kKind); }

  // The arguments have one shape, and so have the results. Throws INVALID_ARGUMENT unless those
  // have the types of `like`.
  Tensors Apply(Tensors arguments, std::span<const Tensor> like) const;
  // For a reduction or a scatter: all of `a`, and then all of `b`.
  Tensors Combine(Tensors a, const Tensors& b) const;
  Tensor Test(Tensors arguments) const;

  // The commutative op of its two arguments that it is, such as "AddV2". Otherwise empty.
  virtual std::string_view op() const = 0;
  // If it is a comparator that orders by keys, the first deciding: those of these operands.
  virtual std::vector<SortKey> SortKeys(const Tensors& operands) const = 0;
  // The same with its last arguments fixed.
  virtual std::shared_ptr<Body> Bound(Tensors last) const = 0;

 private:
  virtual Tensors Run(Tensors arguments) const = 0;
};

}  // namespace ab::xla
