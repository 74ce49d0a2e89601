// How each op is said in StableHLO.
#pragma once

#include <functional>
#include <map>

#include "framework/site.h"
#include "pjrt/export/terms.h"

namespace ab::pjrt {

// An op whose shape rule has accepted its inputs.
class Use : public Site {
 public:
  Use(const Site& site, Writer& writer, FunctionRef<Term(int)> input)
      : Site(site), writer_(writer), input_(input) {}

  Writer& writer() const { return writer_; }
  // As a float, if the op computes in those.
  Term x(int input = 0) const;
  // For an input that StableHLO takes as an attribute.
  const Tensor& Known(int input) const;
  void Check(const Term& holds, std::string_view otherwise) const;

 private:
  Writer& writer_;
  FunctionRef<Term(int)> input_;
};

// A rule gives the op's outputs, or the first few of them. One for an op that updates variables
// gets their values as the inputs, and gives the new ones. It throws UNIMPLEMENTED for a case that
// it leaves out.
struct Results : Terms {
  Results(Term only) : Terms{std::move(only)} {}  // NOLINT(google-explicit-constructor)
  Results(Terms all) : Terms(std::move(all)) {}   // NOLINT(google-explicit-constructor)
};
using Rule = std::function<Results(const Use&)>;
using Rules = std::map<std::string_view, Rule>;

Rules ElementwiseRules();
Rules ReductionRules();
Rules ArrayRules();
Rules ListRules();
Rules SpectrumRules();
Rules ProductRules();
Rules ConvolutionRules();
Rules PoolRules();
Rules UpdateRules();

inline void RequireCase(bool is_covered, std::string_view which) {
  if (!is_covered) throw Unimplemented("{} cannot be written as StableHLO", which);
}

// A list is a tensor with a row for each item. One in which nothing was stored has no name and
// only its length, until it is given the items' shape.
Term ListOf(Writer& writer, const Tensor& constant);
Term WithItems(const Term& list, const Shape& item);

// The labels are those of an Einsum's equation.
Term Einsum(std::string_view equation, const Terms& operands);
// Float32 means float32, also where a device would rather round the factors.
inline constexpr std::string_view kFullPrecision =
    "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]";

}  // namespace ab::pjrt
