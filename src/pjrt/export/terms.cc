#include "pjrt/export/terms.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/text.h"

namespace ab::pjrt {
namespace {

Terms Alike(const TermOrNumber& a, const TermOrNumber& b, Shape shape = {}) {
  const Term& like = a.term.writer != nullptr ? a.term : b.term;
  shape = Broadcast(shape, Broadcast(a.term.shape, b.term.shape));
  Terms both;
  for (const TermOrNumber* each : {&a, &b}) {
    both.push_back(BroadcastTo(
        each->term.writer != nullptr ? each->term : like.writer->Number(each->number, like.dtype),
        shape));
  }
  return both;
}

}  // namespace

Term Apply(std::string_view op, const Terms& operands, const Shape& shape,
           std::string_view attributes, std::string_view regions) {
  return operands[0].writer->Emit(op, operands, {{.dtype = operands[0].dtype, .shape = shape}},
                                  attributes, regions)[0];
}

Term Unary(std::string_view op, const Term& x) { return Apply(op, {x}, x.shape); }

Term Binary(std::string_view op, const TermOrNumber& a, const TermOrNumber& b) {
  const Terms both = Alike(a, b);
  return Apply(op, both, both[0].shape);
}

Term Compare(std::string_view direction, const TermOrNumber& a, const TermOrNumber& b) {
  const Terms both = Alike(a, b);
  return both[0].writer->Emit(
      "compare", both, {{.dtype = DType::kBool, .shape = both[0].shape}},
      fmt::format("comparison_direction = #stablehlo<comparison_direction {}>", direction))[0];
}

Term Select(const Term& condition, const TermOrNumber& a, const TermOrNumber& b) {
  const Terms both = Alike(a, b, condition.shape);
  return condition.writer->Emit("select", {BroadcastTo(condition, both[0].shape), both[0], both[1]},
                                {both[0]})[0];
}

Term Convert(const Term& x, DType dtype) {
  return x.dtype == dtype ? x
                          : x.writer->Emit("convert", {x}, {{.dtype = dtype, .shape = x.shape}})[0];
}

Dims Ascending(int count, int first) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Term Reshape(const Term& x, const Shape& shape) {
  return x.shape == shape ? x : Apply("reshape", {x}, shape);
}

Term BroadcastTo(const Term& x, const Shape& shape) {
  return BroadcastTo(x, shape, Ascending(x.rank(), shape.rank() - x.rank()));
}

Term BroadcastTo(const Term& x, const Shape& shape, const Dims& axes) {
  if (x.shape == shape) return x;
  return Apply("broadcast_in_dim", {x}, shape, "broadcast_dimensions = " + ArrayAttribute(axes));
}

Term Transpose(const Term& x, const Dims& order) {
  if (std::ranges::is_sorted(order)) return x;
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  return Apply("transpose", {x}, shape, "permutation = " + ArrayAttribute(order));
}

Term Reverse(const Term& x, const Dims& axes) {
  return axes.empty() ? x : Apply("reverse", {x}, x.shape, "dimensions = " + ArrayAttribute(axes));
}

Term Slice(const Term& x, int axis, int64_t begin, int64_t count, int64_t step) {
  if (count <= 1) step = 1;
  if (step < 0) return Reverse(Slice(x, axis, begin + (count - 1) * step, count, -step), {axis});
  if (count == x.shape[axis]) return x;
  Dims starts(x.rank());
  Dims limits = x.shape;
  Dims steps(x.rank(), 1);
  starts[axis] = count == 0 ? 0 : begin;
  limits[axis] = count == 0 ? 0 : begin + (count - 1) * step + 1;
  steps[axis] = step;
  Shape shape = x.shape;
  shape[axis] = count;
  return Apply("slice", {x}, shape,
               fmt::format("start_indices = {}, limit_indices = {}, strides = {}",
                           ArrayAttribute(starts), ArrayAttribute(limits), ArrayAttribute(steps)));
}

Term Concatenate(const Terms& parts, int axis) {
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (const Term& part : parts) shape[axis] += part.shape[axis];
  return Apply("concatenate", parts, shape, fmt::format("dimension = {} : i64", axis));
}

Term Pad(const Term& x, const TermOrNumber& value, const Dims& before, const Dims& after,
         Dims between) {
  between.resize(x.rank());
  Shape shape = x.shape;
  for (int i = 0; i < x.rank(); ++i)
    shape[i] += before[i] + after[i] + between[i] * std::max<int64_t>(shape[i] - 1, 0);
  return Apply(
      "pad",
      {x, value.term.writer != nullptr ? value.term : x.writer->Number(value.number, x.dtype)},
      shape,
      fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}",
                  ArrayAttribute(before), ArrayAttribute(after), ArrayAttribute(between)));
}

Term Iota(Writer& writer, DType dtype, const Shape& shape, int axis) {
  return writer.Emit("iota", {}, {{.dtype = dtype, .shape = shape}},
                     fmt::format("iota_dimension = {} : i64", axis))[0];
}

Term NeutralOf(std::string_view op, const Term& like) {
  Writer& writer = *like.writer;
  if (op != "maximum" && op != "minimum")
    return writer.Number(op == "multiply" || op == "and" ? 1 : 0, like.dtype);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!kInteger.contains(like.dtype))
    return writer.Number(op == "maximum" ? -kInfinity : kInfinity, like.dtype);
  return Dispatch<Integers>(like.dtype, [&]<class T> {
    using Limits = std::numeric_limits<T>;
    return writer.Constant(Tensor::Scalar<T>(op == "maximum" ? Limits::min() : Limits::max()));
  });
}

std::string CombinerOf(std::string_view op, const Term& like) {
  const Term scalar{.dtype = like.dtype};
  return like.writer->Region({scalar, scalar},
                             [&](const Terms& x) { return Terms{Binary(op, x[0], x[1])}; });
}

Term Reduce(std::string_view op, const Term& x, const Dims& axes) {
  if (axes.empty()) return x;
  Shape shape;
  for (int i = 0; i < x.rank(); ++i) {
    if (std::ranges::count(axes, i) == 0) shape.push_back(x.shape[i]);
  }
  const Term neutral = NeutralOf(op, x);
  return Apply("reduce", {x, neutral}, shape, "dimensions = " + ArrayAttribute(axes),
               CombinerOf(op, x));
}

std::string Sliding::PaddingAttribute() const {
  std::vector<std::string> pairs;
  pairs.reserve(before.size());
  for (size_t i = 0; i < before.size(); ++i)
    pairs.push_back(fmt::format("[{}, {}]", before[i], after[i]));
  return fmt::format("padding = dense<[{}]> : tensor<{}x2xi64>", Join(pairs), pairs.size());
}

std::string Sliding::Attributes() const {
  return fmt::format("window_dimensions = {}, window_strides = {}, {}", ArrayAttribute(taps),
                     ArrayAttribute(strides), PaddingAttribute());
}

Term ReduceWindow(std::string_view op, const Term& x, const Sliding& window) {
  Shape shape = x.shape;
  for (int i = 0; i < x.rank(); ++i)
    shape[i] =
        (shape[i] + window.before[i] + window.after[i] - window.taps[i]) / window.strides[i] + 1;
  const Term neutral = NeutralOf(op, x);
  return Apply("reduce_window", {x, neutral}, shape, window.Attributes(), CombinerOf(op, x));
}

}  // namespace ab::pjrt
