#include "stablehlo/translation.h"

#include <algorithm>

#include "base/limits.h"
#include "ops/math/cast.h"
#include "stablehlo/bits.h"
#include "stablehlo/program_body.h"

namespace ab::stablehlo {
namespace {

const Rules& AllRules() {
  static const Rules& rules = *[] {
    auto* all = new Rules;
    for (const auto add : {AddArithmeticRules, AddArrayRules, AddControlRules,
                           AddLinearAlgebraRules, AddProductRules, AddReductionRules})
      add(*all);
    return all;
  }();
  return rules;
}

std::string RuleNameOf(const mlir::Operation& operation) {
  const mlir::Attribute* target =
      operation.name == "custom_call" ? operation.Find("call_target_name") : nullptr;
  return target == nullptr ? std::string(operation.name) : fmt::format("@{}", target->bytes);
}

void CheckType(const Value& value, const mlir::Type& type) {
  using enum mlir::Type::Kind;
  if (type.kind != kToken && type.kind != kTuple) TensorType(type);
  Require(value.type->kind == type.kind && value.term.dtype == type.dtype &&
              Compatible(value.type->shape, type.shape),
          "a value is {}{}, but is said to be {}{}", value.term.dtype, value.type->shape,
          type.dtype, type.shape);
}

// Older custom calls give their results as one tuple.
Results Apply(const Rule& rule, Translation& translation, Frame& frame,
              const mlir::Operation& source) {
  if (source.name != "custom_call" || source.results.size() != 1 ||
      source.results[0].type->kind != mlir::Type::Kind::kTuple) {
    Operation operation(translation, frame, source);
    return rule.translate(operation);
  }
  const mlir::Type* tuple = source.results[0].type;
  mlir::Operation flat{source.name,      true, source.location,
                       source.operands,  {},   source.properties,
                       source.attributes};
  for (const mlir::Type* part : tuple->parts) flat.results.push_back({-1, part});
  Operation operation(translation, frame, flat);
  const auto parts = std::make_shared<const Results>(rule.translate(operation));
  Require(parts->size() == tuple->parts.size(), "it has {} results, not {}", parts->size(),
          tuple->parts.size());
  return {{{}, 0, {}, tuple, parts}};
}

void TranslateOperation(Translation& translation, Frame& frame, const mlir::Operation& source) {
  const std::string name = RuleNameOf(source);
  const auto rule = AllRules().find(name);
  if (rule == AllRules().end() || !source.is_known) {
    throw Unimplemented("StableHLO's {}'{}' is not supported. docs/jax.md says what is.",
                        name.starts_with('@') ? "custom call "
                        : source.is_known     ? "op "
                                              : "newest form of ",
                        name);
  }
  constexpr size_t kLongestName = 200;
  const std::string_view place = source.location.empty() ? source.name : source.location;
  translation.builder.set_name(
      std::string(place.substr(place.size() - std::min(place.size(), kLongestName))));
  try {
    const Results results = Apply(rule->second, translation, frame, source);
    Require(results.size() == source.results.size(), "it has {} results, not {}", results.size(),
            source.results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const mlir::Type* declared = source.results[i].type;
      Value& value = frame[source.results[i].id] = results[i];
      if (!name.starts_with("sdy.") && !name.starts_with("builtin.")) CheckType(value, *declared);
      if (name != "constant" && value.term) value.term = Narrowed(value.term, *declared);
      if (declared->shape.is_complete() && declared->kind == mlir::Type::Kind::kTensor)
        value.type = declared;
    }
  } catch (const Error& error) {
    // Calls would repeat their names for each level.
    if (name == "call" || error.code() == Code::kUnimplemented) throw;
    throw error.Within(name);
  }
}

Results TranslateRegion(Translation& translation, Frame& frame, const mlir::Region& region,
                        const Results& arguments) {
  Require(++translation.depth <= kMaxFunctionDepth / 2,
          "calls and loops are nested more than {} deep, or call themselves",
          kMaxFunctionDepth / 2);
  Require((translation.operations += std::ssize(region.operations) + std::ssize(arguments)) <=
              kMaxModuleOperations,
          "with its calls inlined, the module has more than {} operations", kMaxModuleOperations);
  Require(arguments.size() == region.arguments.size() && !region.operations.empty() &&
              region.operations.back().name == "return",
          "a function is given {} arguments for {}, or does not return", arguments.size(),
          region.arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    CheckType(frame[region.arguments[i].id] = arguments[i], *region.arguments[i].type);
  for (const mlir::Operation& operation :
       std::span(region.operations).first(region.operations.size() - 1))
    TranslateOperation(translation, frame, operation);
  --translation.depth;
  return Operation(translation, frame, region.operations.back()).operands();
}

// Its scales or its zeros, to broadcast against a tensor of that type.
template <class T>
Term Parameters(Builder& builder, const mlir::Type& type, const std::vector<T>& values) {
  const mlir::Quantization& q = *type.quantization;
  Shape shape;
  if (q.axis >= 0) {
    shape.resize(type.shape.rank() - CheckedAxis(q.axis, type.shape.rank()), 1);
    shape[0] = std::ssize(values);
  }
  return builder.Constant(CastTo(q.expressed, Tensor::Of(shape, values)));
}

Term Quantized(const Term& real, const mlir::Type& type) {
  if (type.quantization == nullptr) return real;
  const mlir::Quantization& q = *type.quantization;
  const Term scaled = real.As(q.expressed) / Parameters(*real.builder, type, q.scales) +
                      Parameters(*real.builder, type, q.zeros);
  const Term clipped = Emit("ClipByValue", {scaled, scaled.Scalar(static_cast<double>(q.least)),
                                            scaled.Scalar(static_cast<double>(q.greatest))});
  return Emit("_Saturate", {Emit("Rint", {clipped})}, {{"DstT", type.dtype}});
}

Results AsResults(const Operation& operation, const Terms& terms, bool quantizes) {
  Require(std::ssize(terms) == operation.num_results(), "it has {} results, not {}", terms.size(),
          operation.num_results());
  Results results;
  for (int i = 0; const Term& term : terms) {
    const mlir::Type& type = operation.result(i++);
    results.push_back(Value::Of(quantizes ? Quantized(term, type) : term, &type));
  }
  return results;
}

}  // namespace

Results Translation::Call(std::string_view function, const Results& arguments) {
  Frame frame;
  return TranslateRegion(*this, frame, module.Function(function), arguments);
}

Operation::Operation(Translation& translation, Frame& frame, const mlir::Operation& source)
    : translation_(translation), frame_(frame), source_(source) {
  for (const int id : source.operands) {
    const auto found = frame.find(id);
    Require(found != frame.end(), "a value is used before it is defined");
    operands_.push_back(found->second);
  }
}

const Value& Operation::operand(int index) const {
  Require(index >= 0 && index < num_operands() && operands_[index].term,
          "operand {} is missing, or is no tensor", index);
  return operands_[index];
}

Terms Operation::xs(int first, int count) const {
  Terms terms;
  for (int i = first; i < (count < 0 ? num_operands() : first + count); ++i) terms.push_back(x(i));
  return terms;
}

const mlir::Type& Operation::result(int index) const {
  Require(index < num_results(), "it has no result {}", index);
  return TensorType(*source_.results[index].type);
}

DType Operation::result_dtype(int index) const {
  const mlir::Type& type = result(index);
  return type.quantization == nullptr ? type.dtype : type.quantization->expressed;
}

Term Operation::result_shape(int index) const {
  Require(result(index).shape.is_complete(), "its result must have a known shape, not {}",
          result(index).shape);
  return builder().Ints(result(index).shape);
}

const mlir::Attribute* Operation::Find(std::string_view name) const {
  const size_t slash = name.find('/');
  const mlir::Attribute* found = source_.Find(name.substr(0, slash));
  return found == nullptr || slash == std::string_view::npos ? found
                                                             : found->Find(name.substr(slash + 1));
}

const mlir::Attribute& Operation::Get(std::string_view name) const {
  Require(Has(name), "it lacks the attribute '{}'", name);
  return *Find(name);
}

Dims Operation::Ints(std::string_view name) const {
  if (!Has(name)) return {};
  const Tensor elements = ElementsOf(Get(name));
  const int64_t count = Get(name).type->shape.num_elements();
  Require(count <= int64_t{2} * kMaxRank, "the attribute '{}' has {} elements", name, count);
  const Dims values = CastTo(DType::kInt64, elements).ToIntegers();
  return elements.size() == count ? values : Dims(count, values[0]);
}

const mlir::Region& Operation::RegionAt(int index) const {
  if (source_.name == "custom_call") {
    const auto& called = Get("called_computations").items;
    Require(index < std::ssize(called), "it calls no function");
    return translation_.module.Function(called[index]->bytes);
  }
  Require(index < std::ssize(source_.regions), "it has no region {}", index);
  return source_.regions[index];
}

Results Operation::Inline(int region, const Results& arguments) const {
  Frame own;
  return TranslateRegion(translation_, source_.name == "custom_call" ? own : frame_,
                         RegionAt(region), arguments);
}

std::vector<DType> Operation::BodyTypes(int region) const {
  std::vector<DType> types;
  for (const mlir::Definition& argument : RegionAt(region).arguments)
    types.push_back(TensorType(*argument.type).dtype);
  return types;
}

Term Operation::Body(int region) const {
  return BodyOf(builder(), builder().Build(BodyTypes(region), [&](const Terms& scalars) {
    Results arguments;
    for (const Term& scalar : scalars)
      arguments.push_back(Value::Of(scalar, RegionAt(region).arguments[arguments.size()].type));
    Terms results;
    for (const Value& result : Inline(region, arguments)) {
      Require(static_cast<bool>(result.term), "its function gives something other than a scalar");
      results.push_back(result.Whole());
    }
    return results;
  }));
}

void Operation::Dequantize() {
  for (Value& value : operands_) {
    const mlir::Quantization* q = value.type->quantization;
    if (q == nullptr || !value.term) continue;
    const Term steps =
        value.Whole().As(q->expressed) - Parameters(builder(), *value.type, q->zeros);
    value = Value::Of(steps * Parameters(builder(), *value.type, q->scales), value.type);
  }
}

Rule Computing(std::function<Terms(const Operation&)> rule) {
  return {[rule = std::move(rule)](Operation& operation) {
    operation.Dequantize();
    return AsResults(operation, rule(operation), true);
  }};
}

Rule Moving(std::function<Terms(const Operation&)> rule) {
  return {[rule = std::move(rule)](Operation& operation) {
    return AsResults(operation, rule(operation), false);
  }};
}

Rule Elementwise(std::function<Term(const Operation&, const Terms&)> rule) {
  return {[rule = std::move(rule)](Operation& operation) -> Results {
    operation.Dequantize();
    const mlir::Type& type = operation.result();
    Value result{{}, 0, {}, &type};
    bool is_whole = false;
    Terms terms;
    for (int i = 0; i < operation.num_operands(); ++i) {
      const Value& operand = operation.operand(i);
      terms.push_back(operand.term);
      result.rank = std::max(result.rank, operand.rank);
      if (operand.spread) result.spread = operand.spread;
      is_whole |= !operand.spread && operand.rank == type.shape.rank();
    }
    Require(is_whole || result.spread, "it lacks an operand of its result's rank");
    if (is_whole) result.spread = {};
    result.term = rule(operation, terms);
    return {type.quantization == nullptr ? result
                                         : Value::Of(Quantized(result.Whole(), type), &type)};
  }};
}

}  // namespace ab::stablehlo
