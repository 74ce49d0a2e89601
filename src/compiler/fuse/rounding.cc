#include "compiler/fuse/rounding.h"

#include <cmath>

#include "compiler/fuse/fusions.h"
#include "framework/fused_epilogue.h"
#include "ops/quantize/levels.h"
#include "ops/quantize/symmetric.h"

namespace ab::fuse {
namespace {

// If `value` is `op` of something and a constant: that constant. `value` then becomes the
// something.
std::optional<float> TakeScalarOp(const Rewriter& rewriter, std::string_view op, ValueId& value) {
  const Step* step = rewriter.Producer(value, op);
  if (step == nullptr || rewriter.shape(step->inputs[1]).rank() != 0) return std::nullopt;
  const std::optional<float> scalar = rewriter.Scalar(step->inputs[1]);
  if (scalar) value = step->inputs[0];
  return scalar;
}

bool IsUsualScale(std::optional<float> scale) { return scale > 0x1p-100F && scale < 0x1p100F; }
bool IsWholeBound(std::optional<float> bound) { return bound && *bound == std::floor(*bound); }

// In both, `value` becomes what is rounded.
std::optional<compute::Rounding> TakeArithmetic(const Rewriter& rewriter, ValueId& value) {
  const std::optional<float> scale = TakeScalarOp(rewriter, "Mul", value);
  const std::optional<float> least = TakeScalarOp(rewriter, "Maximum", value);
  const std::optional<float> greatest = TakeScalarOp(rewriter, "Minimum", value);
  const Step* rint = rewriter.Producer(value, "Rint");
  if (rint == nullptr || !IsUsualScale(scale) || !IsWholeBound(least) || !IsWholeBound(greatest) ||
      *least > 0 || *greatest < 0)
    return std::nullopt;
  value = rint->inputs[0];
  const std::optional<float> inverse = TakeScalarOp(rewriter, "Mul", value);
  if (!IsUsualScale(inverse)) return std::nullopt;
  return compute::Rounding{*inverse, *least, *greatest, *scale};
}

std::optional<compute::Rounding> TakeQuantizeAndDequantize(const Rewriter& rewriter,
                                                           const Step& step, ValueId& value) {
  const Attrs& attrs = step.instance->attrs;
  const std::optional<float> low = rewriter.Scalar(step.inputs[1]);
  const std::optional<float> high = rewriter.Scalar(step.inputs[2]);
  const bool is_v3 = step.inputs.size() > 3;
  const Dims bits =
      is_v3 ? rewriter.Integers(step.inputs[3]).value_or(Dims()) : Dims{attrs.GetInt("num_bits")};
  if (!low || !high || !(*low <= *high) || bits.size() != 1 || bits[0] < 2 || bits[0] > 16 ||
      !attrs.GetBool("range_given") || attrs.GetInt("axis") != -1 ||
      (!is_v3 && attrs.GetString("round_mode") != "HALF_TO_EVEN"))
    return std::nullopt;
  const SymmetricSteps<float> steps(attrs, bits[0], *low, *high);
  if (!IsUsualScale(steps.size) || !IsUsualScale(steps.per_unit)) return std::nullopt;
  value = step.inputs[0];
  return compute::Rounding{steps.per_unit, steps.first, steps.last, steps.size};
}

// The same, with a rectifier before it.
std::optional<compute::Rounding> TakeRounding(const Rewriter& rewriter, const Step& step,
                                              ValueId& value) {
  std::optional<compute::Rounding> rounding;
  if (step.Is("Mul")) rounding = TakeArithmetic(rewriter, value);
  if (step.Is("QuantizeAndDequantizeV2") || step.Is("QuantizeAndDequantizeV3") ||
      step.Is("QuantizeAndDequantizeV4"))
    rounding = TakeQuantizeAndDequantize(rewriter, step, value);
  const Step* relu = rounding ? rewriter.Producer(value) : nullptr;
  if (relu != nullptr && (relu->Is("Relu") || relu->Is("Relu6"))) {
    value = relu->inputs[0];
    rounding->least = 0;
    if (relu->Is("Relu6"))
      rounding->greatest = std::min(rounding->greatest, std::rint(6 * rounding->inverse));
  }
  return rounding;
}

std::optional<compute::ByteGrid> GridOfFakeQuant(const Rewriter& rewriter, const Step& step) {
  const Attrs& attrs = step.instance->attrs;
  const bool has_inputs = step.Is("FakeQuantWithMinMaxVars");
  if (!(has_inputs || step.Is("FakeQuantWithMinMaxArgs")) || attrs.GetInt("num_bits") > 8)
    return std::nullopt;
  const std::optional low = has_inputs ? rewriter.Scalar(step.inputs[1]) : attrs.GetFloat("min");
  const std::optional high = has_inputs ? rewriter.Scalar(step.inputs[2]) : attrs.GetFloat("max");
  if (!low || !high) return std::nullopt;
  const Levels levels(attrs, *low, *high);
  if (!IsUsualScale(levels.step())) return std::nullopt;
  return compute::ByteGrid{levels.step(), static_cast<int32_t>(levels.steps_to_zero())};
}

}  // namespace

void FuseRoundings(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    ValueId x = step->outputs[0];
    const std::optional<compute::Rounding> r = TakeRounding(rewriter, *step, x);
    if (!r) continue;
    const Attrs attrs = {{"activation", std::string("round")},
                         {"rounding", std::vector{r->inverse, r->least, r->greatest, r->scale}}};
    rewriter.Replace(*step, rewriter.Emit("_Activation", {x}, attrs, step->instance->name));
  }
}

// Zero is on every grid, so padding may be added.
bool MovesElements(const Rewriter& rewriter, const Step& step) {
  return rewriter.IsReshape(step) || step.Is("Pad") || step.Is("MaxPool") || step.Is("Transpose") ||
         step.Is("StridedSlice") || step.Is("Slice") || step.Is("ConcatV2");
}

std::optional<compute::Rounding> ByteRoundingOf(const Step& step) {
  const Attrs& attrs = step.instance->attrs;
  if (!OpNameOf(step).starts_with('_') || !attrs.Has("activation")) return std::nullopt;
  const compute::Activation activation = ActivationOf(attrs);
  return activation.kind == compute::Activation::Kind::kRound && FitsBytes(activation.rounding)
             ? std::optional(activation.rounding)
             : std::nullopt;
}

std::optional<compute::ByteGrid> ByteGridOf(const Rewriter& rewriter, ValueId value) {
  constexpr int kMostRoundingSteps = 64;
  std::optional<compute::ByteGrid> common;
  Values sources = {value};
  for (int i = 0; i < std::ssize(sources); ++i) {
    const Step* step = rewriter.Producer(sources[i]);
    if (step == nullptr || i == kMostRoundingSteps) return std::nullopt;
    if (MovesElements(rewriter, *step)) {
      sources.append(
          std::span(step->inputs).first(step->Is("ConcatV2") ? step->inputs.size() - 1 : 1));
      continue;
    }
    const std::optional<compute::Rounding> rounding = ByteRoundingOf(*step);
    const auto grid = rounding ? GridOf(*rounding) : GridOfFakeQuant(rewriter, *step);
    if (!grid || (common && common != grid)) return std::nullopt;
    common = grid;
  }
  return common;
}

}  // namespace ab::fuse
