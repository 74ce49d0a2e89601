// Tensors' types and shapes.
#pragma once

#include <anabranch/anabranch.h>

namespace anabranch::data {

using Specs = std::vector<TensorSpec>;

// For the ops that decode and convert.
const Context& HelperContext();
Tensor Converted(const Tensor& tensor, TF_DataType dtype);
Tensor Reshaped(const Tensor& tensor, const Shape& shape);

bool IsFloating(TF_DataType dtype);
bool IsInteger(TF_DataType dtype);
inline bool IsComplex(TF_DataType dtype) { return dtype == TF_COMPLEX64 || dtype == TF_COMPLEX128; }
inline bool IsUnbatched(const TensorSpec& input) { return input.shape && input.shape->empty(); }

// The least and the greatest value of an integer type or of bool.
std::pair<int64_t, uint64_t> RangeOf(TF_DataType dtype);

Tensor Concatenate(const std::vector<Tensor>& parts);

int64_t CountElements(const Shape& shape);
inline Shape WithRows(int64_t rows, Shape row) {
  row.insert(row.begin(), rows);
  return row;
}
inline Shape WithoutRows(Shape shape) {
  if (!shape.empty()) shape.erase(shape.begin());
  return shape;
}

}  // namespace anabranch::data
