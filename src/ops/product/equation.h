// An Einsum equation, such as "...ij,jk->...ik", read against the shapes of its inputs.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tensor/shape.h"

namespace ab {

// Labels are numbered from zero. Each dimension that an ellipsis stands for has one of its own.
struct Equation {
  // Throws INVALID_ARGUMENT. The shapes are of known rank; their dimensions may be unknown.
  Equation(std::string_view text, std::span<const Shape> shapes);

  Shape ShapeOf(const Dims& labels) const;

  std::vector<Dims> inputs;  // The label of each dimension.
  Dims output;
  Dims sizes;  // Of each label. An input that is broadcast along it has 1 instead.
};

}  // namespace ab
