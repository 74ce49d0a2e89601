// Fitting what a file holds to what a signature takes, without changing a value.
#pragma once

#include <optional>

#include "data/common/tensors.h"

namespace anabranch::data {

// The shape of a row of `count` values, if the input can take that many.
std::optional<Shape> RowShapeFor(const TensorSpec& input, int64_t count);

// The shape in which the input takes an array, if that only adds or drops sizes of one or folds
// flat rows.
std::optional<Shape> FitShape(const Shape& shape, const TensorSpec& input);

// In the input's dtype. Throws if a value would change by more than a float's rounding.
Tensor FitType(const Tensor& array, const TensorSpec& input, const std::string& where);

// Both.
Tensor FitArray(const Tensor& array, const TensorSpec& input, const std::string& where);

}  // namespace anabranch::data
