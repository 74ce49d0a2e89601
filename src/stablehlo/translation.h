// From a StableHLO module to a program. That serves any sizes which the module leaves open: they
// are computed by ops, which specialising folds away.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "format/mlir/module.h"
#include "stablehlo/builder.h"

namespace ab::stablehlo {

// StableHLO spells out every broadcast. Ours are left implicit for as long as the ops are
// elementwise.
struct Value {
  static Value Of(const Term& term, const mlir::Type* type) {
    return {term, type->shape.rank(), {}, type};
  }

  Term Whole() const { return spread ? Emit("BroadcastTo", {term, spread}) : term; }

  Term term;      // None for a token or a tuple.
  int rank;       // Of the term.
  Term spread{};  // If any, the shape that the term is to be broadcast to.
  const mlir::Type* type = nullptr;
  std::shared_ptr<const std::vector<Value>> parts{};  // Of a tuple.
};

using Results = std::vector<Value>;

// What the whole module shares.
struct Translation {
  const mlir::Module& module;
  std::shared_ptr<const void> bytes;  // It keeps alive those that the module points into.
  FunctionRef<Program(int64_t)> tensorflow_function;
  Builder builder{};
  int64_t operations = 0;
  int depth = 0;

  Results Call(std::string_view function, const Results& arguments);
};

using Frame = std::unordered_map<int, Value>;

// One operation, as its rule sees it. All throw INVALID_ARGUMENT for what is not there.
class Operation {
 public:
  Operation(Translation& translation, Frame& frame, const mlir::Operation& source);

  Translation& translation() const { return translation_; }
  Builder& builder() const { return translation_.builder; }
  const mlir::Operation& source() const { return source_; }

  int num_operands() const { return static_cast<int>(operands_.size()); }
  const Results& operands() const { return operands_; }
  const Value& operand(int index) const;
  Term x(int index = 0) const { return operand(index).Whole(); }
  // From `first` on, to the end unless a count is given.
  Terms xs(int first = 0, int count = -1) const;
  const Shape& shape(int index = 0) const { return operand(index).type->shape; }
  int rank(int index = 0) const { return shape(index).rank(); }

  int num_results() const { return static_cast<int>(source_.results.size()); }
  const mlir::Type& result(int index = 0) const;
  // Of a quantized result, the type that it stands for.
  DType result_dtype(int index = 0) const;
  // For a result whose shape must be known.
  Term result_shape(int index = 0) const;

  // A name may have several parts, as "mhlo.backend_config/uplo" has.
  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  const mlir::Attribute& Get(std::string_view name) const;
  int64_t Int(std::string_view name) const { return Get(name).integer; }
  std::string_view Text(std::string_view name) const { return Get(name).bytes; }
  Dims Ints(std::string_view name) const;  // None if it is absent.
  Term IntsTerm(std::string_view name) const { return builder().Ints(Ints(name)); }

  Results Inline(int region, const Results& arguments) const;
  // A region of scalars, or the function that a custom call names, as the body of an op.
  Term Body(int region = 0) const;
  // The types of its arguments.
  std::vector<DType> BodyTypes(int region = 0) const;

  // For ops that compute on what quantized operands stand for.
  void Dequantize();

 private:
  const mlir::Attribute* Find(std::string_view name) const;
  const mlir::Region& RegionAt(int index) const;

  Translation& translation_;
  Frame& frame_;
  const mlir::Operation& source_;
  Results operands_;
};

struct Rule {
  std::function<Results(Operation&)> translate;
};

// The kinds of rule. This one gives whole tensors, which are then quantized if the results are.
Rule Computing(std::function<Terms(const Operation&)> rule);
// The same for one that only moves elements, and so leaves quantized ones as they are stored.
Rule Moving(std::function<Terms(const Operation&)> rule);
// It is given terms that broadcast together.
Rule Elementwise(std::function<Term(const Operation&, const Terms&)> rule);

// By the op's name, and for a custom call by "@" and its target.
using Rules = std::unordered_map<std::string, Rule>;
void AddArithmeticRules(Rules& rules);
void AddArrayRules(Rules& rules);
void AddControlRules(Rules& rules);
void AddLinearAlgebraRules(Rules& rules);
void AddProductRules(Rules& rules);
void AddReductionRules(Rules& rules);

}  // namespace ab::stablehlo
