// Products, convolutions and Fourier transforms.
#include <algorithm>

#include "ops/xla/dimensions.h"
#include "stablehlo/convolution.h"
#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

// The operands become the result's type first, which may be wider.
Terms Contract(const Operation& op, const std::string& equation) {
  const DType type = op.result_dtype();
  Terms operands = op.xs();
  for (Term& operand : operands) operand = operand.As(type == DType::kBool ? DType::kInt32 : type);
  if (equation == "ab,bd->ad" && kFloating.contains(type)) return {Emit("MatMul", operands)};
  return {Emit("Einsum", operands, {{"equation", equation}}).As(type)};
}

Terms Contract(const Operation& op, const xla::DotAxes& axes) {
  return Contract(op, axes.Equation(op.rank(0), op.rank(1)));
}

Terms Convolve(const Operation& op, const Term& padding) {
  // TensorFlow's convolutions refuse a window that does not fit, and empty filters.
  if (std::ranges::count(op.result().shape, 0) + std::ranges::count(op.shape(1), 0) > 0 &&
      op.result().shape.is_complete())
    return {Emit("Fill", {op.result_shape(), op.builder().Int(0).As(op.result_dtype())})};
  const auto axes = [&](const std::string& of, const char* first, const char* last) {
    Dims all = op.Ints(of + "_spatial_dimensions");
    all.insert(of == "kernel" ? all.size() : 0, op.Int(of + first));
    all.push_back(op.Int(of + last));
    return all;
  };
  Convolution c{
      axes("input", "_batch_dimension", "_feature_dimension"),
      axes("kernel", "_input_feature_dimension", "_output_feature_dimension"),
      axes("output", "_batch_dimension", "_feature_dimension"),
      op.Ints("window_strides"),
      padding,
      op.Ints("lhs_dilation"),
      op.Ints("rhs_dilation"),
      {},
      op.Int("feature_group_count"),
      op.Int("batch_group_count"),
      op.shape(1)[CheckedAxis(op.Int("kernel_input_feature_dimension"), op.rank(1))] == 1};
  for (int64_t axis = 0; const int64_t is_reversed : op.Ints("window_reversal")) {
    if (is_reversed != 0) c.reversed.push_back(axis);
    ++axis;
  }
  return {c.Of(op.x(0).As(op.result_dtype()), op.x(1).As(op.result_dtype()))};
}

Terms Fourier(const Operation& op) {
  constexpr std::string_view kKinds[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
  const uint64_t kind = op.Int("fft_type");
  const Dims lengths = op.Ints("fft_length");
  Require(kind < std::size(kKinds) && !lengths.empty() && lengths.size() <= 3,
          "there is no such transform");
  const std::string name = fmt::format("{}{}", kKinds[kind],
                                       lengths.size() == 1   ? ""
                                       : lengths.size() == 2 ? "2D"
                                                             : "3D");
  if (kind < 2) return {Emit(name, {op.x()})};
  return {Emit(name, {op.x(), op.builder().Ints(lengths, DType::kInt32)},
               {{kind == 2 ? "Tcomplex" : "Treal", op.result_dtype()}})};
}

}  // namespace

void AddProductRules(Rules& rules) {
  using Op = const Operation&;
  rules["dot_general"] = Computing([](Op op) {
    return Contract(op,
                    {op.Ints("lhs_contracting_dimensions"), op.Ints("rhs_contracting_dimensions"),
                     op.Ints("lhs_batching_dimensions"), op.Ints("rhs_batching_dimensions")});
  });
  rules["dot"] = Computing([](Op op) { return Contract(op, xla::DotAxes{{op.rank() - 1}, {0}}); });
  rules["einsum"] =
      Computing([](Op op) { return Contract(op, std::string(op.Text("einsum_config"))); });
  rules["unary_einsum"] = Computing([](Op op) {
    const std::string_view equation = op.Text("einsum_config");
    return Contract(op, std::string(equation.substr(equation.starts_with(',') ? 1 : 0)));
  });
  rules["convolution"] = Computing([](Op op) {
    const Dims sides = op.Ints("padding");
    return Convolve(op, op.builder().Constant(
                            Tensor::OfIntegers(DType::kInt64, {std::ssize(sides) / 2, 2},
                                               std::span(sides).first(sides.size() / 2 * 2))));
  });
  rules["dynamic_conv"] = Computing([](Op op) { return Convolve(op, op.x(2).As(DType::kInt64)); });
  rules["fft"] = Computing(Fourier);
}

}  // namespace ab::stablehlo
