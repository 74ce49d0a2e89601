// StableHLO's operators. Those with windows, index maps or bodies become TensorFlow's Xla ops,
// which src/stablehlo lowers as it does JAX's exports, and which a converted model can hold.
#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "format/bytes/wire.h"
#include "ops/xla/dimensions.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// A list that is left out has `count` times its `usual` value.
Dims AxisList(const flatbuffers::Vector<int64_t>* list, size_t count = 0, int64_t usual = 0) {
  Require(Count(list) <= int64_t{2} * kMaxRank, "an option has {} elements", Count(list));
  return Count(list) == 0 ? Dims(count, usual) : Dims(ListOf<int64_t>(list));
}

Output Longs(Builder& b, const Dims& values) {
  return b.Constant(Tensor::OfIntegers(DType::kInt64, {std::ssize(values)}, values));
}

Output Pairs(Builder& b, const Dims& values) { return b.Reshape(Longs(b, values), {-1, 2}); }

int RankOfInput(const Translation& t, int input = 0) {
  return ShapeOf(t.InputTensor(input)).rank();
}

Shape FixedOutputShape(const Translation& t, int output = 0) {
  Shape shape = ShapeOf(t.OutputTensor(output));
  if (!shape.is_complete()) throw Unimplemented("its output's shape {} must be known", shape);
  return shape;
}

Rule ByKind(const char* real, const char* integer, const char* boolean) {
  return Single([=](Translation& t) {
    const DType type = t.OutputType();
    return t.Emit(type == DType::kBool      ? boolean
                  : kInteger.contains(type) ? integer
                                            : real,
                  t.Inputs());
  });
}

Output CompareOperands(Translation& t) {
  constexpr const char* kDirections[] = {"Equal",   "NotEqual",  "GreaterEqual",
                                         "Greater", "LessEqual", "Less"};
  constexpr uint32_t kTotalOrder = 2;
  const auto& options = t.Options<fb::HloCompare>();
  Require(options.direction() < std::size(kDirections), "there is no comparison {}",
          options.direction());
  Outputs operands = t.Inputs();
  for (Output& x : operands) {
    if (x.dtype() == DType::kBool) x = t.Cast(x, DType::kUInt8);
    if (options.type() == kTotalOrder && kFloating.contains(x.dtype()))
      x = t.Emit("_TotalOrder", {x});
  }
  return t.Emit(kDirections[options.direction()], operands);
}

// A shift by all the bits or more gives zero, where TensorFlow's shifts by one less.
Output ShiftLeftOrClear(Translation& t) {
  const Output count = t.Cast(t.In(1), DType::kInt64);
  const Output fits =
      t.Emit("Equal", {count, t.Clip(count, 0, BitsOf(t.OutputTensor().type()) - 1)});
  return t.Emit("SelectV2",
                {fits, t.Emit("LeftShift", t.Inputs()), t.Emit("ZerosLike", {t.In(0)})});
}

Output CubeRoot(Translation& t) {
  const Output third = t.Cast(t.Constant(Tensor::Scalar(1.0 / 3)), t.OutputType());
  return t.Emit("Mul",
                {t.Emit("Sign", {t.In(0)}), t.Emit("Pow", {t.Emit("Abs", {t.In(0)}), third})});
}

// Axis i of `x` becomes axis axes[i] of the output.
Output BroadcastAlong(Translation& t, Output x, const Dims& axes) {
  const Shape shape = FixedOutputShape(t);
  const Dims others = xla::OtherAxes(shape.rank(), {axes});
  Dims order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t axis) { return axes[axis]; });
  x = t.Emit("Transpose", {x, t.Ints(order)});
  for (const int64_t axis : others)
    x = t.Emit("ExpandDims", {x, t.Int(static_cast<int32_t>(axis))});
  return t.Emit("BroadcastTo", {x, t.Ints(shape)});
}

Output CountAlongAxis(Translation& t) {
  const Shape shape = FixedOutputShape(t);
  const int axis = CheckedAxis(t.Options<fb::HloIota>().axis(), shape.rank());
  const Output numbers =
      t.Emit("Range", {t.Int(0), t.Int(static_cast<int32_t>(shape[axis])), t.Int(1)});
  return BroadcastAlong(t, t.Cast(numbers, t.OutputType()), {axis});
}

// The inputs from `first` on are one for each axis.
Output StartsFrom(Translation& t, int first) {
  Outputs starts;
  for (int i = first; i < t.num_inputs(); ++i)
    starts.push_back(t.Cast(t.ScalarIn(i), DType::kInt64));
  return starts.empty() ? Longs(t, {}) : t.Emit("Pack", starts);
}

