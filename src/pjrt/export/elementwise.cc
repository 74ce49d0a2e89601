#include <cmath>

#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

using Names = std::initializer_list<std::pair<std::string_view, std::string_view>>;

Term OfFloats(const Use& c) {
  RequireCase(kFloating.contains(c.dtype(0)), "this function of integers");
  return c.x();
}

Term Divisor(const Use& c) {
  Term y = c.x(1);
  if (kInteger.contains(y.dtype)) c.Check(Compare("NE", y, 0), "integer division by zero");
  return y;
}

// Whether a truncating division has left this remainder, where a flooring one would go further.
Term HasOtherSign(const Term& remainder, const Term& divisor) {
  return Binary("and", Compare("NE", remainder, 0),
                Compare("NE", Compare("LT", remainder, 0), Compare("LT", divisor, 0)));
}

Term Elu(const Term& x, double alpha) {
  return Select(Compare("LT", x, 0), alpha * Unary("exponential_minus_one", x), x);
}

// A vector, shaped to broadcast along the channels.
Term OfChannels(const Use& c, int input) {
  const bool are_first =
      c.attrs().Has("data_format") && c.attrs().GetString("data_format").starts_with("NC");
  const Term vector = Convert(c.x(input), c.x().dtype);
  return BroadcastTo(vector, c.shape(0), {are_first ? 1 : c.shape(0).rank() - 1});
}

void AddDirectRules(Rules& rules) {
  for (const auto& [name, op] : Names{{"Abs", "abs"},
                                      {"Neg", "negate"},
                                      {"Sign", "sign"},
                                      {"LogicalNot", "not"},
                                      {"Invert", "not"}})
    rules[name] = [op](const Use& c) { return Unary(op, c.x()); };
  for (const auto& [name, op] : Names{{"Exp", "exponential"},
                                      {"Expm1", "exponential_minus_one"},
                                      {"Log", "log"},
                                      {"Log1p", "log_plus_one"},
                                      {"Sqrt", "sqrt"},
                                      {"Rsqrt", "rsqrt"},
                                      {"Tanh", "tanh"},
                                      {"Sigmoid", "logistic"},
                                      {"Sin", "sine"},
                                      {"Cos", "cosine"},
                                      {"Floor", "floor"},
                                      {"Ceil", "ceil"},
                                      {"Round", "round_nearest_even"},
                                      {"Rint", "round_nearest_even"},
                                      {"Erf", "chlo.erf"},
                                      {"Erfc", "chlo.erfc"}})
    rules[name] = [op](const Use& c) { return Unary(op, OfFloats(c)); };
  for (const auto& [name, op] : Names{{"Add", "add"},
                                      {"AddV2", "add"},
                                      {"Sub", "subtract"},
                                      {"Mul", "multiply"},
                                      {"Maximum", "maximum"},
                                      {"Minimum", "minimum"},
                                      {"Atan2", "atan2"},
                                      {"LogicalAnd", "and"},
                                      {"LogicalOr", "or"},
                                      {"BitwiseAnd", "and"},
                                      {"BitwiseOr", "or"},
                                      {"BitwiseXor", "xor"}})
    rules[name] = [op](const Use& c) { return Binary(op, c.x(), c.x(1)); };
  for (const auto& [name, direction] : Names{{"Equal", "EQ"},
                                             {"NotEqual", "NE"},
                                             {"Less", "LT"},
                                             {"LessEqual", "LE"},
                                             {"Greater", "GT"},
                                             {"GreaterEqual", "GE"}})
    rules[name] = [direction](const Use& c) { return Compare(direction, c.x(), c.x(1)); };
}

