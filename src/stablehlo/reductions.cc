#include "stablehlo/reductions.h"

#include <algorithm>
#include <cmath>

#include "ops/math/cast.h"
#include "stablehlo/program_body.h"
#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

struct KnownReducer {
  std::string_view op;
  std::string_view reduction;
  double identity;
};

constexpr KnownReducer kKnownReducers[] = {
    {"AddV2", "Sum", 0},          {"Mul", "Prod", 1},       {"Maximum", "Max", -INFINITY},
    {"Minimum", "Min", INFINITY}, {"LogicalAnd", "All", 1}, {"LogicalOr", "Any", 0}};

const KnownReducer* FindReducer(const Term& body) {
  const auto* found = std::ranges::find(kKnownReducers, OpOfBody(body), &KnownReducer::op);
  return found == std::end(kKnownReducers) ? nullptr : found;
}

bool IsIdentityOf(const KnownReducer& reducer, const Term& value) {
  return value.constant && value.constant.size() == 1 && !kComplex.contains(value.dtype) &&
         CastTo(DType::kDouble, value.constant).scalar<double>() == reducer.identity;
}

// None unless the window is one that pools the pixels of images.
Term Pool(const KnownReducer& reducer, Term x, const Terms& window) {
  if (!std::ranges::all_of(window, [](const Term& part) { return bool{part.constant}; })) return {};
  const auto list = [&](int index) {
    const Dims values = window[index].constant.ToIntegers();
    return std::vector(values.begin(), values.end());
  };
  const std::vector<int64_t> sizes = list(0), strides = list(1), sides = list(4), ones(4, 1);
  if (list(2) != ones || list(3) != ones || sizes.size() != 4 || strides.size() != 4 ||
      sides.size() != 8)
    return {};
  const auto is_idle = [&](size_t axis) {
    return sizes[axis] == 1 && strides[axis] == 1 && sides[2 * axis] == 0 &&
           sides[2 * axis + 1] == 0;
  };
  for (size_t i = 0; i < sides.size(); ++i) {
    if (sides[i] < 0 || sides[i] >= sizes[i / 2]) return {};
  }
  if (!is_idle(0) || !(is_idle(1) || is_idle(3))) return {};
  Attrs attrs = {{"ksize", sizes},
                 {"strides", strides},
                 {"padding", std::string("VALID")},
                 {"data_format", std::string(is_idle(3) ? "NHWC" : "NCHW")}};
  const bool is_padded = std::ranges::max(sides) > 0;
  if (reducer.op == "AddV2") {
    if (is_padded) x = Emit("Pad", {x, window[4].Reshaped(x.builder->Ints({4, 2}))});
    return Emit("AvgPool", {x}, attrs) * x.Scalar(static_cast<double>(Shape(sizes).num_elements()));
  }
  if (reducer.op != "Maximum") return {};
  if (is_padded) {
    attrs.Set("padding", std::string("EXPLICIT"));
    attrs.Set("explicit_paddings", sides);
  }
  return Emit("MaxPool", {x}, attrs);
}

Terms AsIntegers(Terms terms) {
  for (Term& term : terms) term = term.As(DType::kInt64);
  return terms;
}

// A body may take wider types than the operands have.
Terms Promoted(const Operation& op, int first) {
  const std::vector<DType> types = op.BodyTypes();
  Terms terms = op.xs(first, op.num_results());
  for (size_t i = 0; i < std::min(terms.size(), types.size()); ++i)
    terms[i] = terms[i].As(types[i]);
  return terms;
}

Terms Sort(const Operation& op, int count, int64_t axis) {
  return EmitAll("_Sort", Joined({op.Body()}, op.xs(0, count)), {{"axis", axis}});
}

// A NaN with a sign is less than all else.
Terms TopK(const Operation& op, const Term& count) {
  const Term x = op.x();
  const Term keys = kFloating.contains(x.dtype) ? Emit("_TotalOrder", {x})
                    : x.dtype == DType::kBool   ? x.As(DType::kUInt8)
                                                : x;
  const Term places = EmitAll("TopKV2", {keys, count})[1];
  const int64_t last = op.rank() - 1;
  return {Emit("GatherV2", {x, places, op.builder().Int(last)}, {{"batch_dims", last}}), places};
}

