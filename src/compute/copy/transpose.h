#pragma once

#include <cstddef>
#include <cstdint>

namespace ab::compute {

// Writes the transpose of a matrix of 4-byte elements, as `rows` rows of `columns`. The strides
// are the bytes from one row to the next. Meant for tiles that fit the first-level cache.
void Transpose32(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                 int64_t rows, int64_t columns);

}  // namespace ab::compute