// Of a gather or a scatter.
xla::Indexing IndexingOf(const auto& options) {
  return {AxisList(options.window_axes()),
          AxisList(options.collapsed_axes()),
          AxisList(options.indexed_axes()),
          options.index_axis(),
          {},
          {}};
}

Output GatherWindows(Translation& t) {
  const auto& options = t.Options<fb::HloGather>();
  return t.Emit(
      "XlaGather", {t.In(0), t.Cast(t.In(1), DType::kInt64), Longs(t, AxisList(options.sizes()))},
      {{"dimension_numbers", IndexingOf(options).Serialize()}, {"indices_are_sorted", false}});
}

Output ScatterWindows(Translation& t) {
  if (t.num_inputs() != 3) throw Unimplemented("only one tensor can be scattered to");
  const auto& options = t.Options<fb::HloScatter>();
  return t.Emit("XlaScatter", {t.In(0), t.Cast(t.In(1), DType::kInt64), t.In(2)},
                {{"update_computation", FunctionOf(t.shared(), options.body())},
                 {"dimension_numbers", IndexingOf(options).Serialize()},
                 {"indices_are_sorted", false}});
}

Output PadAndDilate(Translation& t) {
  const auto& options = t.Options<fb::HloPad>();
  const auto amounts = [&](const auto* list) { return Longs(t, AxisList(list, RankOfInput(t))); };
  return t.Emit("XlaPad", {t.In(0), t.ScalarIn(1), amounts(options.low()), amounts(options.high()),
                           amounts(options.interior())});
}

Output DilateInput(Translation& t) {
  const Output none = t.Emit("ZerosLike", {t.In(1)});
  const Output gaps = t.Emit("Sub", {t.In(1), t.Emit("OnesLike", {none})});
  return t.Emit("XlaPad", {t.In(0), t.ScalarIn(2), none, none, gaps});
}

Output DotGeneral(Translation& t) {
  const auto& options = t.Options<fb::HloDot>();
  const xla::DotAxes axes{AxisList(options.left_summed()), AxisList(options.right_summed()),
                          AxisList(options.left_batch()), AxisList(options.right_batch())};
  return t.Emit("Einsum", {t.Cast(t.In(0), t.OutputType()), t.Cast(t.In(1), t.OutputType())},
                {{"equation", axes.Equation(RankOfInput(t, 0), RankOfInput(t, 1))}});
}

Output ConvolveInAnyLayout(Translation& t) {
  const auto& o = t.Options<fb::HloConvolution>();
  const Dims window = AxisList(o.filter_spatial());
  // XLA's ConvolutionDimensionNumbers.
  std::string numbers;
  for (const auto& [field, axes] :
       std::initializer_list<std::pair<int, Dims>>{{3, {o.filter_input()}},
                                                   {4, {o.filter_output()}},
                                                   {6, window},
                                                   {7, {o.input_batch()}},
                                                   {8, {o.input_feature()}},
                                                   {9, {o.output_batch()}},
                                                   {10, {o.output_feature()}},
                                                   {11, AxisList(o.input_spatial())},
                                                   {12, AxisList(o.output_spatial())}}) {
    for (const int64_t axis : axes) AppendVarintField(numbers, field, axis);
  }
  Dims reversed;
  for (int i = 0; i < std::min(Count(o.reversed()), std::ssize(window)); ++i) {
    if (o.reversed()->Get(i) != 0) reversed.push_back(window[i]);
  }
  const Output filter =
      reversed.empty() ? t.In(1) : t.Emit("ReverseV2", {t.In(1), Longs(t, reversed)});
  const auto steps = [&](const auto* list) { return Longs(t, AxisList(list, window.size(), 1)); };
  return t.Emit(
      "XlaConvV2",
      {t.In(0), filter, steps(o.strides()), Pairs(t, AxisList(o.padding(), 2 * window.size())),
       steps(o.input_dilations()), steps(o.filter_dilations()),
       t.Constant(Tensor::Scalar(std::max<int64_t>(o.groups(), 1)))},
      {{"dimension_numbers", numbers},
       {"precision_config", std::string()},
       {"preferred_element_type", t.OutputType()},
       {"batch_group_count", std::max<int64_t>(o.batch_groups(), 1)}});
}

Outputs ReduceWithBody(Translation& t) {
  const auto& options = t.Options<fb::HloReduce>();
  Outputs inputs;
  for (int i = 0; i < t.num_inputs(); ++i)
    inputs.push_back(i < t.num_outputs() ? t.In(i) : t.ScalarIn(i));
  return t.EmitAll("XlaVariadicReduceV2", inputs,
                   {{"T", t.OutputTypes()},
                    {"dimensions_to_reduce", ListOf<int64_t>(options.axes())},
                    {"reducer", FunctionOf(t.shared(), options.body())}});
}

