// Repairs to plain elements that were copied from a file as bytes.
#pragma once

#include <algorithm>

#include "tensor/tensor.h"

namespace ab {

// Makes each bool 0 or 1, as C++ requires. Other dtypes are left alone.
inline void NormalizeBools(Tensor& tensor) {
  if (tensor.dtype() != DType::kBool) return;
  for (uint8_t& byte : tensor.values<uint8_t>()) byte = byte != 0 ? 1 : 0;
}

// Changes the byte order of each number, or each part of a complex one.
inline void SwapBytes(Tensor& tensor) {
  const size_t width = SizeOf(tensor.dtype()) / (kComplex.contains(tensor.dtype()) ? 2 : 1);
  const size_t size = tensor.byte_size();
  for (size_t at = 0; at < size; at += width) {
    std::reverse(tensor.bytes() + at, tensor.bytes() + at + width);
  }
}

}  // namespace ab
