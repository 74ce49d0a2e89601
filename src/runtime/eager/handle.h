// Eager tensors.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "base/os/threading.h"
#include "base/recycled.h"
#include "base/small_vector.h"
#include "runtime/session/device_name.h"
#include "tensor/tensor.h"

namespace ab {

class Context;
class HandlePtr;

// A custom device's own form of a tensor.
class CustomTensor {
 public:
  explicit CustomTensor(Context& context) : context_(context) {}
  virtual ~CustomTensor() = default;

  virtual int Rank() const = 0;
  virtual int64_t Dim(int axis) const = 0;
  virtual std::string Summarize() const = 0;

  // For a tensor that is still to come, from an op that will never run.
  virtual void Fail(const Error& /*error*/) const {}

  // The one that the device is registered with.
  Context& context() const { return context_; }

 private:
  Context& context_;
};

// A tensor on a device. It may be still to come, or be a custom device's.
class Handle final : public Recycled<Handle> {
 public:
  static HandlePtr Of(Tensor tensor, const DeviceName& device = DeviceName::Host());
  // For a kernel to fill in place through `tensor`, which must be given this dtype.
  static HandlePtr Blank(DType dtype, const DeviceName& device, Tensor*& tensor);
  static HandlePtr Pending(DType dtype, const DeviceName& device);
  static HandlePtr OfCustom(DType dtype, const DeviceName& device,
                            std::unique_ptr<CustomTensor> tensor);

  Handle(DType dtype, const DeviceName& device);
  ~Handle();

  DType dtype() const { return dtype_; }
  const DeviceName& device() const { return device_; }
  const CustomTensor* custom() const { return custom_.get(); }
  // Whether it has no say in where an op runs.
  bool goes_anywhere() const { return custom_ == nullptr && dtype_ != DType::kResource; }

  // These wait for a pending tensor, and throw the error of the op that failed to make it.
  const Tensor& tensor() const {
    if (!ready_.load(std::memory_order_acquire)) Await();
    return tensor_;
  }
  int Rank() const;
  int64_t Dim(int axis) const;
  Shape GetShape() const;
  std::string Summarize() const;

  // The tensor if it is here already, otherwise null.
  const Tensor* ready_tensor() const {
    return ready_.load(std::memory_order_acquire) ? &tensor_ : nullptr;
  }

  // One of these settles a pending handle.
  void Fulfil(Tensor tensor);
  void Fail(const Error& error);

  void Retain() { Count(1); }
  void Release() {
    if (references_.load(std::memory_order_acquire) == 1 || Count(-1) == 1) {
      std::default_delete<Handle>()(this);
    }
  }

 private:
  struct Promise;
  void Await() const;

  // Returns the number before. Like shared_ptr, it locks nothing until the process has a thread.
  int Count(int change) {
    if (!os::IsSingleThreaded()) return references_.fetch_add(change, std::memory_order_acq_rel);
    const int before = references_.load(std::memory_order_relaxed);
    references_.store(before + change, std::memory_order_relaxed);
    return before;
  }

  std::atomic<int> references_{1};
  std::atomic<bool> ready_{false};
  const DType dtype_;
  const DeviceName& device_;
  Tensor tensor_;
  std::unique_ptr<Promise> promise_;
  std::unique_ptr<CustomTensor> custom_;
};

// One counted reference to a Handle.
class HandlePtr {
 public:
  HandlePtr() = default;
  explicit HandlePtr(Handle& handle) : handle_(&handle) { handle.Retain(); }
  HandlePtr(const HandlePtr& other) : handle_(other.handle_) {
    if (handle_ != nullptr) handle_->Retain();
  }
  HandlePtr(HandlePtr&& other) noexcept : handle_(other.release()) {}
  HandlePtr& operator=(HandlePtr other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~HandlePtr() {
    if (handle_ != nullptr) handle_->Release();
  }

  // Takes over a reference that the caller holds.
  static HandlePtr Adopt(Handle* handle) {
    HandlePtr pointer;
    pointer.handle_ = handle;
    return pointer;
  }

  Handle* release() { return std::exchange(handle_, nullptr); }
  explicit operator bool() const { return handle_ != nullptr; }
  Handle& operator*() const { return *handle_; }
  Handle* operator->() const { return handle_; }

 private:
  Handle* handle_ = nullptr;
};

// References to handles, as an op's inputs or outputs. Short lists stay off the heap.
class Handles {
 public:
  Handles() = default;
  Handles(const Handles& other) : handles_(other.handles_) {
    for (Handle* handle : handles_) handle->Retain();
  }
  Handles(Handles&& other) noexcept = default;
  Handles& operator=(Handles other) noexcept {
    std::swap(handles_, other.handles_);
    return *this;
  }
  ~Handles() { clear(); }

  void push_back(HandlePtr handle) {
    handles_.reserve(handles_.size() + 1);
    handles_.push_back(handle.release());
  }
  void clear() {
    for (Handle* handle : handles_) {
      if (handle != nullptr) handle->Release();
    }
    handles_.clear();
  }
  // Leaves a gap, after which the list may only be taken from or destroyed.
  HandlePtr Take(int index) { return HandlePtr::Adopt(std::exchange(handles_[index], nullptr)); }
  // The caller now holds the references.
  SmallVector<Handle*, 4> release() { return std::move(handles_); }

  int size() const { return static_cast<int>(handles_.size()); }
  Handle& operator[](int index) const { return *handles_[index]; }
  Handle* const* begin() const { return handles_.begin(); }
  Handle* const* end() const { return handles_.end(); }

 private:
  SmallVector<Handle*, 4> handles_;
};

}  // namespace ab
