#include "parallel/parallel_tensor.h"

#include <algorithm>

namespace ab {

ParallelTensor::ParallelTensor(Context& context, Handles&& components, std::optional<Shape> shape)
    : CustomTensor(context), components_(std::move(components)), shape_(std::move(shape)) {
  for (const Handle* component : components_) {
    Require(component->dtype() == dtype(),
            "the components of a parallel tensor must have one dtype, but have {} and {}", dtype(),
            component->dtype());
  }
}

int ParallelTensor::Rank() const {
  if (shape_) return shape_->rank();
  const int rank = components_[0].Rank();
  for (const Handle* component : components_) {
    if (component->Rank() != rank) {
      throw Unimplemented("the components have ranks {} and {}. Unpack them and ask each.", rank,
                          component->Rank());
    }
  }
  return rank;
}

int64_t ParallelTensor::Dim(int axis) const {
  if (shape_) return (*shape_)[axis];
  const int64_t dim = components_[0].Dim(axis);
  const auto agrees = [&](const Handle* component) { return component->Dim(axis) == dim; };
  return std::ranges::all_of(components_, agrees) ? dim : kUnknown;
}

std::string ParallelTensor::Summarize() const {
  const bool one_task = std::ranges::all_of(components_, [&](const Handle* component) {
    return component->device().SameTask(components_[0].device());
  });
  std::string text;
  for (const Handle* component : components_) {
    const DeviceName& device = component->device();
    text += fmt::format("{}\"{}\": {}", text.empty() ? "" : ", ",
                        one_task ? device.Short() : device.text(), component->Summarize());
  }
  return "{" + text + "}";
}

}  // namespace ab
