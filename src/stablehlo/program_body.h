#pragma once

#include <optional>

#include "ops/xla/body.h"
#include "runtime/plan/plan.h"
#include "stablehlo/builder.h"

namespace ab::stablehlo {

// A program of scalars as the body of an op. If all its steps are elementwise, it runs once for
// whole tensors, and otherwise once for each element.
class ProgramBody : public xla::Body {
 public:
  explicit ProgramBody(Program program);

  const Program& program() const { return shared_->program; }

  std::string_view op() const override { return shared_->op; }
  std::vector<SortKey> SortKeys(const xla::Tensors& operands) const override;
  std::shared_ptr<Body> Bound(xla::Tensors last) const override;

 private:
  struct Shared {
    Program program;
    Plan plan;
    bool is_elementwise;
    std::string_view op;
    std::optional<Plan> keys;
    std::vector<bool> descends;
  };

  xla::Tensors Run(xla::Tensors arguments) const override;

  std::shared_ptr<Shared> shared_;
  xla::Tensors bound_;
};

// The variant that an op takes as its body.
Term BodyOf(Builder& builder, Builder::Closure closure);

// Its `op`, if that is known before it runs.
std::string_view OpOfBody(const Term& body);

}  // namespace ab::stablehlo
