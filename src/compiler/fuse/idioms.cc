// StableHLO has few ops, so JAX spells the others out. These become ops again, which the fusions
// after them know.
#include <algorithm>
#include <cmath>

#include "compiler/fuse/contraction.h"
#include "compiler/fuse/fusions.h"
#include "compiler/fuse/sampler.h"
#include "compiler/fuse/transposes.h"

namespace ab::fuse {
namespace {

// The other input, if the value is `op` of something and this scalar.
ValueId WithScalar(const Rewriter& rewriter, ValueId value, std::string_view op, float scalar) {
  const Step* step = value == kNoValue ? nullptr : rewriter.Producer(value, op);
  for (int i = 0; step != nullptr && i < 2; ++i) {
    if (rewriter.Scalar(step->inputs[i]) == scalar &&
        rewriter.shape(step->inputs[1 - i]) == rewriter.shape(value))
      return step->inputs[1 - i];
  }
  return kNoValue;
}

ValueId ArgumentOf(const Rewriter& rewriter, ValueId value, std::string_view op) {
  const Step* step = value == kNoValue ? nullptr : rewriter.Producer(value, op);
  return step == nullptr ? kNoValue : step->inputs[0];
}

// Each gives the x of which the step is that function, or kNoValue.
ValueId AsSigmoid(const Rewriter& rewriter, const Step& step) {
  if (!step.Is("RealDiv") || rewriter.Scalar(step.inputs[0]) != 1.0F) return kNoValue;
  return ArgumentOf(rewriter,
                    ArgumentOf(rewriter, WithScalar(rewriter, step.inputs[1], "AddV2", 1), "Exp"),
                    "Neg");
}

ValueId AsRelu6(const Rewriter& rewriter, const Step& step) {
  return WithScalar(rewriter, WithScalar(rewriter, step.outputs[0], "Minimum", 6), "Maximum", 0);
}

// It is some fifty steps, which begin with a choice on |x| < 1.
ValueId AsErfc(const Rewriter& rewriter, const Step& step) {
  const Step* test = step.Is("SelectV2") ? rewriter.Producer(step.inputs[0], "Less") : nullptr;
  const ValueId x = test != nullptr && rewriter.Scalar(test->inputs[1]) == 1.0F
                        ? ArgumentOf(rewriter, test->inputs[0], "Abs")
                        : kNoValue;
  if (x == kNoValue) return kNoValue;
  constexpr int kMostSteps = 100;
  Tensor points(DType::kDouble, {181});
  for (int i = -90; double& point : points.values<double>()) point = i++ / 10.0;
  const Tensor values = Sample(rewriter, step.outputs[0], kMostSteps,
                               [&](ValueId value) { return value == x ? points : Tensor(); });
  const auto is_erfc = [](double y, double point) {
    return std::abs(y / std::erfc(point) - 1) < 1e-5;
  };
  return values && std::ranges::equal(values.values<double>(), points.values<double>(), is_erfc)
             ? x
             : kNoValue;
}

ValueId AsItself(const Rewriter& rewriter, const Step& step) {
  if (!step.Is("SelectV2")) return WithScalar(rewriter, step.outputs[0], "Maximum", -INFINITY);
  const Tensor& condition = rewriter.fact(step.inputs[0]).value;
  return condition && condition.size() == 1 ? step.inputs[condition.scalar<bool>() ? 1 : 2]
                                            : kNoValue;
}

// Attention's last product leaves its axes in the order that the transpose after it wants.
void TransposeInProduct(Rewriter& rewriter, const Step& step) {
  const Permutation order = TransposeOf(rewriter, &step);
  const Step* einsum = order.empty() ? nullptr : rewriter.Producer(step.inputs[0], "Einsum");
  const std::optional<Contraction> product =
      einsum ? AsContraction(rewriter, *einsum) : std::nullopt;
  if (!product || rewriter.ReaderCount(step.inputs[0]) != 1 || rewriter.fact(product->left).value ||
      rewriter.fact(product->right).value ||
      einsum->instance->attrs.GetString("equation").find('.') != std::string::npos)
    return;
  std::string equation = fmt::format("{},{}->", product->left_axes, product->right_axes);
  for (const int64_t axis : order) equation += product->output_axes[axis];
  rewriter.Replace(step, rewriter.Emit("Einsum", einsum->inputs, {{"equation", equation}},
                                       einsum->instance->name));
}

bool ReducesLastAxis(const Rewriter& rewriter, const Step* step, bool keeps) {
  if (step == nullptr || !(step->Is("Sum") || step->Is("Max") || step->Is("Mean")) ||
      step->instance->attrs.GetBool("keep_dims") != keeps)
    return false;
  const std::optional<Dims> axes = rewriter.Integers(step->inputs[1]);
  return axes == Dims{-1} || axes == Dims{rewriter.shape(step->inputs[0]).rank() - 1};
}

// A statistic that gets its reduced axis back is computed with it from the start.
class AxisKeeper {
 public:
  explicit AxisKeeper(Rewriter& rewriter) : rewriter_(rewriter) {}

