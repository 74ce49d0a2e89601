#pragma once

#include "train/eager_ops.h"

namespace ab::train {

enum class Loss : uint8_t { kMeanSquaredError, kCrossEntropy, kBinaryCrossEntropy };

// The loss and the accuracy of each row of a model's output.
class Objective {
 public:
  // `row` is the shape of one row of the output.
  Objective(EagerOps ops, Loss loss, bool of_probabilities, Shape row);

  // Checks them. Returns them as floats, in one row for each of `rows`.
  Tensor Prepare(const Tensor& labels, int64_t rows, int64_t first_row = 0) const;

  // For prepared labels, the weight of each row's class. With no weights, ones.
  Tensor WeightsOfRows(const Tensor& labels, std::span<const float> class_weights) const;

  // `are_classes`: the labels have one number where the output has one for each class.
  ValueList Measure(const Value& output, const Value& labels, bool are_classes) const;

  int64_t row_size() const { return row_size_; }

 private:
  void CheckLabel(float label, int64_t row, bool is_class) const;
  Value RowMeans(const Value& x, int64_t size) const;
  Value SafeLog(const Value& p, float least) const;
  ValueList CrossEntropy(const Value& y, const Value& labels, bool are_classes) const;
  ValueList BinaryCrossEntropy(const Value& y, const Value& labels) const;

  EagerOps ops_;
  Loss loss_;
  bool of_probabilities_;
  Shape row_;
  int64_t classes_;
  int64_t row_size_;
};

}  // namespace ab::train