Output ReduceWindowsWithBody(Translation& t) {
  if (t.num_inputs() != 2) throw Unimplemented("only one tensor's windows can be reduced");
  const auto& o = t.Options<fb::HloReduceWindow>();
  const size_t rank = RankOfInput(t);
  const auto steps = [&](const auto* list) { return Longs(t, AxisList(list, rank, 1)); };
  return t.Emit(
      "XlaReduceWindow",
      {t.In(0), t.ScalarIn(1), steps(o.sizes()), steps(o.strides()), steps(o.input_dilations()),
       steps(o.window_dilations()), Pairs(t, AxisList(o.padding(), 2 * rank))},
      {{"computation", FunctionOf(t.shared(), o.body())}});
}

// The builtin that came before it. Its inputs: x, the start, and the sizes, strides and dilations.
Output ReduceWindowsByName(Translation& t) {
  constexpr const char* kReducers[] = {"AddV2",   "Mul",        "Minimum",
                                       "Maximum", "LogicalAnd", "LogicalOr"};
  const int number = t.Options<fb::ReduceWindowOptions>().reducer();
  Require(number > 0 && number <= std::ssize(kReducers), "there is no reducer {}", number);
  const FunctionName reducer =
      t.Define("reducer", {t.OutputType(), t.OutputType()},
               [&](Builder& b, const Outputs& x) { return b.EmitAll(kReducers[number - 1], x); });
  const Output none = t.Emit("ZerosLike", {t.In(2)});
  return t.Emit("XlaReduceWindow",
                {t.In(0), t.ScalarIn(1), t.In(2), t.In(3), t.Emit("OnesLike", {none}), t.In(4),
                 t.Emit("Pack", {none, none}, {{"axis", int64_t{1}}})},
                {{"computation", reducer}});
}

Outputs SortWithComparator(Translation& t) {
  const auto& options = t.Options<fb::HloSort>();
  Outputs inputs = t.Inputs();
  inputs.push_back(t.Int(CheckedAxis(options.axis(), RankOfInput(t))));
  return t.EmitAll("XlaVariadicSort", inputs,
                   {{"comparator", FunctionOf(t.shared(), options.comparator())},
                    {"is_stable", options.is_stable()}});
}

Outputs GenerateBits(Translation& t) {
  constexpr int32_t kPhilox = 1, kThreefry = 2;
  const bool is_threefry = t.Options<fb::HloRandomBits>().generator() == fb::Generator::THREEFRY;
  const DType type = t.OutputType(1);
  const Shape shape = FixedOutputShape(t, 1);
  const int64_t count = shape.num_elements();
  // Threefry makes pairs of words. XLA puts them in two halves, and LiteRT side by side.
  const int64_t halves = is_threefry && SizeOf(type) < 8 ? 2 : 1;
  const Outputs both = t.EmitAll("XlaRngBitGenerator",
                                 {t.Int(is_threefry ? kThreefry : kPhilox), t.In(0),
                                  Longs(t, {halves, (count + halves - 1) / halves})},
                                 {{"dtype", SizeOf(type) == 8 ? DType::kUInt64 : DType::kUInt32}});
  const Output words = t.Reshape(t.Emit("Transpose", {both[1], t.Ints({1, 0})}), {-1});
  return {both[0], t.Cast(t.Reshape(t.Part(words, 0, 0, count), shape), type)};
}

