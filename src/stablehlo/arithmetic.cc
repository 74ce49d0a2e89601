// Elementwise ops, and those that are a few of them.
#include "ops/xla/dimensions.h"
#include "stablehlo/bits.h"
#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

DType PartOf(DType complex) {
  return complex == DType::kComplex64 ? DType::kFloat : DType::kDouble;
}
Term Part(std::string_view op, const Term& z) { return Emit(op, {z}, {{"Tout", PartOf(z.dtype)}}); }

// Null for a kind of number that the op does not take.
struct OpsByType {
  const char* real;  // Also for complex numbers.
  const char* integer = real;
  const char* boolean = nullptr;
};

Rule ByType(OpsByType ops) {
  return Elementwise([ops](const Operation&, const Terms& x) {
    const DType type = x[0].dtype;
    const char* op = type == DType::kBool      ? ops.boolean
                     : kInteger.contains(type) ? ops.integer
                                               : ops.real;
    Require(op != nullptr, "it takes no {}", type);
    return Emit(op, x);
  });
}

template <size_t kArity, class F>
Rule Formula(F formula) {
  return Elementwise([formula](const Operation& op, const Terms& x) {
    Require(x.size() == kArity, "it has {} operands, not {}", x.size(), kArity);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return formula(op, x[kIndex]...);
    }(std::make_index_sequence<kArity>());
  });
}

// Complex numbers are ordered by their real parts first.
Term Compared(std::string_view op, const Term& x, const Term& y) {
  const bool is_equality =
      op.ends_with("Equal") && !op.starts_with("Less") && !op.starts_with("Greater");
  if (x.dtype == DType::kBool && !is_equality)
    return Emit(op, {x.As(DType::kUInt8), y.As(DType::kUInt8)});
  if (!kComplex.contains(x.dtype) || is_equality) return Emit(op, {x, y});
  const Terms real = {Part("Real", x), Part("Real", y)};
  return Select(Emit("Equal", real), Emit(op, {Part("Imag", x), Part("Imag", y)}), Emit(op, real));
}

Term Compare(const Operation& op, const Term& x, const Term& y) {
  constexpr std::string_view kDirections[] = {"Equal",   "NotEqual",  "GreaterEqual",
                                              "Greater", "LessEqual", "Less"};
  constexpr int kTotalOrder = 2;
  const uint64_t direction = op.Int("comparison_direction");
  Require(direction < std::size(kDirections), "there is no comparison {}", direction);
  if (op.Int("compare_type") != kTotalOrder || !kFloating.contains(x.dtype))
    return Compared(kDirections[direction], x, y);
  return Emit(kDirections[direction], {Emit("_TotalOrder", {x}), Emit("_TotalOrder", {y})});
}

Term Extreme(bool is_greatest, const Term& x, const Term& y) {
  if (x.dtype == DType::kBool) return Emit(is_greatest ? "LogicalOr" : "LogicalAnd", {x, y});
  if (kComplex.contains(x.dtype))
    return Select(Compared(is_greatest ? "GreaterEqual" : "LessEqual", x, y), x, y);
  return Emit(is_greatest ? "Maximum" : "Minimum", {x, y});
}

Term Convert(const Operation& op, const Term& x) {
  const DType type = op.result_dtype();
  if (x.dtype == DType::kDouble && !op.result().small_float.empty())
    return Narrowed(x, op.result());
  if (type == DType::kBool && kComplex.contains(x.dtype)) return Emit("NotEqual", {x, x.Scalar(0)});
  if (!kInteger.contains(type) || kInteger.contains(x.dtype) || x.dtype == DType::kBool)
    return x.As(type);
  Term n = Emit("_Saturate", {kComplex.contains(x.dtype) ? Part("Real", x) : x}, {{"DstT", type}});
  const int bits = op.result().small_bits;
  if (bits == 0) return n;
  const int least = type == DType::kInt8 ? -(1 << (bits - 1)) : 0;
  return Emit("ClipByValue", {n, n.Scalar(least), n.Scalar(least + (1 << bits) - 1)});
}

// Without the copies of its sign that a small integer is held with.
Term OwnBits(const Operation& op, const Term& x) {
  return op.result().small_bits == 0 ? x : ToBits(x, op.result()).As(x.dtype);
}

Term Angle(const Operation& op, const Term& y, const Term& x) {
  if (!kComplex.contains(x.dtype)) return Emit("Atan2", {y, x});
  const Term i = op.builder().Constant(Tensor::Scalar(Complex64(0, 1))).As(x.dtype);
  return Emit("Log", {(x + i * y) / Emit("Sqrt", {x * x + y * y})}) / i;
}

// A batch norm's axis of features, and the statistics along it.
class Features {
 public:
  explicit Features(const Operation& op)
      : op_(op),
        axis_(op.Int("feature_index")),
        others_(op.builder().Ints(xla::OtherAxes(op.rank(), {{axis_}}))) {}

