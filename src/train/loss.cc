#include "train/loss.h"

#include <algorithm>
#include <cmath>

#include "framework/prepared.h"

namespace ab::train {

Objective::Objective(EagerOps ops, Loss loss, bool of_probabilities, Shape row)
    : ops_(ops),
      loss_(loss),
      of_probabilities_(of_probabilities),
      row_(std::move(row)),
      classes_(row_.rank() == 0 ? 1 : row_.back()),
      row_size_(row_.num_elements()) {
  Require(loss != Loss::kCrossEntropy || classes_ > 1,
          "cross-entropy needs a number for each class. For one number, use binary cross-entropy.");
}

Tensor Objective::Prepare(const Tensor& labels, int64_t rows, int64_t first_row) const {
  Require(labels.dtype() != DType::kString, "the labels must be numbers");
  Require(labels.rank() > 0 && labels.dim(0) == rows,
          "the labels are {}, but the inputs have {} rows", labels.shape(), rows);
  const int64_t each = rows == 0 ? row_size_ : labels.size() / rows;
  const bool are_classes = loss_ == Loss::kCrossEntropy && each * classes_ == row_size_;
  Require(each == row_size_ || are_classes,
          "the labels are {}, but the model gives {} for each row", labels.shape(), row_);
  const Tensor floats = labels.dtype() == DType::kFloat
                            ? labels
                            : RunOnce("Cast", {labels}, {{"DstT", DType::kFloat}}).front();
  for (int64_t i = 0; const float label : floats.values<float>())
    CheckLabel(label, first_row + i++ / each, are_classes);
  return floats.Reshaped({rows, each});
}

Tensor Objective::WeightsOfRows(const Tensor& labels, std::span<const float> class_weights) const {
  std::vector<float> weights(labels.dim(0), 1);
  if (class_weights.empty()) return Tensor::Vector(weights);
  const bool is_binary = loss_ == Loss::kBinaryCrossEntropy && row_size_ == 1;
  Require(is_binary || (loss_ == Loss::kCrossEntropy && row_size_ == classes_),
          "class weights need one class for each row, and a cross-entropy");
  Require(std::ssize(class_weights) == (is_binary ? 2 : classes_),
          "there are {} class weights for {} classes", class_weights.size(),
          is_binary ? 2 : classes_);
  for (size_t i = 0; i < weights.size(); ++i) {
    const std::span row = labels.values<float>().subspan(i * labels.dim(1), labels.dim(1));
    weights[i] = class_weights[row.size() == 1 ? std::lround(row[0])
                                               : std::ranges::max_element(row) - row.begin()];
  }
  return Tensor::Vector(weights);
}

void Objective::CheckLabel(float label, int64_t row, bool is_class) const {
  const auto require = [&](bool fits, std::string_view wanted, int64_t most = -1) {
    if (fits) return;
    throw InvalidArgument("the label in row {} is {:f}, but must be {}{}", row + 1, label, wanted,
                          most < 0 ? "" : std::to_string(most));
  };
  if (loss_ == Loss::kMeanSquaredError) return require(std::isfinite(label), "finite");
  if (!is_class) return require(label >= 0 && label <= 1, "from 0 to 1");
  require(label >= 0 && label < static_cast<float>(classes_) && label == std::floor(label),
          "a whole number from 0 to ", classes_ - 1);
}

ValueList Objective::Measure(const Value& output, const Value& labels, bool are_classes) const {
  const Value y = ops_.Reshape(ops_.Cast(output, DType::kFloat), {-1, row_size_});
  if (loss_ == Loss::kMeanSquaredError)
    return {RowMeans(ops_("SquaredDifference", {y, labels}), row_size_)};
  return loss_ == Loss::kCrossEntropy ? CrossEntropy(y, labels, are_classes)
                                      : BinaryCrossEntropy(y, labels);
}

Value Objective::RowMeans(const Value& x, int64_t size) const {
  return ops_("Mean", {ops_.Reshape(ops_.Cast(x, DType::kFloat), {-1, size}), Scalar(1)});
}

Value Objective::SafeLog(const Value& p, float least) const {
  return ops_("Log", {ops_("AddV2", {p, Scalar(least)})});
}

ValueList Objective::CrossEntropy(const Value& y, const Value& labels, bool are_classes) const {
  const Value logits = ops_.Reshape(of_probabilities_ ? SafeLog(y, 1e-30F) : y, {-1, classes_});
  const Value wanted = are_classes ? ops_.Cast(ops_.Reshape(labels, {-1}), DType::kInt64)
                                   : ops_.Reshape(labels, {-1, classes_});
  const char* name =
      are_classes ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits";
  const Value loss = ops_.RunAll(name, {logits, wanted}, 2).front();
  const auto best = [&](const Value& x) { return ops_("ArgMax", {x, Scalar(1)}); };
  const Value is_right = ops_("Equal", {best(logits), are_classes ? wanted : best(wanted)});
  return {RowMeans(loss, row_size_ / classes_), RowMeans(is_right, row_size_ / classes_)};
}

ValueList Objective::BinaryCrossEntropy(const Value& y, const Value& labels) const {
  constexpr float kLeast = 1e-7F;
  const Value logits =
      of_probabilities_
          ? ops_("Sub", {SafeLog(y, kLeast), SafeLog(ops_("Sub", {Scalar(1.F), y}), kLeast)})
          : y;
  const Value loss = ops_("Sub", {ops_("Softplus", {logits}), ops_("Mul", {logits, labels})});
  const Value is_right = ops_(
      "Equal", {ops_("Greater", {logits, Scalar(0.F)}), ops_("Greater", {labels, Scalar(0.5F)})});
  return {RowMeans(loss, row_size_), RowMeans(is_right, row_size_)};
}

}  // namespace ab::train
