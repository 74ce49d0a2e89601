// Protobuf's wire format, so that a test can spell out the bytes that it gives or expects.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

namespace proto {

inline std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string Int(int field, int64_t value) { return Varint(field << 3) + Varint(value); }

inline std::string Bytes(int field, const std::string& value) {
  return Varint(field << 3 | 2) + Varint(value.size()) + value;
}

// The elements of a packed list of floats or doubles.
template <class T>
std::string Packed(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string Double(int field, double value) {
  return Varint(field << 3 | 1) + Packed<double>({value});
}

// A TensorShapeProto.
inline std::string Shape(const std::vector<int64_t>& dims) {
  std::string bytes;
  for (const int64_t dim : dims) bytes += Bytes(2, Int(1, dim));
  return bytes;
}

// An entry of a map from names to AttrValues.
inline std::string Attr(int field, const std::string& name, const std::string& value) {
  return Bytes(field, Bytes(1, name) + Bytes(2, value));
}

inline testing::AssertionResult Has(const std::string& whole, const std::string& part) {
  if (whole.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << testing::PrintToString(whole) << " lacks " << testing::PrintToString(part);
}

}  // namespace proto