void AddStableHloArithmetic(Rules& rules) {
  using enum fb::Builtin;
  for (const auto& [code, op] :
       std::initializer_list<std::pair<fb::Builtin, const char*>>{{STABLEHLO_ABS, "Abs"},
                                                                  {STABLEHLO_COSINE, "Cos"},
                                                                  {STABLEHLO_EXPONENTIAL, "Exp"},
                                                                  {STABLEHLO_FLOOR, "Floor"},
                                                                  {STABLEHLO_LOG, "Log"},
                                                                  {STABLEHLO_LOGISTIC, "Sigmoid"},
                                                                  {STABLEHLO_NEGATE, "Neg"},
                                                                  {STABLEHLO_POWER, "Pow"},
                                                                  {STABLEHLO_REMAINDER, "Mod"},
                                                                  {STABLEHLO_RSQRT, "Rsqrt"},
                                                                  {STABLEHLO_SELECT, "SelectV2"},
                                                                  {STABLEHLO_SUBTRACT, "Sub"},
                                                                  {STABLEHLO_TANH, "Tanh"}}) {
    rules[code] = Same(op);
  }
  rules[STABLEHLO_ADD] = ByKind("AddV2", "AddV2", "LogicalOr");
  rules[STABLEHLO_MULTIPLY] = ByKind("Mul", "Mul", "LogicalAnd");
  rules[STABLEHLO_DIVIDE] = ByKind("RealDiv", "Div", "Div");
  rules[STABLEHLO_MAXIMUM] = ByKind("Maximum", "Maximum", "LogicalOr");
  rules[STABLEHLO_MINIMUM] = ByKind("Minimum", "Minimum", "LogicalAnd");
  rules[STABLEHLO_AND] = ByKind("BitwiseAnd", "BitwiseAnd", "LogicalAnd");
  rules[STABLEHLO_OR] = ByKind("BitwiseOr", "BitwiseOr", "LogicalOr");
  rules[STABLEHLO_SHIFT_LEFT] = Single(ShiftLeftOrClear);
  rules[STABLEHLO_CBRT] = Single(CubeRoot);
  rules[STABLEHLO_COMPARE] = Single(CompareOperands);
  rules[STABLEHLO_CONVERT] = Single([](Translation& t) { return t.Cast(t.In(0), t.OutputType()); });
  rules[STABLEHLO_CLAMP] = Single([](Translation& t) {
    return t.Emit("Minimum", {t.Emit("Maximum", {t.In(1), t.In(0)}), t.In(2)});
  });
}

}  // namespace

void AddStableHloRules(Rules& rules) {
  using enum fb::Builtin;
  AddStableHloArithmetic(rules);
  rules[STABLEHLO_RESHAPE] =
      Single([](Translation& t) { return t.Reshape(t.In(0), FixedOutputShape(t)); });
  rules[STABLEHLO_BROADCAST_IN_DIM] = Single([](Translation& t) {
    return BroadcastAlong(t, t.In(0), AxisList(t.Options<fb::HloBroadcast>().axes()));
  });
  rules[STABLEHLO_TRANSPOSE] = Single([](Translation& t) {
    return t.Emit("Transpose",
                  {t.In(0), Longs(t, AxisList(t.Options<fb::HloTranspose>().order()))});
  });
  rules[STABLEHLO_CONCATENATE] = Single([](Translation& t) {
    return t.Join(t.Inputs(), CheckedAxis(t.Options<fb::HloConcatenate>().axis(), RankOfInput(t)));
  });
  rules[STABLEHLO_SLICE] = Single([](Translation& t) {
    const auto& o = t.Options<fb::HloSlice>();
    return t.Emit("StridedSlice",
                  {t.In(0), Longs(t, AxisList(o.start())), Longs(t, AxisList(o.limit())),
                   Longs(t, AxisList(o.strides(), RankOfInput(t), 1))});
  });
  rules[STABLEHLO_DYNAMIC_SLICE] = Single([](Translation& t) {
    return t.Emit(
        "XlaDynamicSlice",
        {t.In(0), StartsFrom(t, 1), Longs(t, AxisList(t.Options<fb::HloDynamicSlice>().sizes()))});
  });
  rules[STABLEHLO_DYNAMIC_UPDATE_SLICE] = Single([](Translation& t) {
    return t.Emit("XlaDynamicUpdateSlice", {t.In(0), t.In(1), StartsFrom(t, 2)});
  });
  rules[STABLEHLO_IOTA] = Single(CountAlongAxis);
  rules[STABLEHLO_GATHER] = Single(GatherWindows);
  rules[STABLEHLO_SCATTER] = Single(ScatterWindows);
  rules[STABLEHLO_PAD] = Single(PadAndDilate);
  rules[DILATE] = Single(DilateInput);
  rules[STABLEHLO_DOT_GENERAL] = Single(DotGeneral);
  rules[STABLEHLO_CONVOLUTION] = Single(ConvolveInAnyLayout);
  rules[STABLEHLO_REDUCE] = {ReduceWithBody};
  rules[STABLEHLO_REDUCE_WINDOW] = Single(ReduceWindowsWithBody);
  rules[REDUCE_WINDOW] = Single(ReduceWindowsByName);
  rules[STABLEHLO_SORT] = {SortWithComparator};
  rules[STABLEHLO_RNG_BIT_GENERATOR] = {GenerateBits};
  rules[STABLEHLO_CUSTOM_CALL] = {[](Translation& t) -> Outputs {
    throw Unimplemented("the custom call '{}' is not supported",
                        TextOf(t.Options<fb::HloCustomCall>().target()));
  }};
}

}  // namespace ab::tflite
