// Calls, branches, loops, tuples and tokens, and what only gives hints or concerns other devices.
#include <algorithm>

#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

// The tensors in some values, as a loop carries them.
void Flatten(const Results& values, Terms& terms) {
  for (const Value& value : values) {
    if (value.parts) Flatten(*value.parts, terms);
    if (value.term) terms.push_back(value.Whole());
  }
}

Terms Flattened(const Results& values) {
  Terms terms;
  Flatten(values, terms);
  return terms;
}

// Tuples may hold one another many times over.
void CountParts(const mlir::Type& type, int& count) {
  constexpr int kMostParts = 4096;
  Require(++count <= kMostParts, "a tuple has more than {} parts", kMostParts);
  for (const mlir::Type* part : type.parts) CountParts(*part, count);
}

Value Unflatten(const mlir::Type* type, std::span<const Term>& terms) {
  if (type->kind == mlir::Type::Kind::kToken) return Value::Of({}, type);
  if (type->kind != mlir::Type::Kind::kTuple) {
    Require(!terms.empty(), "it has too few values");
    return Value::Of(std::exchange(terms, terms.subspan(1)).front(), &TensorType(*type));
  }
  int count = 0;
  CountParts(*type, count);
  Results parts;
  for (const mlir::Type* part : type->parts) parts.push_back(Unflatten(part, terms));
  return {{}, 0, {}, type, std::make_shared<const Results>(std::move(parts))};
}

// With the types of the op's results.
Results Unflattened(const Operation& op, std::span<const Term> terms) {
  Results values;
  for (const mlir::Definition& result : op.source().results)
    values.push_back(Unflatten(result.type, terms));
  Require(terms.empty(), "it has too many values");
  return values;
}

Results While(const Operation& op) {
  const auto region = [&](int index) {
    return [&op, index](const Terms& carried) {
      return Flattened(op.Inline(index, Unflattened(op, carried)));
    };
  };
  return Unflattened(op, op.builder().While(Flattened(op.operands()), region(0), region(1)));
}

Results Choose(const Operation& op, const Term& index) {
  const size_t count = op.source().regions.size();
  const auto branch = [&](size_t i) { return op.Inline(static_cast<int>(i), {}); };
  // The other platforms' branches may hold what we cannot translate.
  if (index.constant && count > 0)
    return branch(ChosenBranch(Step::Kind::kCase, index.constant, count));
  return Unflattened(
      op, op.builder().Case(index, count, [&](size_t i) { return Flattened(branch(i)); }));
}

Results Tuple(const Operation& op) {
  Require(op.num_results() == 1, "it must have one result");
  return Unflattened(op, Flattened(op.operands()));
}

Results PartOfTuple(const Operation& op) {
  const uint64_t index = op.Int("index");
  Require(
      op.num_operands() == 1 && op.operands()[0].parts && index < op.operands()[0].parts->size(),
      "there is no part {}", index);
  return {(*op.operands()[0].parts)[index]};
}

// Among one replica, each collective gives what it was given.
Results Alone(const Operation& op) {
  const Dims members = op.Ints(op.Has("replica_groups") ? "replica_groups" : "source_target_pairs");
  if (std::ranges::any_of(members, [](int64_t member) { return member > 0; }))
    throw Unimplemented("StableHLO's op '{}' is supported only on one device", op.source().name);
  Terms results = op.xs();
  for (int i = 0; Term & result : results) {
    result = result.As(op.result(i++).dtype);
    if (op.source().name == "collective_permute" && members.empty())
      result = Emit("ZerosLike", {result});
  }
  return Unflattened(op, results);
}

Results AssertShapes(const Operation& op) {
  const Terms inputs = op.xs();
  EmitAll("_AssertShapes", inputs, {{"message", std::string(op.Text("error_message"))}});
  return {};
}

// The checks with which the specification's test programs end.
Rule Expecting(Term (*is_near)(const Operation&, const Term&, const Term&)) {
  return Computing([is_near](const Operation& op) {
    const auto agree = [&](const Term& x, const Term& y) {
      Term same = Emit("Equal", {x, y});
      if (!kFloating.contains(x.dtype)) return same;
      const Term are_nans = Emit("LogicalAnd", {Emit("IsNan", {x}), Emit("IsNan", {y})});
      const Term is_same = Emit("LogicalOr", {same, are_nans});
      return is_near == nullptr ? is_same : Emit("LogicalOr", {is_same, is_near(op, x, y)});
    };
    const auto parts_agree = [&](const char* part) {
      const Attrs real = {
          {"Tout", op.x().dtype == DType::kComplex64 ? DType::kFloat : DType::kDouble}};
      return agree(Emit(part, {op.x(0)}, real), Emit(part, {op.x(1)}, real));
    };
    const Term each = kComplex.contains(op.x().dtype)
                          ? Emit("LogicalAnd", {parts_agree("Real"), parts_agree("Imag")})
                          : agree(op.x(0), op.x(1));
    const Term all = Emit("All", {each.Reshaped(op.builder().Ints({-1})), op.builder().Int(0)});
    if (op.num_results() > 0) return Terms{all};
    return EmitAll("_AssertShapes", {all},
                   {{"message", fmt::format("{} has failed", op.Text("call_target_name"))}});
  });
}

