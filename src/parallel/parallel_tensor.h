#pragma once

#include <optional>
#include <string>

#include "runtime/eager/handle.h"

namespace ab {

// One tensor for each component of a parallel device. They have one dtype and may differ in shape.
class ParallelTensor final : public CustomTensor, public Recycled<ParallelTensor> {
 public:
  // `shape`, if given, is taken on trust and spares waiting for pending components.
  // Throws INVALID_ARGUMENT if the dtypes differ.
  ParallelTensor(Context& context, Handles&& components, std::optional<Shape> shape = std::nullopt);

  DType dtype() const { return components_[0].dtype(); }
  const Handles& components() const { return components_; }

  // Throws UNIMPLEMENTED if the components' ranks differ.
  int Rank() const override;
  // -1 where the components differ.
  int64_t Dim(int axis) const override;
  // {"CPU:0": 3, "CPU:1": -2}
  std::string Summarize() const override;

 private:
  Handles components_;
  std::optional<Shape> shape_;
};

}  // namespace ab
