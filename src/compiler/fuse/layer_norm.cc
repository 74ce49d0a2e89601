// Libraries arrange a layer norm's arithmetic in many ways, so it is not matched step by step.
// From the mean and the reciprocal deviation r on, each value is worked out as a polynomial in x,
// the mean and r. One that comes to  scale * (x - mean) * r + offset  is the norm.
#include <algorithm>
#include <set>

#include "compiler/fuse/affine.h"
#include "compiler/fuse/fusions.h"

namespace ab::fuse {
namespace {

// A term is the set of its variables. No layer norm squares one.
enum Term : uint8_t { kOne = 0, kX = 1, kMean = 2, kR = 4 };
using Polynomial = std::map<int, PerChannel>;

// The most steps that are followed from one norm's statistics.
constexpr int kMostSteps = 24;

Polynomial Sum(Polynomial a, const Polynomial& b, float sign) {
  for (const auto& [term, coefficients] : b) {
    PerChannel& sum = a.try_emplace(term, coefficients.size()).first->second;
    for (size_t c = 0; c < sum.size(); ++c) sum[c] += sign * coefficients[c];
  }
  return a;
}

std::optional<Polynomial> Times(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, u] : a) {
    for (const auto& [right, v] : b) {
      if ((left & right) != 0) return std::nullopt;
      PerChannel& sum = product.try_emplace(left | right, u.size()).first->second;
      for (size_t c = 0; c < sum.size(); ++c) sum[c] += u[c] * v[c];
    }
  }
  return product;
}

std::optional<Affine> AsNormalised(Polynomial polynomial) {
  const PerChannel scale = std::move(polynomial[kX | kR]);
  PerChannel& offset = polynomial.try_emplace(kOne, scale.size()).first->second;
  const bool matches = !scale.empty() &&
                       std::ranges::equal(scale, polynomial[kMean | kR], {}, std::negate()) &&
                       polynomial.size() == 3;
  return matches ? std::optional(Affine{scale, std::move(offset)}) : std::nullopt;
}

// Takes in the scales and offsets that follow `last`, and replaces them all.
void ReplaceWithNorm(Rewriter& rewriter, const Step* last, ValueId x, Affine affine,
                     float epsilon) {
  const auto channels = std::ssize(affine.scale);
  while (const Step* next = rewriter.OnlyReader(last->outputs[0])) {
    const std::optional<Affine> more = AsAffine(rewriter, *next, last->outputs[0], channels);
    if (!more) break;
    affine.Then(*more);
    last = next;
  }
  const Values inputs = {x, rewriter.Constant(Tensor::Vector(affine.scale)),
                         rewriter.Constant(Tensor::Vector(affine.offset))};
  rewriter.Replace(
      *last, rewriter.Emit("_LayerNorm", inputs, {{"epsilon", epsilon}}, last->instance->name));
}

class Norm {
 public:
  explicit Norm(Rewriter& rewriter) : rewriter_(rewriter) {}

  // `root` is the Rsqrt or the Sqrt of variance + epsilon.
  void Fuse(const Step& root) {
    if (!FindStatistics(root)) return;
    const PerChannel ones(shape_.back(), 1);
    known_ = {{x_, {{kX, ones}}}, {mean_, {{kMean, ones}}}};
    if (root.Is("Rsqrt")) known_[root.outputs[0]] = {{kR, ones}};
    deviation_ = root.Is("Sqrt") ? root.outputs[0] : kNoValue;

    // Steps lie in one array, so their addresses give their order.
    std::set<const Step*> open;
    const auto visit_readers = [&](ValueId value) {
      open.insert(rewriter_.Readers(value).begin(), rewriter_.Readers(value).end());
    };
    visit_readers(mean_);
    visit_readers(root.outputs[0]);
    for (int i = 0; i < kMostSteps && !open.empty(); ++i) {
      const Step& step = *open.extract(open.begin()).value();
      const std::optional<Polynomial> value = Evaluate(step);
      if (!value) continue;
      if (std::optional<Affine> affine = AsNormalised(*value);
          affine && !rewriter_.IsReplaced(step)) {
        return ReplaceWithNorm(rewriter_, &step, x_, std::move(*affine), epsilon_);
      }
      known_[step.outputs[0]] = *value;
      visit_readers(step.outputs[0]);
    }
  }

 private:
  // The tensor of which the value is the mean over the last axis, with that axis kept.
  ValueId MeanOf(ValueId value) const {
    const Step* mean = rewriter_.Producer(value, "Mean");
    if (mean == nullptr || !mean->instance->attrs.GetBool("keep_dims")) return kNoValue;
    const Tensor& axes = rewriter_.fact(mean->inputs[1]).value;
    const int rank = rewriter_.shape(mean->inputs[0]).rank();
    const bool is_last = axes && axes.size() == 1 && rank > 0 &&
                         (axes.ToInteger() == -1 || axes.ToInteger() == rank - 1);
    return is_last ? mean->inputs[0] : kNoValue;
  }