  Term Spread(Term vector) const {
    for (int64_t axis = axis_ + 1; axis < op_.rank(); ++axis) vector = vector.WithAxis(-1);
    return vector;
  }
  Term Reduced(std::string_view reduction, const Term& x) const {
    return Emit(reduction, {x, others_});
  }
  Term InverseDeviation(const Term& variance) const {
    return Spread(Emit("Rsqrt", {variance + variance.Scalar(op_.Get("epsilon").real)}));
  }
  Term Normalised(const Term& mean, const Term& variance) const {
    return (op_.x() - Spread(mean)) * (InverseDeviation(variance) * Spread(op_.x(1))) +
           Spread(op_.x(2));
  }

 private:
  const Operation& op_;
  int64_t axis_;
  Term others_;
};

Terms BatchNormInTraining(const Operation& op) {
  const Features features(op);
  const Term mean = features.Reduced("Mean", op.x());
  const Term variance =
      features.Reduced("Mean", Emit("SquaredDifference", {op.x(), features.Spread(mean)}));
  return {features.Normalised(mean, variance), mean, variance};
}

Terms BatchNormGradients(const Operation& op) {
  const Features features(op);
  const Term dy = op.x(4);
  const Term inverse = features.InverseDeviation(op.x(3));
  const Term normal = (op.x() - features.Spread(op.x(2))) * inverse;
  const auto mean = [&](const Term& x) { return features.Spread(features.Reduced("Mean", x)); };
  return {features.Spread(op.x(1)) * inverse * (dy - mean(dy) - normal * mean(dy * normal)),
          features.Reduced("Sum", dy * normal), features.Reduced("Sum", dy)};
}

Terms RandomNumbers(const Operation& op) {
  constexpr int kUniform = 1;
  const Term low = op.x(0);
  const Term high = op.x(1);
  const Attrs type = {{"dtype", low.dtype}};
  if (op.Int("rng_distribution") != kUniform)
    return {Emit("RandomStandardNormal", {op.x(2)}, type) * high + low};
  if (kFloating.contains(low.dtype))
    return {Emit("RandomUniform", {op.x(2)}, type) * (high - low) + low};
  return {Emit("RandomUniformInt", {op.x(2), low.As(DType::kInt64), high.As(DType::kInt64)})
              .As(low.dtype)};
}

Terms RandomBits(const Operation& op, const Term& shape) {
  constexpr int kThreefry = 1;
  const Term algorithm =
      op.builder().Constant(Tensor::Scalar(op.Int("rng_algorithm") == kThreefry ? 2 : 1));
  const DType type = op.result(1).dtype;
  if (!kInteger.contains(type)) throw Unimplemented("rng_bit_generator cannot give {}", type);
  const Terms both = EmitAll("XlaRngBitGenerator", {algorithm, op.x(), shape},
                             {{"dtype", SizeOf(type) == 8 ? DType::kUInt64 : DType::kUInt32}});
  return {both[0], both[1].As(type)};
}

}  // namespace

