#include <algorithm>
#include <array>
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

// A value that meets the scores while they have this shape. Models join and split their leading
// axes on the way to the softmax.
struct FramedValue {
  ValueId value = kNoValue;
  Shape frame{};
  bool is_negated = false;

  friend bool operator==(const FramedValue&, const FramedValue&) = default;
};

// What goes into the softmax: scale * query key' * gate + terms where `condition` holds, else
// `floor`.
struct Scores {
  Operand query;
  Operand key;
  float scale = 1;
  Shape shape{};  // Of the product.
  std::vector<FramedValue> terms{};
  ValueId gate = kNoValue;
  FramedValue condition{};
  float floor = 0;
};

bool ReshapesLeadingAxes(const Rewriter& rewriter, const Step* step) {
  if (step == nullptr || !rewriter.IsReshape(*step)) return false;
  const Shape from = rewriter.shape(step->inputs[0]);
  const Shape to = rewriter.shape(step->outputs[0]);
  return from.is_complete() && from.rank() >= 2 && to.rank() >= 2 &&
         from.Slice(from.rank() - 2, from.rank()) == to.Slice(to.rank() - 2, to.rank());
}

// What the value was before steps that leave each row's softmax as it is: those reshapes, and small
// shifts of all scores, such as Hugging Face's 1e-9.
ValueId Undressed(const Rewriter& rewriter, ValueId value) {
  while (rewriter.ReaderCount(value) == 1) {
    const Step* step = rewriter.Producer(value);
    const bool shifts = step != nullptr && IsAdd(*step) &&
                        std::abs(rewriter.Scalar(step->inputs[1]).value_or(2)) <= 1 &&
                        rewriter.shape(step->inputs[0]) == rewriter.shape(value);
    if (!shifts && !ReshapesLeadingAxes(rewriter, step)) break;
    value = step->inputs[0];
  }
  return value;
}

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
                static_cast<float>(scaled.coefficient),
                rewriter.shape(value)};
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
  value = Undressed(rewriter, value);
  if (rewriter.ReaderCount(value) != 1) return {};
  const Step* sum = rewriter.Producer(value);
  if (sum == nullptr || !(IsAdd(*sum) || sum->Is("Sub"))) return GatedProduct(rewriter, value);
  for (int i = 0; i < (IsAdd(*sum) ? 2 : 1) && depth < kMostTerms; ++i) {
    if (rewriter.shape(sum->inputs[i]) != rewriter.shape(value)) continue;
    std::optional<Scores> scores = SumOf(rewriter, sum->inputs[i], depth + 1);
    if (!scores) continue;
    scores->terms.push_back({sum->inputs[1 - i], rewriter.shape(value), sum->Is("Sub")});
    return scores;
  }
  return {};
}

// A SelectV2 between a value of its own shape and a scalar.
struct Selection {
  FramedValue condition;  // On which it keeps the value.
  ValueId kept;
  float otherwise;
};

std::optional<Selection> AsSelection(const Rewriter& rewriter, const Step* step) {
  if (step == nullptr || !step->Is("SelectV2")) return {};
  const Shape shape = rewriter.shape(step->outputs[0]);
  for (const int kept : {1, 2}) {
    const std::optional<float> scalar = rewriter.Scalar(step->inputs[3 - kept]);
    if (scalar && rewriter.shape(step->inputs[kept]) == shape)
      return Selection{{step->inputs[0], shape, kept == 2}, step->inputs[kept], *scalar};
  }
  return {};
}

