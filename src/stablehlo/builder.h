// Writing a program as formulas.
#pragma once

#include <deque>
#include <map>

#include "compiler/program.h"

namespace ab::stablehlo {

class Builder;

// A constant, or a value of the program that is being built or of one that it is nested in.
struct Term {
  explicit operator bool() const { return builder != nullptr; }

  Term Scalar(double value) const;  // Of this one's type.
  Term As(DType type) const;
  Term shape() const;  // These two are int64.
  Term dim(int64_t axis) const;
  Term Transposed(const Dims& order) const;
  Term Reshaped(const Term& sizes) const;
  Term WithAxis(int64_t axis) const;  // Of size 1.
  Term WithoutAxes(const Dims& axes) const;

  Builder* builder = nullptr;
  DType dtype = DType::kInvalid;
  Tensor constant{};
  int depth = 0;
  ValueId id = kNoValue;
};

using Terms = std::vector<Term>;

// An op's first output, and all of them. Attributes follow from the inputs where they can.
Term Emit(std::string_view op, const Terms& inputs, Attrs attrs = {});
Terms EmitAll(std::string_view op, const Terms& inputs, Attrs attrs = {});

inline Term operator+(const Term& x, const Term& y) { return Emit("AddV2", {x, y}); }
inline Term operator-(const Term& x, const Term& y) { return Emit("Sub", {x, y}); }
inline Term operator*(const Term& x, const Term& y) { return Emit("Mul", {x, y}); }
inline Term operator/(const Term& x, const Term& y) { return Emit("RealDiv", {x, y}); }
inline Term Select(const Term& condition, const Term& yes, const Term& no) {
  return Emit("SelectV2", {condition, yes, no});
}

std::vector<DType> TypesOf(const Terms& terms);
Terms Joined(Terms first, const Terms& second);

class Builder {
 public:
  // Gives a body's results from its arguments. It may use any term that is at hand.
  using Function = FunctionRef<Terms(const Terms&)>;

  // A program whose inputs are its arguments and then the values that it took from outside.
  struct Closure {
    Program program;
    Terms captured;
  };

  Closure Build(std::span<const DType> arguments, Function function);

  // For the steps from now on.
  void set_name(std::string name) { name_ = std::move(name); }

  Term Constant(const Tensor& value) { return {this, value.dtype(), value}; }
  Term Int(int64_t value) { return Constant(Tensor::Scalar(value)); }
  Term Ints(const Dims& values, DType type = DType::kInt64) {
    return Constant(Tensor::OfIntegers(type, {std::ssize(values)}, values));
  }

  Terms Emit(std::string_view op, const Terms& inputs, Attrs attrs);
  // If `sum` was made by adding something to `known`: that. Otherwise none.
  Term Addend(const Term& sum, const Term& known);
  Terms Call(Program program, const Terms& arguments);
  Terms While(const Terms& initial, Function condition, Function body);
  // `branch(i)` gives the results of that one. An index out of range means the last.
  Terms Case(const Term& index, size_t branches, FunctionRef<Terms(size_t)> branch);

 private:
  struct Level {
    Program program;
    Terms captured;
    std::map<std::pair<int, ValueId>, ValueId> inputs;  // For those, by their depth and id.
  };

  Program& program() { return levels_.back().program; }
  ValueId IdOf(const Term& term);
  Values IdsOf(const Terms& terms);
  Terms TermsOf(std::span<const ValueId> ids);
  // Gives each body the inputs that the others captured, and returns them all.
  static Terms ShareCaptures(std::span<Closure> bodies);
  Terms EmitControl(Step step, const Terms& inputs, std::span<const DType> results);

  std::deque<Level> levels_;
  std::string name_;
};

}  // namespace ab::stablehlo