Term IsWithinTolerance(const Operation& op, const Term& x, const Term& y) {
  const Term gap = Emit("Abs", {x.As(DType::kDouble) - y.As(DType::kDouble)});
  return Emit("LessEqual",
              {gap, gap.Scalar(op.Has("tolerance") ? op.Get("tolerance").real : 1e-3)});
}

Term IsWithinUlps(const Operation& op, const Term& x, const Term& y) {
  if (op.operand(0).type->small_bits > 0)
    throw Unimplemented("check.expect_close takes no small floats");
  const DType integer = SizeOf(x.dtype) == 2   ? DType::kInt16
                        : SizeOf(x.dtype) == 4 ? DType::kInt32
                                               : DType::kInt64;
  // How many floats lie between it and zero.
  const auto place = [&](const Term& value) {
    const Term count =
        Emit("Bitcast", {Emit("Abs", {value})}, {{"type", integer}}).As(DType::kInt64);
    return Select(Emit("Less", {value, value.Scalar(0)}), Emit("Neg", {count}), count);
  };
  const Terms places = {place(x), place(y)};
  const Term gap = (Emit("Maximum", places) - Emit("Minimum", places)).As(DType::kUInt64);
  const int64_t most = op.Has("max_ulp_difference") ? op.Int("max_ulp_difference") : 3;
  return Emit("LogicalAnd", {Emit("LessEqual", {gap, op.builder().Int(most).As(DType::kUInt64)}),
                             Emit("LogicalAnd", {Emit("IsFinite", {x}), Emit("IsFinite", {y})})});
}

Results CallTensorFlow(const Operation& op) {
  Program function = op.translation().tensorflow_function(op.Int("tf.backend_config/called_index"));
  return Unflattened(op, op.builder().Call(std::move(function), Flattened(op.operands())));
}

}  // namespace

void AddControlRules(Rules& rules) {
  using Op = const Operation&;
  rules["call"] = {[](Op op) { return op.translation().Call(op.Text("callee"), op.operands()); }};
  rules["composite"] = {
      [](Op op) { return op.translation().Call(op.Text("decomposition"), op.operands()); }};
  rules["while"] = {While};
  rules["case"] = {[](Op op) { return Choose(op, op.x()); }};
  rules["if"] = {[](Op op) { return Choose(op, Emit("LogicalNot", {op.x()}).As(DType::kInt32)); }};
  rules["tuple"] = {Tuple};
  rules["get_tuple_element"] = {PartOfTuple};
  rules["after_all"] = rules["create_token"] = {[](Op op) { return Unflattened(op, {}); }};
  rules["@shape_assertion"] = {AssertShapes};
  rules["@check.expect_eq"] = Expecting(nullptr);
  rules["@check.expect_almost_eq"] = rules["@check.eq"] = Expecting(IsWithinTolerance);
  rules["@check.expect_close"] = Expecting(IsWithinUlps);
  rules["@tf.call_tf_function"] = {CallTensorFlow};
  for (const char* hint :
       {"optimization_barrier", "@Sharding", "@SPMDFullToShardShape", "@SPMDShardToFullShape",
        "@annotate_device_placement", "@LayoutConstraint", "@xla.sdy.FuncResultSharding",
        "sdy.sharding_constraint", "sdy.reshard", "builtin.unrealized_conversion_cast"})
    rules[hint] = {[](Op op) {
      // A custom call's last operands may be its results' shapes.
      return Results(op.operands().begin(),
                     op.operands().begin() + std::min(op.num_operands(), op.num_results()));
    }};
  for (const char* collective : {"all_gather", "all_reduce", "all_to_all", "collective_broadcast",
                                 "collective_permute", "reduce_scatter"})
    rules[collective] = {Alone};
  rules["replica_id"] = rules["partition_id"] =
      Moving([](Op op) -> Terms { return {op.builder().Constant(Tensor::Scalar(uint32_t{0}))}; });
}

}  // namespace ab::stablehlo
