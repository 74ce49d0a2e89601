// Matrix multiplication in float32. compute/conv/plain_loops.h serves the other types.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"
#include "base/memory.h"
#include "compute/simd/epilogue.h"
#include "compute/simd/matrix.h"
#include "compute/simd/packed_block.h"

namespace ab::compute {

// A deeper product is added up in slices. Up to this, with packed weights, each output is written
// once, and so may lie where its residual does.
inline constexpr int64_t kMostDepth = 512;

// The right-hand side of a product: any matrix, or one of a PackedMatrices.
struct RightOperand {
  RightOperand(const Matrix<float>& view, bool is_packed = false)
      : matrix(view), packed(is_packed) {}

  Matrix<float> matrix;  // If it is packed, the strides mean nothing.
  bool packed;
};

// Whether something serves many runs or only one.
enum class Lifetime : uint8_t { kLong, kShort };

// Matrices of one size, laid out in the order in which the kernels read them. The columns are cut
// into panels as wide as the register tile, and each panel is stored whole, row after row. The last
// panel is padded with zeros to a whole number of vectors.
class PackedMatrices {
 public:
  // Uninitialised.
  PackedMatrices(int64_t count, int64_t rows, int64_t columns, Lifetime lifetime);
  // Copies source(0) to source(count - 1), on all threads.
  PackedMatrices(int64_t count, FunctionRef<Matrix<float>(int64_t)> source,
                 Lifetime lifetime = Lifetime::kLong);

  explicit PackedMatrices(PackedBlock block);
  PackedBlock block() const { return {memory_, bytes_, {rows_, columns_}}; }

  // Sets the rows of a matrix from `row` on. On this thread.
  void SetRows(int64_t index, int64_t row, const Matrix<float>& values);

  // Writes a matrix back to where `source` says that it came from.
  void Unpack(int64_t index, const Matrix<float>& source) const;

  RightOperand operator[](int64_t index) const {
    return {{MatrixAt(index), rows_, columns_}, true};
  }

 private:
  float* MatrixAt(int64_t index) const {
    return static_cast<float*>(memory_.get()) + index * matrix_size_;
  }

  int64_t rows_;
  int64_t columns_;
  int64_t matrix_size_;
  size_t bytes_;
  std::shared_ptr<void> memory_;
};

// out = a * b, on as many threads as it is worth. The result does not depend on their number.
void Gemm(const Matrix<float>& a, const RightOperand& b, const Destination& out);

// About how long one thread takes for [rows, depth] * [depth, columns].
double GemmCycles(int64_t rows, int64_t depth, int64_t columns);

}  // namespace ab::compute
