// A value that lies on a grid of bytes gets a twin of uint8, which the steps that can use it read
// in its place. The float is made from the twin, and is pruned unless some other step still reads
// it.
//
// Nothing here depends on the order of a sum or on a vector's approximations, so a model that is
// quantized throughout gives the same results on every CPU.
#include <algorithm>

#include "compiler/fuse/fusions.h"
#include "compiler/fuse/rounding.h"
#include "compiler/fuse/sampler.h"
#include "compute/narrow/kernels.h"
#include "framework/fused_epilogue.h"
#include "ops/math/cast.h"

namespace ab::fuse {
namespace {

struct Twin {
  ValueId bytes;
  compute::ByteGrid grid;
};

Attrs With(Attrs attrs, compute::ByteGrid grid, std::string_view input = "input") {
  attrs.Set(fmt::format("{}_scale", input), grid.scale);
  attrs.Set(fmt::format("{}_zero", input), int64_t{grid.zero});
  return attrs;
}

Attrs RoundingAttrs(const compute::Rounding& r) {
  return {{"rounding", std::vector{r.inverse, r.least, r.greatest, r.scale}}};
}

class ByteFusion {
 public:
  explicit ByteFusion(Rewriter& rewriter) : rewriter_(rewriter) {}

  void Visit(const Step& step) {
    name_ = step.instance->name;
    if (step.Is("_Dense") || step.Is("_Conv2D") || step.Is("_DepthwiseConv2D")) {
      VisitLayer(step);
    } else if (step.Is("_Activation")) {
      VisitRounding(step);
    } else if (MovesElements(rewriter_, step)) {
      VisitMove(step);
    } else if (step.Is("Softmax")) {
      VisitSoftmax(step);
    } else if (step.Is("Sum") || step.Is("Mean") || step.Is("AvgPool")) {
      ComputeOnSteps(step, 1);
    } else if (step.Is("BatchMatMulV2") || step.Is("MatMul")) {
      ComputeOnSteps(step, 2);
    }
  }

 private:
  ValueId Emit(std::string_view op, const Values& inputs, Attrs attrs = {}) {
    return rewriter_.Emit(op, inputs, std::move(attrs), name_);
  }

  bool HasGrid(ValueId value) const {
    return twins_.contains(value) || ByteGridOf(rewriter_, value).has_value();
  }

  // For a value that HasGrid. What this emits must be placed.
  Twin TwinOf(ValueId value) {
    if (const auto found = twins_.find(value); found != twins_.end()) return found->second;
    const Step* rounder = rewriter_.Producer(value, "_Activation");
    const compute::ByteGrid grid = *ByteGridOf(rewriter_, value);
    const compute::Rounding rounding = rounder ? *ByteRoundingOf(*rounder) : RoundingTo(grid);
    return twins_[value] = {
               Emit("_ToBytes", {rounder ? rounder->inputs[0] : value}, RoundingAttrs(rounding)),
               grid};
  }

  void Replace(const Step& step, Twin twin) {
    twins_[step.outputs[0]] = twin;
    rewriter_.Replace(step, Emit("_FromBytes", {twin.bytes}, With({}, twin.grid)));
  }

  // A layer from floats to floats takes bytes only if that is faster.
  bool IsWorthConverting(const Step& layer) const {
    constexpr int64_t kFewestChannels = 32;
    return !layer.Is("_DepthwiseConv2D") && rewriter_.shape(layer.inputs[0]).has_rank() &&
           rewriter_.shape(layer.inputs[0]).back() >= kFewestChannels &&
           rewriter_.shape(layer.outputs[0]).back() >= kFewestChannels &&
           NarrowKernelsFor(compute::NarrowType::kInt8).front()->speed > 1;
  }

  void VisitLayer(const Step& step) {
    const ValueId x = step.inputs[0];
    if (!HasGrid(x) || !rewriter_.fact(step.inputs[1]).value) return;
    const std::optional<compute::Rounding> rounding = ByteRoundingOf(step);
    if (!rounding && !twins_.contains(x) && !IsWorthConverting(step)) return;
    const Twin input = TwinOf(x);
    Values inputs = step.inputs;
    inputs[0] = input.bytes;
    Attrs attrs = With(step.instance->attrs, input.grid);
    attrs.Set("Tin", DType::kUInt8);
    attrs.Set("Tout", rounding ? DType::kUInt8 : DType::kFloat);
    const ValueId output = Emit(OpNameOf(step), inputs, std::move(attrs));
    rounding ? Replace(step, {output, GridOf(*rounding)}) : rewriter_.Replace(step, output);
  }

