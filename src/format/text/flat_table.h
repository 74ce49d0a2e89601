// A FlatBuffers table that is read by field number. Each read verifies only what it returns, so
// opening a tokenizer's model takes the same time whatever its size.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "tensor/tensor.h"

namespace ab {

// For a tokenizer's model that contradicts itself.
Error DamagedTokenizer(std::string_view problem);

// Everything throws DamagedTokenizer. What is absent is zero or empty.
class FlatTable {
 public:
  // The root of the buffer in this tensor of bytes.
  explicit FlatTable(const Tensor& buffer);

  template <class T>
  T Scalar(int field, T absent = {}) const {
    const uint8_t* bytes = Find(field, sizeof(T));
    if (bytes != nullptr) std::memcpy(&absent, bytes, sizeof(T));
    return absent;
  }
  bool Flag(int field) const { return Scalar<uint8_t>(field) != 0; }

  // T is at most as strictly aligned as an int32.
  template <class T>
  std::span<const T> Vector(int field) const {
    const std::span<const uint8_t> bytes = VectorAt(Find(field, sizeof(uint32_t)), sizeof(T));
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  // A string, or a vector of bytes.
  std::string_view Text(int field) const;
  // One of a vector of strings, of which there are CountOfTexts.
  std::string_view TextAt(int field, size_t index) const;
  int64_t CountOfTexts(int field) const { return std::ssize(Vector<uint32_t>(field)); }

  FlatTable Child(int field) const;

 private:
  FlatTable(Tensor buffer, const uint8_t* reference);

  // A reference is the place of an offset to a table or a vector, or null.
  const uint8_t* Follow(const uint8_t* reference) const;
  const uint8_t* TableAt(const uint8_t* reference) const;
  std::span<const uint8_t> VectorAt(const uint8_t* reference, size_t element_size) const;
  const uint8_t* Find(int field, size_t size) const;

  Tensor buffer_;
  const uint8_t* table_;
};

}  // namespace ab
