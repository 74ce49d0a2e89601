#pragma once

#include <cstdint>

namespace ab::compute {

// A view of a matrix. Strides are in elements.
template <class T>
struct Matrix {
  const T* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = columns;
  int64_t column_stride = 1;

  const T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  Matrix Transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  Matrix Block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {data + row * row_stride + column * column_stride, height, width, row_stride,
            column_stride};
  }

  bool has_contiguous_rows() const { return column_stride == 1 || columns <= 1; }
};

}  // namespace ab::compute
