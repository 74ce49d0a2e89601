// Raw memory, aligned for any vector unit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace ab {

inline constexpr size_t kHugePage = size_t{2} << 20;

inline constexpr size_t kAlignment = 64;

template <class T>
constexpr T CeilDiv(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T RoundUp(T value, std::type_identity_t<T> multiple) {
  return CeilDiv(value, multiple) * multiple;
}

// Uninitialised memory. Throws RESOURCE_EXHAUSTED.
void* AllocateAligned(size_t bytes);
void FreeAligned(void* memory) noexcept;

// Counts the aligned memory that this thread allocates, and does not free, during a scope. An inner
// meter hides from the outer ones what belongs to another owner. Tiny blocks are not counted.
class ScopedMemoryMeter {
 public:
  ScopedMemoryMeter();
  ScopedMemoryMeter(const ScopedMemoryMeter&) = delete;
  ScopedMemoryMeter& operator=(const ScopedMemoryMeter&) = delete;
  ~ScopedMemoryMeter();

  size_t bytes() const;

 private:
  int64_t start_;
};

// Gives the whole pages within a block back to the system. They read as zeros afterwards.
void ReleasePages(void* memory, size_t bytes) noexcept;

// `count` times `element_size`, or RESOURCE_EXHAUSTED if no machine could hold that.
size_t ByteCount(size_t count, size_t element_size);

// An owned, uninitialised array that lives long, such as packed weights.
template <class T>
class AlignedArray {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  AlignedArray() = default;
  explicit AlignedArray(size_t size)
      : data_(static_cast<T*>(AllocateAligned(ByteCount(size, sizeof(T))))), size_(size) {}

  AlignedArray(AlignedArray&& other) noexcept { *this = std::move(other); }
  AlignedArray& operator=(AlignedArray&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  size_t size() const { return size_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

 private:
  struct Free {
    void operator()(T* memory) const { FreeAligned(memory); }
  };
  std::unique_ptr<T, Free> data_;
  size_t size_ = 0;
};

namespace detail {
void* PushScratch(size_t bytes);
void PopScratch(void* memory, size_t bytes) noexcept;
}  // namespace detail

// Uninitialised working memory for one scope. It comes from a stack that belongs to the thread, so
// a warm kernel allocates nothing and finds the memory in its own core's cache. Other threads may
// use it while the scope lasts.
template <class T>
class Scratch {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit Scratch(size_t size)
      : data_(static_cast<T*>(detail::PushScratch(ByteCount(size, sizeof(T))))), size_(size) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { detail::PopScratch(data_, size_ * sizeof(T)); }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  std::span<T> span() const { return {data_, size_}; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_;
  size_t size_;
};

}  // namespace ab
