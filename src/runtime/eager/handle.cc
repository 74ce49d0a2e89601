#include "runtime/eager/handle.h"

#include <condition_variable>
#include <mutex>
#include <optional>

namespace ab {

struct Handle::Promise {
  std::mutex mutex;
  std::condition_variable settled;
  std::optional<Error> error;
};

Handle::Handle(DType dtype, const DeviceName& device) : dtype_(dtype), device_(device) {}

Handle::~Handle() = default;

HandlePtr Handle::Of(Tensor tensor, const DeviceName& device) {
  auto handle = std::make_unique<Handle>(tensor.dtype(), device);
  handle->tensor_ = std::move(tensor);
  handle->ready_.store(true, std::memory_order_relaxed);
  return HandlePtr::Adopt(handle.release());
}

HandlePtr Handle::Blank(DType dtype, const DeviceName& device, Tensor*& tensor) {
  auto handle = std::make_unique<Handle>(dtype, device);
  tensor = &handle->tensor_;
  handle->ready_.store(true, std::memory_order_relaxed);
  return HandlePtr::Adopt(handle.release());
}

HandlePtr Handle::Pending(DType dtype, const DeviceName& device) {
  auto handle = std::make_unique<Handle>(dtype, device);
  handle->promise_ = std::make_unique<Promise>();
  return HandlePtr::Adopt(handle.release());
}

HandlePtr Handle::OfCustom(DType dtype, const DeviceName& device,
                           std::unique_ptr<CustomTensor> tensor) {
  auto handle = std::make_unique<Handle>(dtype, device);
  handle->custom_ = std::move(tensor);
  return HandlePtr::Adopt(handle.release());
}

int Handle::Rank() const { return custom_ ? custom_->Rank() : tensor().rank(); }

int64_t Handle::Dim(int axis) const {
  const int rank = Rank();
  Require(axis >= 0 && axis < rank, "a tensor of rank {} has no dimension {}", rank, axis);
  return custom_ ? custom_->Dim(axis) : tensor().dim(axis);
}

Shape Handle::GetShape() const {
  if (!custom_) return tensor().shape();
  Shape shape = Shape::OfRank(std::max(Rank(), 0));
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = custom_->Dim(axis);
  return shape;
}

std::string Handle::Summarize() const {
  return custom_ ? custom_->Summarize() : ab::Summarize(tensor());
}

void Handle::Fulfil(Tensor tensor) {
  const std::lock_guard lock(promise_->mutex);
  tensor_ = std::move(tensor);
  ready_.store(true, std::memory_order_release);
  promise_->settled.notify_all();
}

void Handle::Fail(const Error& error) {
  if (custom_) return custom_->Fail(error);
  const std::lock_guard lock(promise_->mutex);
  promise_->error = error;
  promise_->settled.notify_all();
}

void Handle::Await() const {
  if (custom_) {
    throw InvalidArgument("this tensor is on the custom device {}. Copy it to a CPU first.",
                          device_.text());
  }
  std::unique_lock lock(promise_->mutex);
  promise_->settled.wait(lock, [&] { return ready_.load() || promise_->error; });
  if (promise_->error) throw Error(*promise_->error);
}

}  // namespace ab