  ValueId RootOf(ValueId square) const {
    const Step* step = square == kNoValue ? nullptr : rewriter_.Producer(square);
    const bool squares =
        step != nullptr &&
        (step->Is("Square") || (step->Is("Mul") && step->inputs[0] == step->inputs[1]));
    return squares ? step->inputs[0] : kNoValue;
  }

  // The variance is the mean of (x - mean)^2, or that of x^2 less mean^2 and perhaps at least zero.
  void FindOperands(ValueId variance) {
    if (const ValueId squares = MeanOf(variance); squares != kNoValue) {
      const Step* difference = RootOf(squares) == kNoValue
                                   ? rewriter_.Producer(squares, "SquaredDifference")
                                   : rewriter_.Producer(RootOf(squares), "Sub");
      if (difference == nullptr) return;
      x_ = difference->inputs[0];
      mean_ = difference->inputs[1];
      return;
    }
    if (const Step* relu = rewriter_.Producer(variance, "Relu")) variance = relu->inputs[0];
    if (const Step* difference = rewriter_.Producer(variance, "Sub")) {
      x_ = RootOf(MeanOf(difference->inputs[0]));
      mean_ = RootOf(difference->inputs[1]);
    }
  }

  bool FindStatistics(const Step& root) {
    const Step* sum = rewriter_.Producer(root.inputs[0]);
    if (sum == nullptr || !(IsAdd(*sum) || sum->Is("Sub"))) return false;
    const ValueId constant = sum->inputs[IsAdd(*sum) && rewriter_.Scalar(sum->inputs[0]) ? 0 : 1];
    if (!rewriter_.Scalar(constant)) return false;
    epsilon_ = IsAdd(*sum) ? *rewriter_.Scalar(constant) : -*rewriter_.Scalar(constant);
    FindOperands(OtherInput(*sum, constant));
    if (x_ == kNoValue || mean_ == kNoValue) return false;
    shape_ = rewriter_.shape(x_);
    return MeanOf(mean_) == x_ && shape_.back() > 0 &&
           rewriter_.shape(constant).rank() <= shape_.rank();
  }

  std::optional<Polynomial> ValueOf(ValueId value) const {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    auto constant = AsPerChannel(rewriter_, value, shape_, shape_.back());
    return constant ? std::optional(Polynomial{{kOne, std::move(*constant)}}) : std::nullopt;
  }

  std::optional<Polynomial> Evaluate(const Step& step) const {
    const std::optional<Polynomial> a = ValueOf(step.inputs[0]);
    if (!a) return std::nullopt;
    if (step.Is("Neg")) return Sum({}, *a, -1);
    if (step.Is("RealDiv") && step.inputs[1] == deviation_) {
      return Times(*a, {{kR, PerChannel(shape_.back(), 1)}});
    }
    if (!IsAdd(step) && !step.Is("Sub") && !step.Is("Mul")) return std::nullopt;
    const std::optional<Polynomial> b = ValueOf(step.inputs[1]);
    if (!b) return std::nullopt;
    return step.Is("Mul") ? Times(*a, *b) : Sum(*a, *b, step.Is("Sub") ? -1 : 1);
  }

  Rewriter& rewriter_;
  ValueId x_ = kNoValue;
  ValueId mean_ = kNoValue;
  ValueId deviation_ = kNoValue;
  float epsilon_ = 0;
  Shape shape_;
  std::map<ValueId, Polynomial> known_;
};

bool IsAll(const Tensor& constant, float value) {
  return constant.dtype() == DType::kFloat &&
         std::ranges::count(constant.values<float>(), value) == constant.size();
}

// Keras 2 reshapes to [1, rows, channels, 1] and takes a training batch norm over axis 1.
void FuseDisguised(Rewriter& rewriter, const Step& step) {
  const Attrs& attrs = step.instance->attrs;
  const Shape shape = rewriter.shape(step.inputs[0]);
  if (!attrs.GetBool("is_training") || attrs.GetString("data_format") != "NCHW" ||
      shape.rank() != 4 || shape[0] != 1 || shape.num_elements() <= 0 ||
      !IsAll(rewriter.fact(step.inputs[1]).value, 1) ||
      !IsAll(rewriter.fact(step.inputs[2]).value, 0)) {
    return;
  }
  const int64_t channels = shape[2] * shape[3];
  ReplaceWithNorm(rewriter, &step, rewriter.Reshape(step.inputs[0], {shape[1], channels}),
                  Affine::Identity(channels), attrs.GetFloat("epsilon"));
}

}  // namespace

void FuseLayerNorms(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (rewriter.fact(step->outputs[0]).dtype != DType::kFloat) continue;
    if (step->Is("Rsqrt") || step->Is("Sqrt")) Norm(rewriter).Fuse(*step);
    if (IsPlainBatchNorm(rewriter, *step)) FuseDisguised(rewriter, *step);
  }
}

}  // namespace ab::fuse
