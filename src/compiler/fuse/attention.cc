#include <algorithm>
#include <cmath>

#include "compiler/fuse/contraction.h"
#include "compiler/fuse/fusions.h"
#include "compiler/fuse/transposes.h"

namespace ab::fuse {
namespace {

bool Has(const std::string& axes, char axis) { return axes.find(axis) != std::string::npos; }

// The transpose that turns `from` into `to`. Empty if none does.
Permutation Between(const std::string& from, const std::string& to) {
  if (!std::ranges::is_permutation(from, to)) return {};
  Permutation order;
  for (const char axis : to) order.push_back(static_cast<int64_t>(from.find(axis)));
  return order;
}

// The first letter of `axes` that `others` lacks.
char FirstNotIn(const std::string& axes, const std::string& others) {
  const size_t found = axes.find_first_not_of(others);
  return found == std::string::npos ? '?' : axes[found];
}

// A tensor as it would be after a transpose.
struct Operand {
  ValueId value;
  Permutation order;

  // Returns the factor.
  float AbsorbScale(const Rewriter& rewriter) {
    const Product product = ProductOf(rewriter, value);
    if (product.factors.size() != 1 || rewriter.shape(product.factors[0]) != rewriter.shape(value))
      return 1;
    value = product.factors[0];
    return static_cast<float>(product.coefficient);
  }

