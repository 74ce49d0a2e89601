// A model converted from a channels-first framework has a transpose on either side of each
// convolution, and between them only elementwise steps. Those work in any layout, so each transpose
// is put off until it meets its inverse.
#include "compiler/fuse/transposes.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/fuse/fusions.h"
#include "framework/prepared.h"
#include "ops/math/fused_elementwise.h"

namespace ab::fuse {
namespace {

Permutation Inverse(const Permutation& order) {
  Permutation inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

class Sinker {
 public:
  explicit Sinker(Rewriter& rewriter) : rewriter_(rewriter) {}

  void Visit(const Step& step) {
    if (!step.is_static) return;
    if (const Permutation order = TransposeOf(rewriter_, &step); !order.empty()) {
      const auto before = pending_.find(step.inputs[0]);
      if (before == pending_.end()) {
        pending_[step.outputs[0]] = {step.inputs[0], order};
      } else {
        Replace(step, {before->second.source, Composed(before->second.order, order)});
      }
    } else if (!pending_.empty() && FindElementwiseFunction(OpNameOf(step)) != nullptr) {
      SinkPast(step);
    }
  }

 private:
  // A value as the transpose of another.
  struct Pending {
    ValueId source;
    Permutation order;
  };

  void SinkPast(const Step& step) {
    const Shape shape = rewriter_.shape(step.outputs[0]);
    Permutation order;
    for (const ValueId input : step.inputs) {
      const Tensor& constant = rewriter_.fact(input).value;
      if (constant && (constant.size() == 1 || constant.size() < shape.num_elements())) continue;
      const auto found = pending_.find(input);
      if (found == pending_.end() || rewriter_.shape(input) != shape) return;
      if (!order.empty() && order != found->second.order) return;
      order = found->second.order;
    }
    if (order.empty()) return;
    Values inputs;
    for (const ValueId input : step.inputs) {
      const Tensor constant = rewriter_.fact(input).value;
      inputs.push_back(constant ? Untransposed(constant, order) : pending_.at(input).source);
    }
    const OpInstance& op = *step.instance;
    Replace(step, {rewriter_.Emit(OpNameOf(step), inputs, op.attrs, op.name), order});
  }

  ValueId Untransposed(const Tensor& constant, const Permutation& order) {
    Shape shape = constant.shape();
    while (shape.size() < order.size()) shape.insert(0, 1);
    const std::vector<Tensor> inputs = {constant.Reshaped(shape), Tensor::Vector(Inverse(order))};
    return rewriter_.Constant(RunOnce("Transpose", inputs).front());
  }

  void Replace(const Step& step, Pending value) {
    rewriter_.Replace(step, Transposed(rewriter_, value.source, value.order, step.instance->name));
    pending_[step.outputs[0]] = std::move(value);
  }

  Rewriter& rewriter_;
  std::unordered_map<ValueId, Pending> pending_;
};

}  // namespace

Permutation TransposeOf(const Rewriter& rewriter, const Step* step) {
  if (step == nullptr || !step->Is("Transpose")) return {};
  Permutation order;
  const Dims axes = rewriter.Integers(step->inputs[1]).value_or(Dims());
  for (const int64_t axis : axes) order.push_back(axis < 0 ? axis + std::ssize(axes) : axis);
  return order;
}

Permutation Composed(const Permutation& first, Permutation second) {
  for (int64_t& axis : second) axis = first[axis];
  return second;
}

ValueId Transposed(Rewriter& rewriter, ValueId value, const Permutation& order,
                   const std::string& name) {
  return rewriter.Emit("Transpose", {value, rewriter.Constant(Tensor::Vector(order))}, {}, name);
}

void CancelTransposes(Rewriter& rewriter) {
  Sinker sinker(rewriter);
  for (const Step* step : rewriter.steps()) sinker.Visit(*step);
}

void FuseTransposedFactors(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (!step->is_static || !(step->Is("MatMul") || step->Is("BatchMatMulV2")) ||
        rewriter.fact(step->inputs[1]).dtype != DType::kFloat ||
        rewriter.OnlyReader(step->inputs[1]) != step)
      continue;
    const Step* before = rewriter.Producer(step->inputs[1]);
    Permutation order = TransposeOf(rewriter, before);
    if (order.size() < 2) continue;
    std::swap(order.back(), order[order.size() - 2]);
    if (!std::ranges::is_sorted(order)) continue;
    Attrs attrs = step->instance->attrs;
    const std::string_view flag = step->Is("MatMul") ? "transpose_b" : "adj_y";
    attrs.Set(flag, !attrs.GetBool(flag));
    rewriter.Replace(*step, rewriter.Emit(OpNameOf(*step), {step->inputs[0], before->inputs[0]},
                                          std::move(attrs), step->instance->name));
  }
}

}  // namespace ab::fuse