void AddArithmeticRules(Rules& rules) {
  using Pair = std::pair<const char*, OpsByType>;
  for (const auto& [name, ops] :
       std::initializer_list<Pair>{{"add", {"AddV2", "AddV2", "LogicalOr"}},
                                   {"subtract", {"Sub"}},
                                   {"multiply", {"Mul", "Mul", "LogicalAnd"}},
                                   {"divide", {"RealDiv", "_Quotient"}},
                                   {"remainder", {"Mod", "_Remainder"}},
                                   {"power", {"Pow", "_Power"}},
                                   {"and", {nullptr, "BitwiseAnd", "LogicalAnd"}},
                                   {"or", {nullptr, "BitwiseOr", "LogicalOr"}},
                                   {"xor", {nullptr, "BitwiseXor", "NotEqual"}},
                                   {"not", {nullptr, "Invert", "LogicalNot"}},
                                   {"shift_left", {"_ShiftLeft"}},
                                   {"ceil", {"Ceil"}},
                                   {"floor", {"Floor"}},
                                   {"round_nearest_even", {"Rint"}},
                                   {"round_nearest_afz", {"_RoundAway"}},
                                   {"cosine", {"Cos"}},
                                   {"sine", {"Sin"}},
                                   {"tan", {"Tan"}},
                                   {"tanh", {"Tanh"}},
                                   {"logistic", {"Sigmoid"}},
                                   {"exponential", {"Exp"}},
                                   {"exponential_minus_one", {"Expm1"}},
                                   {"log", {"Log"}},
                                   {"log_plus_one", {"Log1p"}},
                                   {"sqrt", {"Sqrt"}},
                                   {"rsqrt", {"Rsqrt"}},
                                   {"is_finite", {"IsFinite"}},
                                   {"@mhlo.erf", {"Erf"}},
                                   {"@mhlo.tan", {"Tan"}},
                                   {"@mhlo.acos", {"Acos"}},
                                   {"@mhlo.acosh", {"Acosh"}},
                                   {"@mhlo.asin", {"Asin"}},
                                   {"@mhlo.asinh", {"Asinh"}},
                                   {"@mhlo.atanh", {"Atanh"}},
                                   {"@mhlo.cosh", {"Cosh"}},
                                   {"@mhlo.sinh", {"Sinh"}}})
    rules[name] = ByType(ops);
  using T = const Term&;
  using Op = const Operation&;
  rules["abs"] = Formula<1>([](Op, T x) {
    return kComplex.contains(x.dtype)    ? Part("ComplexAbs", x)
           : kUnsigned.contains(x.dtype) ? x
                                         : Emit("Abs", {x});
  });
  rules["negate"] = Formula<1>(
      [](Op, T x) { return kUnsigned.contains(x.dtype) ? x.Scalar(0) - x : Emit("Neg", {x}); });
  rules["sign"] = Formula<1>([](Op, T x) {
    if (kUnsigned.contains(x.dtype)) return Emit("Minimum", {x, x.Scalar(1)});
    return kFloating.contains(x.dtype)
               ? Select(Emit("Equal", {x, x.Scalar(0)}), x, Emit("Sign", {x}))
               : Emit("Sign", {x});
  });
  rules["cbrt"] = Formula<1>([](Op, T x) {
    return kComplex.contains(x.dtype) ? Emit("Pow", {x, x.Scalar(1.0 / 3)})
                                      : Emit("_CubeRoot", {x});
  });
  rules["popcnt"] =
      Formula<1>([](Op op, T x) { return Emit("PopulationCount", {OwnBits(op, x)}).As(x.dtype); });
  rules["count_leading_zeros"] = Formula<1>([](Op op, T x) {
    const Term count = Emit("_LeadingZeros", {OwnBits(op, x)});
    return op.result().small_bits == 0 ? count : count - x.Scalar(8 - op.result().small_bits);
  });
  rules["shift_right_logical"] = Formula<2>([](Op op, T x, T y) {
    return Emit("_ShiftRightLogical", {OwnBits(op, x), y});
  });
  rules["shift_right_arithmetic"] = Formula<2>([](Op op, T x, T y) {
    const mlir::Type with_sign{.dtype = DType::kInt8, .small_bits = op.result().small_bits};
    return Emit("_ShiftRightArithmetic", {Narrowed(x, with_sign).As(x.dtype), y});
  });
  rules["real"] =
      Formula<1>([](Op, T x) { return kComplex.contains(x.dtype) ? Part("Real", x) : x; });
  rules["imag"] = Formula<1>([](Op, T x) {
    return kComplex.contains(x.dtype) ? Part("Imag", x) : Emit("ZerosLike", {x});
  });
  rules["complex"] = Formula<2>([](Op op, T x, T y) {
    return Emit("Complex", {x, y}, {{"Tout", op.result_dtype()}});
  });
  rules["atan2"] = Formula<2>(Angle);
  rules["compare"] = Formula<2>(Compare);
  rules["maximum"] = Formula<2>([](Op, T x, T y) { return Extreme(true, x, y); });
  rules["minimum"] = Formula<2>([](Op, T x, T y) { return Extreme(false, x, y); });
  rules["clamp"] = Formula<3>(
      [](Op, T low, T x, T high) { return Extreme(false, Extreme(true, x, low), high); });
  rules["select"] = Formula<3>([](Op, T condition, T x, T y) { return Select(condition, x, y); });
  rules["convert"] = rules["uniform_quantize"] = rules["uniform_dequantize"] = Formula<1>(Convert);
  rules["reduce_precision"] = Formula<1>([](Op op, T x) {
    return Emit(
        "XlaReducePrecision", {x},
        {{"exponent_bits", op.Int("exponent_bits")}, {"mantissa_bits", op.Int("mantissa_bits")}});
  });
  rules["batch_norm_inference"] =
      Computing([](Op op) -> Terms { return {Features(op).Normalised(op.x(3), op.x(4))}; });
  rules["batch_norm_training"] = Computing(BatchNormInTraining);
  rules["batch_norm_grad"] = Computing(BatchNormGradients);
  rules["rng"] = Computing(RandomNumbers);
  rules["rng_bit_generator"] = Computing([](Op op) { return RandomBits(op, op.result_shape(1)); });
  rules["@stablehlo.dynamic_rng_bit_generator"] =
      Computing([](Op op) { return RandomBits(op, op.x(1)); });
}

}  // namespace ab::stablehlo