void AddFormulas(Rules& rules) {
  rules["Pow"] = [](const Use& c) { return Binary("power", OfFloats(c), c.x(1)); };
  rules["Square"] = [](const Use& c) { return c.x() * c.x(); };
  rules["SquaredDifference"] = [](const Use& c) {
    const Term difference = c.x() - c.x(1);
    return difference * difference;
  };
  rules["Reciprocal"] = rules["Inv"] = [](const Use& c) { return 1 / OfFloats(c); };
  rules["RealDiv"] = rules["Div"] = [](const Use& c) { return c.x() / Divisor(c); };
  rules["Mod"] =
      rules["TruncateMod"] = [](const Use& c) { return Binary("remainder", c.x(), Divisor(c)); };
  rules["FloorMod"] = [](const Use& c) {
    const Term rest = Binary("remainder", c.x(), Divisor(c));
    return Select(HasOtherSign(rest, c.x(1)), rest + c.x(1), rest);
  };
  rules["FloorDiv"] = [](const Use& c) {
    const Term quotient = c.x() / Divisor(c);
    if (kFloating.contains(quotient.dtype)) return Unary("floor", quotient);
    return Select(HasOtherSign(Binary("remainder", c.x(), c.x(1)), c.x(1)), quotient - 1, quotient);
  };
  rules["DivNoNan"] = [](const Use& c) {
    return Select(Compare("EQ", c.x(1), 0), 0, c.x() / c.x(1));
  };
  rules["MulNoNan"] = [](const Use& c) {
    return Select(Compare("EQ", c.x(1), 0), 0, c.x() * c.x(1));
  };
  rules["IsNan"] = [](const Use& c) { return Compare("NE", c.x(), c.x()); };
  rules["IsInf"] = [](const Use& c) { return Compare("EQ", Unary("abs", c.x()), INFINITY); };
  rules["IsFinite"] = [](const Use& c) { return Compare("LT", Unary("abs", c.x()), INFINITY); };
  rules["ClipByValue"] = [](const Use& c) {
    return Binary("maximum", Binary("minimum", c.x(), c.x(2)), c.x(1));
  };
  rules["AddN"] = [](const Use& c) {
    RequireCase(c.dtype(0) != DType::kVariant, "a sum of lists");
    Term sum = c.x();
    for (int i = 1; i < c.num_inputs(); ++i) sum = sum + c.x(i);
    return sum;
  };
  rules["SelectV2"] = [](const Use& c) { return Select(c.x(), c.x(1), c.x(2)); };
  rules["Select"] = [](const Use& c) {
    return Select(BroadcastTo(c.x(), c.shape(1), Ascending(c.shape(0).rank())), c.x(1), c.x(2));
  };
  rules["Cast"] = [](const Use& c) {
    RequireCase(!c.attrs().GetBool("Truncate"), "a truncating cast");
    return Convert(c.x(), c.output_dtype(0));
  };
}

void AddLayers(Rules& rules) {
  rules["BiasAdd"] = rules["BiasAddV1"] = [](const Use& c) { return c.x() + OfChannels(c, 1); };
  rules["FusedBatchNorm"] = rules["FusedBatchNormV2"] =
      rules["FusedBatchNormV3"] = [](const Use& c) {
        RequireCase(!c.attrs().GetBool("is_training"), "a batch norm that trains");
        const Term scale =
            OfChannels(c, 1) * Unary("rsqrt", OfChannels(c, 4) + c.attrs().GetFloat("epsilon"));
        return (c.x() - OfChannels(c, 3)) * scale + OfChannels(c, 2);
      };
  rules["Relu"] = [](const Use& c) { return Binary("maximum", c.x(), 0); };
  rules["Relu6"] = [](const Use& c) { return Binary("minimum", Binary("maximum", c.x(), 0), 6); };
  rules["LeakyRelu"] = [](const Use& c) {
    return Select(Compare("GT", c.x(), 0), c.x(), c.x() * c.attrs().GetFloat("alpha"));
  };
  rules["Elu"] = [](const Use& c) { return Elu(c.x(), 1); };
  rules["Selu"] = [](const Use& c) { return 1.0507009873554805 * Elu(c.x(), 1.6732632423543772); };
  rules["Softsign"] = [](const Use& c) { return c.x() / (1 + Unary("abs", c.x())); };
  rules["Softplus"] = [](const Use& c) {
    const Term small = Unary("exponential", Unary("negate", Unary("abs", c.x())));
    return Binary("maximum", c.x(), 0) + Unary("log_plus_one", small);
  };

  rules["ReluGrad"] = [](const Use& c) { return Select(Compare("GT", c.x(1), 0), c.x(), 0); };
  rules["Relu6Grad"] = [](const Use& c) {
    return Select(Binary("and", Compare("GT", c.x(1), 0), Compare("LT", c.x(1), 6)), c.x(), 0);
  };
  rules["LeakyReluGrad"] = [](const Use& c) {
    return Select(Compare("GT", c.x(1), 0), c.x(), c.x() * c.attrs().GetFloat("alpha"));
  };
  rules["EluGrad"] = [](const Use& c) {
    return Select(Compare("LT", c.x(1), 0), c.x() * (c.x(1) + 1), c.x());
  };
  rules["SigmoidGrad"] = [](const Use& c) { return c.x(1) * c.x() * (1 - c.x()); };
  rules["TanhGrad"] = [](const Use& c) { return c.x(1) * (1 - c.x() * c.x()); };
  rules["SqrtGrad"] = [](const Use& c) { return 0.5 * c.x(1) / c.x(); };
  rules["RsqrtGrad"] = [](const Use& c) { return -0.5 * c.x(1) * c.x() * c.x() * c.x(); };
}

}  // namespace

Rules ElementwiseRules() {
  Rules rules;
  AddDirectRules(rules);
  AddFormulas(rules);
  AddLayers(rules);
  return rules;
}

}  // namespace ab::pjrt