// The exact answer is one of those allowed.
Terms ApproximateTopK(const Operation& op, const Term& count) {
  Builder& b = op.builder();
  const int axis = CheckedAxis(op.Int("mhlo.backend_config/reduction_dim"), op.rank());
  Terms sorted = Sort(op, op.num_results(), axis);
  for (Term& x : sorted)
    x = Emit("XlaSetDynamicDimensionSize",
             {x, b.Int(axis).As(DType::kInt32), count.As(DType::kInt32)});
  return sorted;
}

Term KeptByTopK(const Operation& op) {
  return op.builder().Int(op.result().shape[CheckedAxis(op.Int("mhlo.backend_config/reduction_dim"),
                                                        op.result().shape.rank())]);
}

}  // namespace

Terms Reduce(const Term& body, const Terms& inputs, const Terms& initial, const Dims& axes) {
  const KnownReducer* known =
      inputs.size() == 1 && initial.size() == 1 ? FindReducer(body) : nullptr;
  if (known == nullptr)
    return EmitAll("_Reduce", Joined(Joined({body}, inputs), initial),
                   {{"T", TypesOf(inputs)}, {"axes", std::vector(axes.begin(), axes.end())}});
  const Term reduced = Emit(known->reduction, {inputs[0], body.builder->Ints(axes)});
  return {IsIdentityOf(*known, initial[0]) ? reduced : Emit(known->op, {reduced, initial[0]})};
}

Terms ReduceWindow(const Term& body, const Terms& inputs, const Terms& initial, Terms window) {
  window = AsIntegers(std::move(window));
  const KnownReducer* known =
      inputs.size() == 1 && initial.size() == 1 ? FindReducer(body) : nullptr;
  if (known != nullptr && kFloating.contains(inputs[0].dtype) && IsIdentityOf(*known, initial[0])) {
    if (const Term pooled = Pool(*known, inputs[0], window)) return {pooled};
  }
  return EmitAll("_ReduceWindow", Joined(Joined(Joined({body}, window), inputs), initial),
                 {{"T", TypesOf(inputs)}});
}

Term SelectAndScatter(const Term& select, const Term& scatter, const Terms& operand_source_initial,
                      const Term& sizes, const Term& strides, const Term& padding) {
  const Term ones = Emit("OnesLike", {sizes});
  return Emit(
      "_SelectAndScatter",
      Joined(Joined(Joined({select}, AsIntegers({sizes, strides, ones, ones, padding})), {scatter}),
             operand_source_initial));
}

void AddReductionRules(Rules& rules) {
  using Op = const Operation&;
  rules["reduce"] = Moving([](Op op) {
    return Reduce(op.Body(), Promoted(op, 0), Promoted(op, op.num_results()),
                  op.Ints("dimensions"));
  });
  rules["reduce_window"] = Moving([](Op op) {
    return ReduceWindow(
        op.Body(), Promoted(op, 0), Promoted(op, op.num_results()),
        {op.IntsTerm("window_dimensions"), op.IntsTerm("window_strides"),
         op.IntsTerm("base_dilations"), op.IntsTerm("window_dilations"), op.IntsTerm("padding")});
  });
  rules["@stablehlo.dynamic_reduce_window"] = Moving([](Op op) {
    return ReduceWindow(op.Body(), Promoted(op, 0), Promoted(op, op.num_results()),
                        op.xs(2 * op.num_results(), 5));
  });
  rules["select_and_scatter"] = Moving([](Op op) -> Terms {
    return {SelectAndScatter(op.Body(0), op.Body(1), op.xs(), op.IntsTerm("window_dimensions"),
                             op.IntsTerm("window_strides"), op.IntsTerm("padding"))};
  });
  rules["map"] = Moving([](Op op) {
    return EmitAll("_Map", Joined({op.Body()}, op.xs()), {{"Tout", op.result().dtype}});
  });
  rules["sort"] = Moving([](Op op) { return Sort(op, op.num_operands(), op.Int("dimension")); });
  rules["@mhlo.topk"] =
      Moving([](Op op) { return TopK(op, op.builder().Int(op.Int("mhlo.attributes/k"))); });
  rules["@stablehlo.dynamic_top_k"] = Moving([](Op op) { return TopK(op, op.x(1)); });
  rules["@ApproxTopK"] = Moving([](Op op) { return ApproximateTopK(op, KeptByTopK(op)); });
  rules["@stablehlo.dynamic_approx_top_k"] =
      Moving([](Op op) { return ApproximateTopK(op, op.x(2 * op.num_results())); });
}

}  // namespace ab::stablehlo