  // If it rounds a function of one value that has a grid.
  bool LookUp(const Step& step, const compute::Rounding& rounding) {
    constexpr int kMostSteps = 32;
    constexpr int kByteValues = 256;
    ValueId x = kNoValue;
    const Tensor exact = Sample(rewriter_, step.inputs[0], kMostSteps, [&](ValueId value) {
      if (x != kNoValue || !HasGrid(value)) return Tensor();
      x = value;
      const compute::ByteGrid grid =
          twins_.contains(x) ? twins_.at(x).grid : *ByteGridOf(rewriter_, x);
      Tensor all(DType::kDouble, {kByteValues});
      for (int byte = 0; double& point : all.values<double>())
        point = static_cast<float>(byte++ - grid.zero) * grid.scale;
      return all;
    });
    if (!exact || rewriter_.shape(x) != rewriter_.shape(step.inputs[0])) return false;
    Tensor table(DType::kUInt8, {kByteValues});
    ToBytes(CastTo(DType::kFloat, exact).data<float>(), kByteValues, rounding,
            table.data<uint8_t>());
    Replace(step,
            {Emit("_MapBytes", {TwinOf(x).bytes, rewriter_.Constant(table)}), GridOf(rounding)});
    return true;
  }

  void VisitRounding(const Step& step) {
    const std::optional<compute::Rounding> rounding = ByteRoundingOf(step);
    if (!rounding) return;
    const ValueId x = step.inputs[0];
    if (LookUp(step, *rounding)) return;
    const Step* add = rewriter_.Producer(x);
    if (add == nullptr || !IsAdd(*add) || !rewriter_.shape(x).is_complete() ||
        !std::ranges::all_of(add->inputs, [&](ValueId input) {
          return HasGrid(input) && rewriter_.shape(input) == rewriter_.shape(x);
        }))
      return;
    const Twin a = TwinOf(add->inputs[0]);
    const Twin b = TwinOf(add->inputs[1]);
    const Attrs attrs = With(With(RoundingAttrs(*rounding), a.grid), b.grid, "other");
    Replace(step, {Emit("_AddBytes", {a.bytes, b.bytes}, attrs), GridOf(*rounding)});
  }

  void VisitMove(const Step& step) {
    const size_t count = step.Is("ConcatV2") ? step.inputs.size() - 1 : 1;
    const auto moved = std::span(step.inputs).first(count);
    const auto first = twins_.find(moved[0]);
    if (first == twins_.end() || !std::ranges::all_of(moved, [&](ValueId value) {
          return twins_.contains(value) && twins_.at(value).grid == first->second.grid;
        }))
      return;
    const compute::ByteGrid grid = first->second.grid;
    Values inputs = step.inputs;
    for (size_t i = 0; i < count; ++i) inputs[i] = twins_.at(inputs[i]).bytes;
    if (rewriter_.IsReshape(step))
      return Replace(step, {rewriter_.Reshape(inputs[0], rewriter_.shape(step.outputs[0])), grid});
    Attrs attrs = step.instance->attrs;
    attrs.Set("T", DType::kUInt8);
    if (step.Is("Pad")) inputs.push_back(rewriter_.Constant(Tensor::Scalar<uint8_t>(grid.zero)));
    Replace(step,
            {Emit(step.Is("Pad") ? "PadV2" : OpNameOf(step), inputs, std::move(attrs)), grid});
  }

  void VisitSoftmax(const Step& step) {
    if (!HasGrid(step.inputs[0])) return;
    const Twin input = TwinOf(step.inputs[0]);
    rewriter_.Replace(step, Emit("_SoftmaxOfBytes", {input.bytes}, With({}, input.grid)));
  }

  // For a step that is linear in its first `count` inputs. Floats add whole numbers exactly, up to
  // 2^24.
  void ComputeOnSteps(const Step& step, int count) {
    if (!std::ranges::all_of(std::span(step.inputs).first(count),
                             [&](ValueId x) { return HasGrid(x); }))
      return;
    Values inputs = step.inputs;
    float scale = 1;
    for (int i = 0; i < count; ++i) {
      const Twin twin = TwinOf(inputs[i]);
      inputs[i] = Emit("_FromBytes", {twin.bytes}, With({}, {1, twin.grid.zero}));
      scale *= twin.grid.scale;
    }
    const ValueId steps = Emit(OpNameOf(step), inputs, step.instance->attrs);
    rewriter_.Replace(step, Emit("Mul", {steps, rewriter_.Constant(Tensor::Scalar(scale))}));
  }

  Rewriter& rewriter_;
  std::map<ValueId, Twin> twins_;
  std::string name_;
};

}  // namespace

void FuseBytes(Rewriter& rewriter) {
  if (rewriter.precision() == Precision::kFloat32) return;
  ByteFusion fusion(rewriter);
  for (const Step* step : rewriter.steps()) {
    // A twin that was made under a guard might be missing when another step wants it.
    if (step->guard == kNoValue && step->outputs.size() == 1) fusion.Visit(*step);
  }
}

}  // namespace ab::fuse
