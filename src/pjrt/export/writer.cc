#include "pjrt/export/writer.h"

#include <cmath>
#include <cstring>

#include "base/text.h"
#include "framework/prepared.h"
#include "pjrt/export/terms.h"

namespace ab::pjrt {
namespace {

std::string_view ElementName(DType dtype) {
  constexpr std::pair<DType, std::string_view> kNames[] = {{DType::kBool, "i1"},
                                                           {DType::kInt8, "i8"},
                                                           {DType::kInt16, "i16"},
                                                           {DType::kInt32, "i32"},
                                                           {DType::kInt64, "i64"},
                                                           {DType::kUInt8, "ui8"},
                                                           {DType::kUInt16, "ui16"},
                                                           {DType::kUInt32, "ui32"},
                                                           {DType::kUInt64, "ui64"},
                                                           {DType::kHalf, "f16"},
                                                           {DType::kBFloat16, "bf16"},
                                                           {DType::kFloat, "f32"},
                                                           {DType::kDouble, "f64"},
                                                           {DType::kComplex64, "complex<f32>"},
                                                           {DType::kComplex128, "complex<f64>"}};
  for (const auto& [each, name] : kNames) {
    if (each == dtype) return name;
  }
  return "";
}

std::string TypeText(const Term& term) {
  if (!IsExportable(term.dtype)) throw Unimplemented("StableHLO has no type {}", term.dtype);
  if (!term.shape.is_complete()) throw Unimplemented("the shape {} depends on data", term.shape);
  std::string text = "tensor<";
  for (const int64_t size : term.shape) text += fmt::format("{}x", size);
  return text.append(ElementName(term.dtype)) + ">";
}

std::string Listed(const Terms& terms, std::string (*text)(const Term&)) {
  std::string list;
  for (const Term& term : terms) list += (list.empty() ? "" : ", ") + text(term);
  return list;
}

std::string NameText(const Term& term) { return term.name; }
std::string DeclarationText(const Term& term) { return term.name + ": " + TypeText(term); }

bool IsSplat(const Tensor& value) {
  const size_t size = SizeOf(value.dtype());
  return value.size() > 0 &&
         std::memcmp(value.bytes(), value.bytes() + size, value.byte_size() - size) == 0;
}

std::string ElementsText(const Tensor& value) {
  if (value.size() == 0) return "";
  const Tensor shown = IsSplat(value) ? value.Part(0, {}) : value;
  if (shown.rank() == 0 && (kInteger | DTypeSet{DType::kBool}).contains(value.dtype()))
    return Summarize(shown);
  if (shown.rank() == 0 && value.dtype() == DType::kFloat && std::isfinite(shown.scalar<float>()))
    return fmt::format("{:.8e}", shown.scalar<float>());
  std::string text = "\"0x";
  text.reserve(2 * shown.byte_size() + 4);
  for (const std::byte byte : std::span(shown.bytes(), shown.byte_size())) {
    for (const int shift : {4, 0}) text += "0123456789ABCDEF"[static_cast<int>(byte) >> shift & 15];
  }
  return text += '"';
}

}  // namespace

bool IsExportable(DType dtype) { return !ElementName(dtype).empty(); }

std::string ArrayAttribute(const Dims& values) {
  return values.empty() ? "array<i64>" : fmt::format("array<i64: {}>", Join(values));
}

Writer::Writer(bool runs_here) : runs_here_(runs_here) {
  fault_ = Literal(Tensor::Scalar<int32_t>(0));
}

Term Writer::Fresh(DType dtype, const Shape& shape) {
  return {this, fmt::format("%{}", next_++), dtype, shape};
}

Term Writer::Parameter(DType dtype, const Shape& shape) {
  return Reshape(
      parameters_.emplace_back(Fresh(dtype, runs_here_ ? Shape{shape.num_elements()} : shape)),
      shape);
}

Term Writer::Constant(const Tensor& value) {
  constexpr int64_t kLargestLiteral = 16;
  if (!IsExportable(value.dtype())) throw Unimplemented("StableHLO has no type {}", value.dtype());
  if (!runs_here_ || value.size() <= kLargestLiteral) return Literal(value);
  module_.weights.push_back(value);
  return Reshape(weights_.emplace_back(Fresh(value.dtype(), {value.size()})), value.shape());
}

Term Writer::Literal(const Tensor& value) {
  // MLIR's versions disagree on how bools are packed.
  if (value.dtype() == DType::kBool && !IsSplat(value))
    return Convert(Literal(value.Bitcast(DType::kUInt8, value.shape())), DType::kBool);
  const Term type{.dtype = value.dtype(), .shape = value.shape()};
  return Emit("constant", {}, {type},
              fmt::format("value = dense<{}> : {}", ElementsText(value), TypeText(type)))[0];
}

Term Writer::Number(double value, DType dtype) {
  return Literal(RunOnce("Cast", {Tensor::Scalar(value)}, {{"DstT", dtype}})[0]);
}

Terms Writer::Emit(std::string_view op, const Terms& operands, Terms results,
                   std::string_view attributes, std::string_view regions) {
  for (Term& result : results) result = Fresh(result.dtype, result.shape);
  std::string& text = module_.text;
  text += fmt::format("  {} = \"{}{}\"({})", Listed(results, NameText),
                      op.find('.') == std::string_view::npos ? "stablehlo." : "", op,
                      Listed(operands, NameText));
  if (!regions.empty()) text.append(" (").append(regions).append(")");
  if (!attributes.empty()) text.append(" {").append(attributes).append("}");
  text += fmt::format(" : ({}) -> ({})\n", Listed(operands, TypeText), Listed(results, TypeText));
  return results;
}

std::string Writer::Region(Terms parameters, FunctionRef<Terms(const Terms&)> body) {
  for (Term& parameter : parameters) parameter = Fresh(parameter.dtype, parameter.shape);
  std::string outer = std::exchange(
      module_.text, fmt::format("{{\n  ^entry({}):\n", Listed(parameters, DeclarationText)));
  const Terms results = body(parameters);
  module_.text += fmt::format("  \"stablehlo.return\"({}) : ({}) -> ()\n  }}",
                              Listed(results, NameText), Listed(results, TypeText));
  return std::exchange(module_.text, std::move(outer));
}

void Writer::Check(const Term& holds, std::string message) {
  if (!runs_here_) return;
  module_.checks.push_back(std::move(message));
  const Term all = Reduce("and", holds, Ascending(holds.rank()));
  fault_ = Select(Binary("or", all, Compare("NE", fault_, 0)), fault_,
                  static_cast<double>(module_.checks.size()));
}

Writer::Module Writer::Finish(Terms results) {
  if (!module_.checks.empty()) results.push_back(fault_);
  for (Term& result : results) {
    if (runs_here_) result = Reshape(result, {result.shape.num_elements()});
  }
  parameters_.insert(parameters_.end(), weights_.begin(), weights_.end());
  const std::string types = Listed(results, TypeText);
  module_.text.insert(0, fmt::format("func.func @main({}) -> ({}) {{\n",
                                     Listed(parameters_, DeclarationText), types));
  module_.text +=
      fmt::format("  \"func.return\"({}) : ({}) -> ()\n}}\n", Listed(results, NameText), types);
  return std::move(module_);
}

}  // namespace ab::pjrt
