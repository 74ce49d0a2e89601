// What is known about a tensor before it exists.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tensor/tensor.h"

namespace ab {

// What a resource or variant scalar holds.
struct Contents {
  DType dtype = DType::kInvalid;
  // A variable's shape, or the shape that a list promises for its elements.
  Shape shape = Shape::UnknownRank();
  // Lists only: their length, and what holds for every element stored so far (nullopt: none was).
  int64_t length = kUnknown;
  std::optional<Shape> stored = Shape::UnknownRank();

  friend bool operator==(const Contents&, const Contents&) = default;
};

// A TF1 reference is a resource scalar here, as it is at run time.
struct Fact {
  DType dtype = DType::kInvalid;
  Shape shape = Shape::UnknownRank();
  Tensor value{};                              // Set if it is a constant.
  std::shared_ptr<const Contents> contents{};  // Null if nothing is known.

  static Fact OfConstant(const Tensor& tensor) { return {tensor.dtype(), tensor.shape(), tensor}; }
  static Fact OfShape(const Tensor& tensor) { return {tensor.dtype(), tensor.shape()}; }
};

// What holds for a tensor that one or the other describes.
Fact Either(const Fact& a, const Fact& b);

bool Identical(const Fact& a, const Fact& b);

// "float[?,3]", with " = [1 2 3]" for a small constant.
std::string ToString(const Fact& fact);

}  // namespace ab