std::optional<Scores> ScoresOf(const Rewriter& rewriter, ValueId value) {
  value = Undressed(rewriter, value);
  const std::optional<Selection> selection =
      AsSelection(rewriter, rewriter.ReaderCount(value) == 1 ? rewriter.Producer(value) : nullptr);
  if (!selection) return SumOf(rewriter, value, 0);
  std::optional<Scores> scores = SumOf(rewriter, selection->kept, 0);
  if (!scores || !(selection->otherwise <= -1e9F)) return {};
  scores->condition = selection->condition;
  // Adding this swallows any score, and so comes to the same as putting it in the score's place.
  scores->floor = std::min(selection->otherwise, -1e30F);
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

// Whether EmitTerm can bring the condition and every term to that shape.
bool CanReframe(const Rewriter& rewriter, const Scores& scores, const Shape& wanted) {
  const auto fits = [&](const FramedValue& term) {
    return term.value == kNoValue || term.frame == wanted ||
           rewriter.shape(term.value).is_complete();
  };
  return fits(scores.condition) && std::ranges::all_of(scores.terms, fits);
}

// The term as it meets scores of the shape `wanted`.
ValueId EmitTerm(Rewriter& rewriter, const FramedValue& term, const Shape& wanted,
                 const std::string& name) {
  ValueId value = term.value;
  const bool is_condition = rewriter.fact(value).dtype == DType::kBool;
  if (term.is_negated)
    value = rewriter.Emit(is_condition ? "LogicalNot" : "Neg", {value}, {}, name);
  if (term.frame == wanted) return value;
  Shape own = rewriter.shape(value);
  while (own.rank() < std::max(term.frame.rank(), wanted.rank())) own.insert(0, 1);
  const auto last = [](const Shape& shape, int rank) {
    return shape.Slice(shape.rank() - rank, shape.rank());
  };
  const int common = std::min(term.frame.rank(), wanted.rank());
  if (last(term.frame, common) == last(wanted, common))
    return rewriter.Reshape(value, last(own, common));
  const Shape matrix = last(own, 2);
  if (own.num_elements() == matrix.num_elements()) return rewriter.Reshape(value, matrix);
  const auto with_matrix = [&](const Shape& frame) {
    Shape shape = frame.Slice(0, frame.rank() - 2);
    shape.append(matrix);
    return shape;
  };
  const Shape spread = with_matrix(term.frame);
  const ValueId sizes = rewriter.Sizes(spread);
  return rewriter.Reshape(rewriter.Emit("BroadcastTo", {value, sizes}, {}, name),
                          with_matrix(wanted));
}

// All that is added to the product, or kNoValue.
ValueId EmitMask(Rewriter& rewriter, const Scores& scores, const std::string& name) {
  ValueId mask = kNoValue;
  for (const FramedValue& each : scores.terms) {
    const ValueId term = EmitTerm(rewriter, each, scores.shape, name);
    mask = mask == kNoValue ? term : rewriter.Emit("AddV2", {mask, term}, {}, name);
  }
  FramedValue condition = scores.condition;
  if (condition.value == kNoValue) return mask;
  condition.value = Unspread(rewriter, condition.value);
  if (mask == kNoValue) mask = rewriter.Constant(Tensor::Scalar(0.0F));
  const ValueId floor = rewriter.Constant(Tensor::Scalar(scores.floor));
  return rewriter.Emit("SelectV2", {EmitTerm(rewriter, condition, scores.shape, name), mask, floor},
                       {}, name);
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

// Hugging Face joins the batch and the heads into one axis, which hides the transposes around the
// attention. This undoes that, for operands and a result that have the joined axis first.
void SplitHeads(const Rewriter& rewriter, Scores& scores, Operand& value, Permutation& output,
                const Step*& last) {
  const Step* split = rewriter.OnlyReader(last->outputs[0]);
  if (scores.shape.rank() != 3 || output[0] != 0 || scores.gate != kNoValue ||
      !ReshapesLeadingAxes(rewriter, split) || rewriter.shape(split->outputs[0]).rank() != 4)
    return;
  const Shape heads = rewriter.shape(split->outputs[0]).Slice(0, 2);
  const std::array operands = {&scores.query, &scores.key, &value};
  const auto was_joined = [&](const Operand* operand) {
    const Step* join = rewriter.Producer(operand->value);
    return operand->order[0] == 0 && ReshapesLeadingAxes(rewriter, join) &&
           rewriter.shape(join->inputs[0]) ==
               Concat(heads, rewriter.shape(operand->value).Slice(1, 3));
  };
  const Shape shape = Concat(heads, scores.shape.Slice(1, 3));
  if (!std::ranges::all_of(operands, was_joined) || !CanReframe(rewriter, scores, shape)) return;
  const auto widened = [](const Permutation& order) {
    return Permutation{0, 1, order[1] + 1, order[2] + 1};
  };
  for (Operand* operand : operands)
    *operand = {rewriter.Producer(operand->value)->inputs[0], widened(operand->order)};
  output = widened(output);
  scores.shape = shape;
  last = split;
}

void FuseAround(Rewriter& rewriter, const Step& softmax) {
  std::optional<Scores> scores = ScoresOf(rewriter, softmax.inputs[0]);
  if (!scores || !CanReframe(rewriter, *scores, scores->shape)) return;
  ValueId weights = softmax.outputs[0];
  const Step* last = rewriter.OnlyReader(weights);
  const auto pass = [&] {
    weights = last->outputs[0];
    last = rewriter.OnlyReader(weights);
  };
  const std::optional<Selection> again = AsSelection(rewriter, last);
  const bool zeroes = again && again->condition == scores->condition && again->otherwise == 0;
  if (zeroes) pass();
  while (ReshapesLeadingAxes(rewriter, last)) pass();
  if (rewriter.shape(weights) != scores->shape) return;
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

  SplitHeads(rewriter, *scores, value, output, last);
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
                       {"precision", static_cast<int64_t>(rewriter.precision())},
                       {"query_perm", scores->query.order},
                       {"key_perm", scores->key.order},
                       {"value_perm", value.order},
                       {"output_perm", output}};
  ValueId result = rewriter.Emit("_Attention", inputs, attrs, name);
  if (zeroes) {
    const ValueId condition = EmitTerm(rewriter, scores->condition, scores->shape, name);
    result = EmitZeroing(rewriter, result, condition, output, name);
  }
  rewriter.Replace(*last, result);
}

}  // namespace

void FuseAttention(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (step->Is("Softmax")) FuseAround(rewriter, *step);
  }
}

}  // namespace ab::fuse
