#include "compiler/fuse/sampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/fused_epilogue.h"
#include "framework/prepared.h"

namespace ab::fuse {
namespace {

double ActivateExactly(const compute::Activation& activation, double x) {
  using enum compute::Activation::Kind;
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const compute::Rounding& r = activation.rounding;
  switch (activation.kind) {
    case kNone:
      return x;
    case kRelu:
      return std::max(x, 0.0);
    case kRelu6:
      return std::clamp(x, 0.0, 6.0);
    case kLeakyRelu:
      return x > 0 ? x : x * activation.alpha;
    case kElu:
      return x > 0 ? x : std::expm1(x);
    case kSigmoid:
      return 1 / (1 + std::exp(-x));
    case kTanh:
      return std::tanh(x);
    case kSwish:
      return x / (1 + std::exp(-x));
    case kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case kGelu:
      return x * std::erfc(-x / sqrt2) / 2;
    case kGeluTanh:
      return x * (1 + std::tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x))) / 2;
    case kRound:
      return std::clamp<double>(std::rint(x * r.inverse), r.least, r.greatest) * r.scale;
  }
  return x;
}

class Evaluation {
 public:
  Evaluation(const Rewriter& rewriter, int most_steps, FunctionRef<Tensor(ValueId)> points)
      : rewriter_(rewriter), steps_left_(most_steps), points_(points) {}

  Tensor Of(ValueId value) {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    return known_[value] = Compute(value);
  }

 private:
  Tensor Compute(ValueId value) {
    if (const std::optional<float> scalar = rewriter_.Scalar(value))
      return Tensor::Scalar<double>(*scalar);
    if (Tensor points = points_(value)) return points;
    const Step* step = rewriter_.Producer(value);
    if (step == nullptr || --steps_left_ < 0 ||
        !(step->Is("_Activation") ||
          (step->instance->op->is_elementwise && step->instance->main_type == DType::kFloat &&
           step->instance->attrs.Has("T"))))
      return {};
    std::vector<Tensor> operands;
    for (const ValueId input : step->inputs) {
      if (!operands.emplace_back(Of(input))) return {};
    }
    if (step->Is("_Activation")) {
      const compute::Activation activation = ActivationOf(step->instance->attrs);
      Tensor result = operands[0].Clone();
      for (double& x : result.values<double>()) x = ActivateExactly(activation, x);
      return result;
    }
    Attrs attrs = step->instance->attrs;
    attrs.Set("T", DType::kDouble);
    try {
      return RunOnce(OpNameOf(*step), std::move(operands), std::move(attrs)).front();
    } catch (const Error& error) {
      if (error.code() == Code::kResourceExhausted) throw;
      return {};  // The op does not take doubles, or does not broadcast.
    }
  }

  const Rewriter& rewriter_;
  int steps_left_;
  FunctionRef<Tensor(ValueId)> points_;
  std::map<ValueId, Tensor> known_;
};

}  // namespace

Tensor Sample(const Rewriter& rewriter, ValueId value, int most_steps,
              FunctionRef<Tensor(ValueId)> points) {
  Tensor values = Evaluation(rewriter, most_steps, points).Of(value);
  return values.dtype() == DType::kDouble && values.rank() == 1 ? values : Tensor();
}

}  // namespace ab::fuse
