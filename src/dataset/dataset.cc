#include "dataset/dataset.h"

#include <algorithm>

#include "base/text.h"

namespace ab::dataset {
namespace {

// Pulling from a data set and freeing one recurse through its inputs, and starting one visits a
// shared input once for each use.
constexpr int kMaxDepth = 500;
constexpr int64_t kMaxStages = 1 << 20;

// Functions can pull from other iterators, so no data set knows how deep its pulls will go.
class ScopedPull {
 public:
  ScopedPull() {
    Require(depth < kMaxDepth, "data sets pull from each other more than {} deep", kMaxDepth);
    ++depth;
  }
  ScopedPull(const ScopedPull&) = delete;
  ScopedPull& operator=(const ScopedPull&) = delete;
  ~ScopedPull() { --depth; }

 private:
  static inline thread_local int depth = 0;
};

}  // namespace

Dataset::Dataset(std::vector<DType> types, Recipe recipe, std::span<const Tensor> parts)
    : types_(std::move(types)), recipe_(std::move(recipe)) {
  for (const Tensor& part : parts) {
    if (part.dtype() != DType::kVariant) continue;
    for (const ObjectPtr& object : part.values<ObjectPtr>()) {
      const auto* input = dynamic_cast<const Dataset*>(object.get());
      if (input == nullptr) continue;
      depth_ = std::max(depth_, input->depth_ + 1);
      stages_ += input->stages_;
    }
  }
  Require(depth_ <= kMaxDepth, "data sets are built on each other more than {} deep", kMaxDepth);
  Require(stages_ <= kMaxStages, "the data set has more than {} stages", kMaxStages);
}

DatasetPtr DatasetIn(const Tensor& tensor) {
  const Dataset& dataset = tensor.object<Dataset>();
  return {tensor.scalar<ObjectPtr>(), &dataset};
}

Iterator::Iterator(DatasetPtr dataset)
    : dataset_(std::move(dataset)), pull_(dataset_->recipe_.start()) {}

MaybeElement Iterator::Next(const Environment& environment) {
  environment.CheckAlive();
  if (!pull_) return std::nullopt;
  const ScopedPull scope;
  MaybeElement element = pull_(environment);
  if (element) {
    RequireTypes("an element", *element, dataset_->types());
  } else {
    pull_ = nullptr;
  }
  return element;
}

Recipe RecipeOf(std::shared_ptr<const std::vector<Element>> elements) {
  const int64_t size = std::ssize(*elements);
  return {size, [elements = std::move(elements)]() -> Pull {
            return [elements, next = size_t{0}](const Environment&) mutable {
              return next < elements->size() ? MaybeElement((*elements)[next++]) : std::nullopt;
            };
          }};
}

Recipe RowsOf(Element tensors) {
  for (const Tensor& tensor : tensors) {
    Require(tensor.rank() > 0, "a scalar has no rows to make elements of");
    Require(tensor.dim(0) == tensors[0].dim(0), "{} and {} must have equally many rows", tensors[0],
            tensor);
  }
  const int64_t rows = tensors[0].dim(0);
  return {rows, [rows, tensors = std::move(tensors)]() -> Pull {
            return [=, next = int64_t{0}](const Environment&) mutable -> MaybeElement {
              if (next == rows) return std::nullopt;
              Element element(tensors.size());
              for (size_t i = 0; i < tensors.size(); ++i) element[i] = tensors[i].Row(next);
              ++next;
              return element;
            };
          }};
}

void RequireTypes(std::string_view what, std::span<const Tensor> tensors,
                  std::span<const DType> types) {
  if (std::ranges::equal(tensors, types, {}, &Tensor::dtype)) return;
  throw InvalidArgument("{} is ({}), but must have the types ({})", what, Join(tensors),
                        Join(types));
}

}  // namespace ab::dataset
