#include <algorithm>

#include "base/text.h"
#include "ops/product/equation.h"
#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

// A term with a label for each axis.
struct Labelled {
  Term term;
  Dims labels;

  int64_t AxisOf(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  bool Has(int64_t label) const { return AxisOf(label) < std::ssize(labels); }
};

// Sums away the axes for which `stays` is false.
Labelled Without(const Labelled& x, FunctionRef<bool(int axis)> stays) {
  Dims summed;
  Dims labels;
  for (int axis = 0; axis < x.term.rank(); ++axis) {
    RequireCase(std::ranges::count(x.labels, x.labels[axis]) == 1, "an Einsum of a diagonal");
    if (stays(axis)) {
      labels.push_back(x.labels[axis]);
    } else {
      summed.push_back(axis);
    }
  }
  return {Reduce("add", x.term, summed), labels};
}

Labelled Multiply(const Labelled& a, const Labelled& b, const Labelled& output) {
  Dims batch[2];
  Dims inner[2];
  Labelled product;
  Shape shape;
  const auto add_axis = [&](const Labelled& x, int64_t label) {
    product.labels.push_back(label);
    shape.push_back(x.term.shape[x.AxisOf(label)]);
  };
  for (const int64_t label : a.labels) {
    if (!b.Has(label)) continue;
    Dims* axes = output.Has(label) ? batch : inner;
    axes[0].push_back(a.AxisOf(label));
    axes[1].push_back(b.AxisOf(label));
    if (output.Has(label)) add_axis(a, label);
  }
  for (const Labelled* x : {&a, &b}) {
    for (const int64_t label : x->labels) {
      if (a.Has(label) != b.Has(label)) add_axis(*x, label);
    }
  }
  product.term = Apply(
      "dot_general", {a.term, b.term}, shape,
      fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [{}], "
                  "rhs_batching_dimensions = [{}], "
                  "lhs_contracting_dimensions = [{}], rhs_contracting_dimensions = [{}]>, {}",
                  Join(batch[0]), Join(batch[1]), Join(inner[0]), Join(inner[1]), kFullPrecision));
  return product;
}

Term MatrixProduct(const Use& c, std::string_view flip_a, std::string_view flip_b) {
  const DType dtype = c.output_dtype(0);
  const auto factor = [&](int input) {
    return c.dtype(input) == dtype ? c.x(input) : Convert(c.x(input), dtype);
  };
  Terms factors = {factor(0), factor(1)};
  factors[1] = Convert(factors[1], factors[0].dtype);
  return Einsum(fmt::format("...{},...{}->...ik", c.attrs().GetBool(flip_a) ? "ji" : "ij",
                            c.attrs().GetBool(flip_b) ? "kj" : "jk"),
                factors);
}

}  // namespace

Term Einsum(std::string_view equation, const Terms& operands) {
  RequireCase(operands.size() <= 2, "an Einsum of more than two operands");
  std::vector<Shape> shapes;
  for (const Term& operand : operands) shapes.push_back(operand.shape);
  const Equation parsed(equation, shapes);
  const Labelled output{{}, parsed.output};
  std::vector<Labelled> factors;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Labelled x{operands[i], parsed.inputs[i]};
    factors.push_back(
        Without(x, [&](int axis) { return shapes[i][axis] == parsed.sizes[x.labels[axis]]; }));
  }
  for (Labelled& x : factors) {
    x = Without(x, [&](int axis) {
      const int64_t label = x.labels[axis];
      return output.Has(label) ||
             (factors.size() == 2 && factors[0].Has(label) && factors[1].Has(label));
    });
  }
  const Labelled product =
      factors.size() == 1 ? factors[0] : Multiply(factors[0], factors[1], output);
  RequireCase(product.labels.size() == output.labels.size(), "an Einsum that makes a diagonal");
  Dims order;
  for (const int64_t label : output.labels) order.push_back(product.AxisOf(label));
  return Transpose(product.term, order);
}

Rules ProductRules() {
  Rules rules;
  rules["MatMul"] = [](const Use& c) { return MatrixProduct(c, "transpose_a", "transpose_b"); };
  rules["BatchMatMul"] = rules["BatchMatMulV2"] =
      rules["BatchMatMulV3"] = [](const Use& c) { return MatrixProduct(c, "adj_x", "adj_y"); };
  rules["Einsum"] = [](const Use& c) {
    Terms operands;
    for (int i = 0; i < c.num_inputs(); ++i) operands.push_back(c.x(i));
    return Einsum(c.attrs().GetString("equation"), operands);
  };
  return rules;
}

}  // namespace ab::pjrt
