#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/fork.h"
#include "framework/resources.h"
#include "tensor/tensor.h"

namespace ab {

// A resource variable or a TF1 reference variable. Reading copies nothing: a write copies the
// elements first if a reader still holds them.
class Variable final : public Resource {
 public:
  static constexpr std::string_view kKind = "variable";

  // The value, which may be no tensor, and the counters that went with it.
  struct Snapshot {
    Tensor value;
    uint64_t version = 0;
    uint64_t shape_version = 0;
  };

  explicit Variable(std::string name) : name_(std::move(name)) {}

  // Throws FAILED_PRECONDITION if there is no value, and INVALID_ARGUMENT for another dtype.
  Tensor Read(DType dtype) const;
  Snapshot Peek() const;

  // The shape may change, the dtype may not.
  void Assign(const Tensor& value);
  // Lets `change` write to the elements, with the variable locked. Throws as Read does.
  void Update(DType dtype, FunctionRef<void(Tensor&)> change);
  // Takes the same elements in another device's memory, which is no write.
  void Relocate(const Tensor& same) {
    const std::lock_guard lock(mutex_);
    value_ = same;
  }
  // Drops the value. False if there was none.
  bool Destroy();

  // Keeps other threads out over several calls.
  RecursiveMutex& mutex() const { return mutex_; }
  // For a write to the elements that went on after Update returned.
  void NoteWrite() { ++version_; }

  const std::string& name() const { return name_; }

  // A plan that folded the value, or relied on its shape, is valid while these stand still.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  uint64_t shape_version() const { return shape_version_.load(std::memory_order_acquire); }

  uint64_t Changes() const override { return version(); }
  std::string Describe() const override;
  std::shared_ptr<Resource> Mirror() const override;

 private:
  void RequireValue(DType dtype) const;

  const std::string name_;
  mutable RecursiveMutex mutex_;
  Tensor value_;
  std::atomic<uint64_t> version_{0};
  std::atomic<uint64_t> shape_version_{0};
};

}  // namespace ab
