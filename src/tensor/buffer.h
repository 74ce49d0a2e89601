#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "base/function_ref.h"
#include "tensor/dtype.h"

namespace ab {

// A counted reference to the memory behind tensors.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer& other) noexcept : header_(other.header_) {
    if (header_ != nullptr) header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    // The last owner, which is the usual one, needs no locked instruction.
    if (header_ != nullptr &&
        (unique() || header_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)) {
      Destroy(header_);
    }
  }

  // Room for `count` elements. Plain ones are uninitialised, the others empty.
  static Buffer Allocate(DType type, int64_t count);
  // Someone else's memory; `release` is called when the last reference goes.
  static Buffer Adopt(void* data, std::function<void()> release);

  explicit operator bool() const { return header_ != nullptr; }
  void* data() const { return header_->data; }
  bool unique() const { return header_->references.load(std::memory_order_acquire) == 1; }

  // Whether a client has been given the address, and so may write through it at any time.
  bool exposed() const { return header_->exposed.load(std::memory_order_relaxed); }
  void Expose() const { header_->exposed.store(true, std::memory_order_relaxed); }

  // Whether the memory is someone else's.
  bool is_adopted() const { return static_cast<bool>(header_->release); }

  // See Tensor::AllowShelving and Tensor::Deferred.
  using Restore = std::function<void()>;
  using Fill = std::function<void(std::span<std::byte>)>;
  struct Source {
    Fill fill;
    std::shared_ptr<void> memory{};      // Where the elements go. If null, it is allocated.
    std::string name{};                  // If any, no other elements have it, in any process.
    std::shared_ptr<const void> twin{};  // If any, the elements on another device.
  };
  static Buffer Defer(DType type, int64_t count, Source source);
  void AllowShelving() const;
  void Shelve(size_t bytes, FunctionRef<Restore()> copy) const;
  void Unshelve() const;
  std::string_view SourceName(size_t bytes) const;
  std::shared_ptr<const void> Twin(DType type, int64_t count) const;

 private:
  struct Shelf;

  struct Header {
    std::atomic<int64_t> references{1};
    std::atomic<bool> exposed{false};
    DType type = DType::kInvalid;
    int64_t count = 0;
    void* data = nullptr;
    std::function<void()> release;
    Shelf* shelf = nullptr;  // Owned.
  };

  explicit Buffer(Header* header) : header_(header) {}
  static void Destroy(Header* header) noexcept;

  Header* header_ = nullptr;
};

}  // namespace ab
