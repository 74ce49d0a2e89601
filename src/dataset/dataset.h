// A data set is a description that never changes, held in a variant. An iterator pulls its elements
// one at a time, on the caller's thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "framework/call.h"

namespace ab::dataset {

using Element = std::vector<Tensor>;
using MaybeElement = std::optional<Element>;

// Gives the next element, or nothing at the end. After an error it goes on with the one after.
using Pull = std::function<MaybeElement(const Environment&)>;

// Sizes that are no counts, with TensorFlow's numbers.
inline constexpr int64_t kEndless = -1;
inline constexpr int64_t kUncounted = -2;

// What tells one kind of data set from another.
struct Recipe {
  int64_t size;
  std::function<Pull()> start;  // Many threads may call it at once.
};

class Dataset final : public Object {
 public:
  static constexpr std::string_view kKind = "data set";

  // `parts` are the tensors that the recipe holds. The data sets among them count towards the
  // limits on depth and stages, past which this throws INVALID_ARGUMENT.
  Dataset(std::vector<DType> types, Recipe recipe, std::span<const Tensor> parts);

  const std::vector<DType>& types() const { return types_; }
  int64_t size() const { return recipe_.size; }
  std::string Describe() const override { return std::string(kKind); }

 private:
  friend class Iterator;

  std::vector<DType> types_;
  Recipe recipe_;
  int depth_ = 1;
  int64_t stages_ = 1;
};

using DatasetPtr = std::shared_ptr<const Dataset>;

// Throws INVALID_ARGUMENT unless the tensor is one data set.
DatasetPtr DatasetIn(const Tensor& tensor);

// A pass over a data set, for one thread at a time. Every element has the data set's types.
class Iterator {
 public:
  Iterator() = default;  // It is at its end.
  explicit Iterator(DatasetPtr dataset);

  MaybeElement Next(const Environment& environment);

 private:
  DatasetPtr dataset_;
  Pull pull_;  // Null from the end on.
};

Recipe RecipeOf(std::shared_ptr<const std::vector<Element>> elements);
// Element i has row i of each. Throws INVALID_ARGUMENT unless they have equally many.
Recipe RowsOf(Element tensors);

// Throws INVALID_ARGUMENT unless the tensors have these types.
void RequireTypes(std::string_view what, std::span<const Tensor> tensors,
                  std::span<const DType> types);

}  // namespace ab::dataset