  void AbsorbTransposes(const Rewriter& rewriter) {
    while (true) {
      const Step* step = rewriter.Producer(value);
      const Permutation before = TransposeOf(rewriter, step);
      if (before.empty()) return;
      *this = {step->inputs[0], Composed(before, order)};
    }
  }
};

// What goes into the softmax: scale * query key' * gate + terms where `condition` holds, else
// `floor`.
struct Scores {
  Operand query;
  Operand key;
  float scale = 1;
  std::vector<std::pair<ValueId, bool>> terms{};  // Each with whether it is subtracted.
  ValueId gate = kNoValue;
  ValueId condition = kNoValue;
  float floor = 0;
};

std::optional<Scores> ScaledProduct(const Rewriter& rewriter, ValueId value) {
  const Product scaled = ProductOf(rewriter, value);
  if (scaled.factors.size() != 1 || rewriter.ReaderCount(scaled.factors[0]) != 1) return {};
  const Step* step = rewriter.Producer(scaled.factors[0]);
  std::optional<Contraction> product = step ? AsContraction(rewriter, *step) : std::nullopt;
  if (!product || product->output_axes.size() < 2 ||
      rewriter.shape(scaled.factors[0]) != rewriter.shape(value)) {
    return {};
  }
  auto& [left, right, left_axes, right_axes, output_axes] = *product;
  const std::string heads = output_axes.substr(0, output_axes.size() - 2);
  const char queries = output_axes[heads.size()];
  const char keys = output_axes.back();
  if (!Has(left_axes, queries)) {
    std::swap(left, right);
    std::swap(left_axes, right_axes);
  }
  const char depth = FirstNotIn(left_axes, output_axes);
  Scores scores{{left, Between(left_axes, heads + queries + depth)},
                {right, Between(right_axes, heads + keys + depth)},
                static_cast<float>(scaled.coefficient)};
  if (scores.query.order.empty() || scores.key.order.empty()) return {};
  return scores;
}

// GPT-2 multiplies the scores with its causal mask.
std::optional<Scores> GatedProduct(const Rewriter& rewriter, ValueId value) {
  if (std::optional<Scores> plain = ScaledProduct(rewriter, value)) return plain;
  const Step* product = rewriter.Producer(value, "Mul");
  for (int i = 0; product != nullptr && i < 2; ++i) {
    const ValueId factor = product->inputs[i];
    if (rewriter.ReaderCount(factor) != 1 || rewriter.shape(factor) != rewriter.shape(value))
      continue;
    std::optional<Scores> scores = ScaledProduct(rewriter, factor);
    if (!scores) continue;
    scores->gate = product->inputs[1 - i];
    return scores;
  }
  return {};
}

// Such a product with terms added or taken away.
std::optional<Scores> SumOf(const Rewriter& rewriter, ValueId value, int depth) {
  constexpr int kMostTerms = 4;
  if (rewriter.ReaderCount(value) != 1) return {};
  const Step* sum = rewriter.Producer(value);
  if (sum == nullptr || !(IsAdd(*sum) || sum->Is("Sub"))) return GatedProduct(rewriter, value);
  for (int i = 0; i < (IsAdd(*sum) ? 2 : 1) && depth < kMostTerms; ++i) {
    if (rewriter.shape(sum->inputs[i]) != rewriter.shape(value)) continue;
    std::optional<Scores> scores = SumOf(rewriter, sum->inputs[i], depth + 1);
    if (!scores) continue;
    // A small shift of all scores, such as Hugging Face's 1e-9, leaves the softmax as it is.
    const ValueId term = sum->inputs[1 - i];
    if (!(std::abs(rewriter.Scalar(term).value_or(2)) <= 1)) {
      scores->terms.push_back({term, sum->Is("Sub")});
    }
    return scores;
  }
  return {};
}

// The condition, if the step is SelectV2(condition, kept, a scalar) and `kept` has its shape.
ValueId ConditionOf(const Rewriter& rewriter, const Step* step) {
  const bool matches = step != nullptr && step->Is("SelectV2") &&
                       rewriter.Scalar(step->inputs[2]) &&
                       rewriter.shape(step->inputs[1]) == rewriter.shape(step->outputs[0]);
  return matches ? step->inputs[0] : kNoValue;
}

std::optional<Scores> ScoresOf(const Rewriter& rewriter, ValueId value) {
  const Step* select = rewriter.ReaderCount(value) == 1 ? rewriter.Producer(value) : nullptr;
  const ValueId condition = ConditionOf(rewriter, select);
  if (condition == kNoValue) return SumOf(rewriter, value, 0);
  const float floor = *rewriter.Scalar(select->inputs[2]);
  std::optional<Scores> scores = SumOf(rewriter, select->inputs[1], 0);
  if (!scores || !(floor <= -1e9F)) return {};
  scores->condition = condition;
  // Adding this swallows any score, and so comes to the same as putting it in the score's place.
  scores->floor = std::min(floor, -1e30F);
  return scores;
}

bool IsAllTrue(const Rewriter& rewriter, ValueId value) {
  if (const Step* fill = rewriter.Producer(value, "Fill")) value = fill->inputs[1];
  const Tensor& constant = rewriter.fact(value).value;
  return constant && std::ranges::count(constant.values<uint8_t>(), 0) == 0;
}

// Keras 3 spreads the condition over all heads, with an And.
ValueId Unspread(const Rewriter& rewriter, ValueId condition) {
  const Step* both = rewriter.Producer(condition, "LogicalAnd");
  return both != nullptr && IsAllTrue(rewriter, both->inputs[0]) ? both->inputs[1] : condition;
}

// All that is added to the product, or kNoValue.
ValueId EmitMask(Rewriter& rewriter, const Scores& scores, const std::string& name) {
  ValueId mask = kNoValue;
  for (auto [term, is_subtracted] : scores.terms) {
    if (is_subtracted) term = rewriter.Emit("Neg", {term}, {}, name);
    mask = mask == kNoValue ? term : rewriter.Emit("AddV2", {mask, term}, {}, name);
  }
  if (scores.condition == kNoValue) return mask;
  if (mask == kNoValue) mask = rewriter.Constant(Tensor::Scalar(0.0F));
  const ValueId floor = rewriter.Constant(Tensor::Scalar(scores.floor));
  return rewriter.Emit("SelectV2", {Unspread(rewriter, scores.condition), mask, floor}, {}, name);
}

// Zeros for each query to which `condition` allows no key. That is all that comes of zeroing the
// masked weights again after the softmax.
ValueId EmitZeroing(Rewriter& rewriter, ValueId result, ValueId condition, const Permutation& order,
                    const std::string& name) {
  Shape shape = rewriter.shape(condition);
  while (shape.size() < order.size()) shape.insert(0, 1);
  const Values inputs = {rewriter.Reshape(condition, shape), rewriter.Constant(Tensor::Scalar(-1))};
  const ValueId any = rewriter.Emit("Any", inputs, {{"keep_dims", true}}, name);
  const ValueId zero = rewriter.Constant(Tensor::Scalar(0.0F));
  return rewriter.Emit("SelectV2", {Transposed(rewriter, any, order, name), result, zero}, {},
                       name);
}

void FuseAround(Rewriter& rewriter, const Step& softmax) {
  std::optional<Scores> scores = ScoresOf(rewriter, softmax.inputs[0]);
  if (!scores) return;
  ValueId weights = softmax.outputs[0];
  const Step* last = rewriter.OnlyReader(weights);
  const bool zeroes = scores->condition != kNoValue &&
                      ConditionOf(rewriter, last) == scores->condition &&
                      rewriter.Scalar(last->inputs[2]) == 0.0F;
  if (zeroes) {
    weights = last->outputs[0];
    last = rewriter.OnlyReader(weights);
  }
  std::optional<Contraction> mix = last ? AsContraction(rewriter, *last) : std::nullopt;
  if (!mix || !softmax.is_static || !last->is_static) return;
  if (mix->left != weights) {
    std::swap(mix->left, mix->right);
    std::swap(mix->left_axes, mix->right_axes);
  }
  const std::string heads = mix->left_axes.substr(0, mix->left_axes.size() - 2);
  const char width = FirstNotIn(mix->right_axes, mix->left_axes);
  Operand value{mix->right, Between(mix->right_axes, heads + mix->left_axes.back() + width)};
  Permutation output = Between(heads + mix->left_axes[heads.size()] + width, mix->output_axes);
  if (value.order.empty() || output.empty() || mix->output_axes.back() != width) return;

  const Step* next = rewriter.OnlyReader(last->outputs[0]);
  if (const Permutation after = TransposeOf(rewriter, next);
      !after.empty() && after.back() == output.back()) {
    output = Composed(output, after);
    last = next;
  }
  scores->scale *= scores->query.AbsorbScale(rewriter);
  Values inputs;
  for (Operand* operand : {&scores->query, &scores->key, &value}) {
    operand->AbsorbTransposes(rewriter);
    inputs.push_back(operand->value);
  }
  const std::string& name = softmax.instance->name;
  if (const ValueId mask = EmitMask(rewriter, *scores, name); mask != kNoValue)
    inputs.push_back(mask);
  if (scores->gate != kNoValue) {
    if (inputs.size() == 3) inputs.push_back(rewriter.Constant(Tensor::Scalar(0.0F)));
    inputs.push_back(scores->gate);
  }
  const Attrs attrs = {{"scale", scores->scale},
                       {"query_perm", scores->query.order},
                       {"key_perm", scores->key.order},
                       {"value_perm", value.order},
                       {"output_perm", output}};
  const ValueId result = rewriter.Emit("_Attention", inputs, attrs, name);
  rewriter.Replace(
      *last, zeroes ? EmitZeroing(rewriter, result, scores->condition, output, name) : result);
}

}  // namespace

void FuseAttention(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("Softmax")) FuseAround(rewriter, *step);
  }
}

}  // namespace ab::fuse
