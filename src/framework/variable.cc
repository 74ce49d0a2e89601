#include "framework/variable.h"

namespace ab {

Tensor Variable::Read(DType dtype) const {
  const std::lock_guard lock(mutex_);
  RequireValue(dtype);
  return value_;
}

Variable::Snapshot Variable::Peek() const {
  const std::lock_guard lock(mutex_);
  return {value_, version(), shape_version()};
}

void Variable::Assign(const Tensor& value) {
  Tensor kept = value.Detached();
  const std::lock_guard lock(mutex_);
  if (value_) RequireValue(value.dtype());
  if (!value_ || value_.shape() != value.shape()) ++shape_version_;
  std::swap(value_, kept);
  ++version_;
}

void Variable::Update(DType dtype, FunctionRef<void(Tensor&)> change) {
  const std::lock_guard lock(mutex_);
  RequireValue(dtype);
  if (!value_.is_unique()) value_ = value_.Clone();
  ++version_;
  change(value_);
}

bool Variable::Destroy() {
  const std::lock_guard lock(mutex_);
  if (!value_) return false;
  value_.Reset();
  ++shape_version_;
  ++version_;
  return true;
}

std::string Variable::Describe() const { return fmt::format("variable '{}'", name_); }

std::shared_ptr<Resource> Variable::Mirror() const {
  auto mirror = std::make_shared<Variable>(name_);
  mirror->value_ = Peek().value;
  return mirror;
}

void Variable::RequireValue(DType dtype) const {
  if (!value_) {
    throw FailedPrecondition(
        "the variable '{}' has no value. Assign it, run its initializer or restore a checkpoint "
        "first.",
        name_);
  }
  Require(value_.dtype() == dtype, "the variable '{}' holds {}, not {}", name_, value_.dtype(),
          dtype);
}

}  // namespace ab
