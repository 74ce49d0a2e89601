// StableHLO's ops, with their result types worked out and with NumPy's broadcasting.
#pragma once

#include "pjrt/export/writer.h"

namespace ab::pjrt {

// A term, or a number that takes the type of the term beside it.
struct TermOrNumber {
  TermOrNumber(Term value) : term(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  TermOrNumber(double value) : number(value) {}         // NOLINT(google-explicit-constructor)

  Term term;
  double number = 0;
};

// One result, with the type of the first operand.
Term Apply(std::string_view op, const Terms& operands, const Shape& shape,
           std::string_view attributes = "", std::string_view regions = "");

Term Unary(std::string_view op, const Term& x);
Term Binary(std::string_view op, const TermOrNumber& a, const TermOrNumber& b);
Term Compare(std::string_view direction, const TermOrNumber& a, const TermOrNumber& b);
Term Select(const Term& condition, const TermOrNumber& a, const TermOrNumber& b);
Term Convert(const Term& x, DType dtype);

inline Term operator+(const TermOrNumber& a, const TermOrNumber& b) { return Binary("add", a, b); }
inline Term operator-(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("subtract", a, b);
}
inline Term operator*(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("multiply", a, b);
}
inline Term operator/(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("divide", a, b);
}

Dims Ascending(int count, int first = 0);

Term Reshape(const Term& x, const Shape& shape);
Term BroadcastTo(const Term& x, const Shape& shape);
// Axis i of `x` becomes axes[i].
Term BroadcastTo(const Term& x, const Shape& shape, const Dims& axes);
Term Transpose(const Term& x, const Dims& order);
Term Reverse(const Term& x, const Dims& axes);
Term Slice(const Term& x, int axis, int64_t begin, int64_t count, int64_t step = 1);
Term Concatenate(const Terms& parts, int axis);
// `before` and `after` may be negative. `between` may be empty.
Term Pad(const Term& x, const TermOrNumber& value, const Dims& before, const Dims& after,
         Dims between = {});
Term Iota(Writer& writer, DType dtype, const Shape& shape, int axis);

// `op` is "add", "multiply", "maximum", "minimum", "and" or "or".
Term Reduce(std::string_view op, const Term& x, const Dims& axes);
Term NeutralOf(std::string_view op, const Term& like);
std::string CombinerOf(std::string_view op, const Term& like);

// With an entry for each axis.
struct Sliding {
  Dims taps;
  Dims strides;
  Dims before;
  Dims after;

  std::string PaddingAttribute() const;
  std::string Attributes() const;
};
Term ReduceWindow(std::string_view op, const Term& x, const Sliding& window);

}  // namespace ab::pjrt