  void Visit(const Step& step) {
    if (step.guard != kNoValue || !rewriter_.IsReshape(step)) return;
    const ValueId x = step.inputs[0];
    if (rewriter_.shape(step.outputs[0]) == Concat(rewriter_.shape(x), {1}) &&
        IsStatistic(x, rewriter_.shape(x), 0))
      rewriter_.Forward(step, Kept(x));
  }

 private:
  bool IsStatistic(ValueId value, const Shape& shape, int depth) const {
    constexpr int kMostDepth = 6;
    const Step* step = rewriter_.Producer(value);
    if (step == nullptr || rewriter_.shape(value) != shape || depth > kMostDepth) return false;
    return ReducesLastAxis(rewriter_, step, false) ||
           (step->instance->op->is_elementwise &&
            std::ranges::all_of(step->inputs, [&](ValueId input) {
              return (rewriter_.fact(input).value && rewriter_.shape(input).is_scalar()) ||
                     IsStatistic(input, shape, depth + 1);
            }));
  }

  ValueId Kept(ValueId value) {
    if (rewriter_.fact(value).value) return value;
    if (const auto found = kept_.find(value); found != kept_.end()) return found->second;
    const Step& step = *rewriter_.Producer(value);
    Attrs attrs = step.instance->attrs;
    Values inputs = step.inputs;
    if (step.instance->op->is_elementwise) {
      for (ValueId& input : inputs) input = Kept(input);
    } else {
      attrs.Set("keep_dims", true);
    }
    return kept_[value] =
               rewriter_.Emit(OpNameOf(step), inputs, std::move(attrs), step.instance->name);
  }

  Rewriter& rewriter_;
  std::map<ValueId, ValueId> kept_;
};

void FuseMean(Rewriter& rewriter, const Step& quotient) {
  const Step* sum = rewriter.Producer(quotient.inputs[0], "Sum");
  if (sum == nullptr || !sum->is_static ||
      rewriter.shape(sum->outputs[0]) != rewriter.shape(quotient.outputs[0]))
    return;
  const std::optional<float> divisor = rewriter.Scalar(quotient.inputs[1]);
  const auto size = [&](ValueId value) {
    return static_cast<double>(rewriter.shape(value).num_elements());
  };
  if (divisor && size(sum->inputs[0]) > 0 &&
      *divisor * size(sum->outputs[0]) == size(sum->inputs[0]))
    rewriter.Replace(quotient,
                     rewriter.Emit("Mean", sum->inputs, sum->instance->attrs, sum->instance->name));
}

void FuseSoftmax(Rewriter& rewriter, const Step& quotient) {
  const ValueId terms = quotient.inputs[0];
  const auto reduces = [&](ValueId value, std::string_view op, ValueId x) {
    const Step* step = rewriter.Producer(value, op);
    return ReducesLastAxis(rewriter, step, true) && step->inputs[0] == x;
  };
  const ValueId exponent = ArgumentOf(rewriter, terms, "Exp");
  const Step* shift = exponent == kNoValue ? nullptr : rewriter.Producer(exponent, "Sub");
  if (shift != nullptr && reduces(quotient.inputs[1], "Sum", terms) &&
      reduces(shift->inputs[1], "Max", shift->inputs[0]))
    rewriter.Replace(quotient,
                     rewriter.Emit("Softmax", {shift->inputs[0]}, {}, quotient.instance->name));
}

}  // namespace

void FuseIdioms(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (rewriter.fact(step->outputs[0]).dtype != DType::kFloat || !step->is_static) continue;
    const auto is_found = [&](ValueId x) {
      return x != kNoValue && rewriter.shape(x) == rewriter.shape(step->outputs[0]);
    };
    TransposeInProduct(rewriter, *step);
    if (const ValueId x = AsItself(rewriter, *step); is_found(x)) rewriter.Forward(*step, x);
    for (const auto& [op, match] : {std::pair("Sigmoid", &AsSigmoid), std::pair("Relu6", &AsRelu6),
                                    std::pair("Erfc", &AsErfc)}) {
      if (const ValueId x = match(rewriter, *step); is_found(x))
        rewriter.Replace(*step, rewriter.Emit(op, {x}, {}, step->instance->name));
    }
  }
}

void KeepReducedAxes(Rewriter& rewriter) {
  AxisKeeper keeper(rewriter);
  for (const Step* step : rewriter.steps()) keeper.Visit(*step);
}

void FuseStatistics(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (!step->Is("RealDiv") || rewriter.fact(step->outputs[0]).dtype != DType::kFloat) continue;
    FuseMean(rewriter, *step);
    FuseSoftmax(rewriter, *step);
  }
}

}  // namespace ab::fuse
