// An op's gradient is a formula in other ops:
//
//   .Gradient([](const Backward& b) -> Symbols { return {b.dy() * b.y()}; })
//
// It only describes them. autodiff/adjoints.h adds to a graph, a program or an eager context those
// parts that lead to a gradient that is wanted. Shapes are computed by ops too, so a formula holds
// for any shape, and the compiler folds them away.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "framework/instance.h"

namespace ab {

using Symbols = std::vector<Symbol>;

// A tensor in a formula, or none.
class Symbol {
 public:
  struct Source;

  Symbol() = default;
  Symbol(const Tensor& constant);
  Symbol(std::shared_ptr<const Source> source, int index);
  // An int32 scalar, and an int32 vector.
  static Symbol Int(int32_t value);
  static Symbol Ints(const std::vector<int32_t>& values);

  Symbol(const Symbol& other);
  Symbol& operator=(const Symbol& other);
  ~Symbol();

  explicit operator bool() const { return source_ != nullptr; }
  const Source* source() const { return source_.get(); }
  int index() const { return index_; }
  DType dtype() const;

  // These are int32. A variable's handle has the variable's shape.
  Symbol shape() const;
  Symbol rank() const;
  Symbol size() const;
  Symbol dim(int axis) const;

  Symbol Scalar(double value) const;  // Of this one's dtype.
  Symbol Zeros() const;
  Symbol As(DType type) const;
  Symbol Conjugate() const;
  Symbol Reshaped(const Symbol& new_shape) const;
  // Zero where `condition` is false.
  Symbol Where(const Symbol& condition) const;
  // Undoes the broadcasting of `original` to this one's shape.
  Symbol SummedLike(const Symbol& original) const;

 private:
  std::shared_ptr<const Source> source_;
  int index_ = 0;
};

struct Symbol::Source {
  enum class Kind : uint8_t { kOp, kConstant, kInput, kOutput, kOutputGradient, kRows };

  Kind kind;
  std::vector<DType> types;  // One for each index.
  InstancePtr instance{};
  Symbols operands{};
  Tensor constant{};
};

// An op's first output, and all of them. Attributes follow from the inputs where they can.
Symbol Emit(std::string_view op, const Symbols& inputs, const Attrs& attrs = {});
Symbols EmitAll(std::string_view op, const Symbols& inputs, const Attrs& attrs = {});

// A gradient that is zero except that `values` are added to these rows. For a rule's result only.
Symbol SparseRows(const Symbol& indices, const Symbol& values);

Symbol operator-(const Symbol& x);
Symbol operator+(const Symbol& x, const Symbol& y);
Symbol operator-(const Symbol& x, const Symbol& y);
Symbol operator*(const Symbol& x, const Symbol& y);
Symbol operator/(const Symbol& x, const Symbol& y);
Symbol operator+(const Symbol& x, double y);
Symbol operator*(const Symbol& x, double y);

// What a rule is given: the op's inputs x, its outputs y, and the gradients dy of those.
class Backward {
 public:
  // `constants` has each input's value, or no tensor where that is not known.
  Backward(const OpInstance& instance, std::vector<Tensor> constants, std::vector<bool> has_dy);

  const Attrs& attrs() const { return instance_.attrs; }
  int num_inputs() const { return static_cast<int>(constants_.size()); }
  const Tensor& constant(int input) const { return constants_[input]; }

  Symbol x(int input = 0) const { return {inputs_, input}; }
  Symbol y(int output = 0) const { return {outputs_, output}; }
  Symbol dy(int output = 0) const { return {gradients_, output}; }  // Zeros if it has none.
  Symbols all_dy() const;
  bool has_dy(int output) const { return has_dy_[output]; }

  // dy times the slope of an elementwise function, which for complex numbers is conjugated.
  Symbol Times(const Symbol& slope) const { return dy() * slope.Conjugate(); }
  // The gradients of inputs that were broadcast together.
  Symbols Unbroadcast(const Symbols& gradients) const;
  // Another op with those of this op's attributes that it has, types and list lengths aside.
  Symbol Kin(std::string_view op, const Symbols& inputs, const Attrs& changed = {}) const;
  Symbols AllOfKin(std::string_view op, const Symbols& inputs, const Attrs& changed = {}) const;

 private:
  const OpInstance& instance_;
  std::vector<Tensor> constants_;
  std::vector<bool> has_dy_;
  std::shared_ptr<const Symbol::Source> inputs_;
  std::shared_ptr<const Symbol::Source> outputs_;
  std::shared_ptr<const Symbol::Source> gradients_;
};

// Common rules.
Symbols NoGradient(const Backward& b);       // The outputs do not vary smoothly with the inputs.
Symbols PassGradient(const Backward& b);     // Each output is the input of its number.
Symbols ReshapeGradient(const Backward& b);  // Output 0 is input 0 in another shape.

// The gradient of `x`, of which each output element is a copy of the element whose flat position
// `move` gives when it is applied to those positions.
Symbol ScatterBack(const Symbol& x, const Symbol& dy, FunctionRef<Symbol(const Symbol&)> move);

}  // namespace ab
