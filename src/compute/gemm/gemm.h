// Matrix multiplication in float32. compute/conv/plain_loops.h serves the other types.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"
#include "base/memory.h"
#include "compute/gemm/storage.h"
#include "compute/simd/epilogue.h"
#include "compute/simd/matrix.h"
#include "compute/simd/packed_block.h"

namespace ab::compute {

// A deeper product is added up in slices. Up to this, with packed weights, each output is written
// once, and so may lie where its residual does.
inline constexpr int64_t kMostDepth = 512;

// The right-hand side of a product: any matrix, or one of a PackedMatrices.
struct RightOperand {
  RightOperand(const Matrix<float>& view, bool is_packed = false, Storage as = Storage::kFloat)
      : matrix(view), packed(is_packed), storage(as) {}

  // If it is packed: the element that has so many before it.
  const void* At(int64_t index) const {
    return reinterpret_cast<const std::byte*>(matrix.data) + BytesIn(storage, index);
  }

  Matrix<float> matrix;  // If it is packed, the strides mean nothing.
  bool packed;
  Storage storage;         // What the elements really are.
  bool is_finite = false;  // Only then is a product with zero sure to be nothing.
};

// Whether something serves many runs or only one.
enum class Lifetime : uint8_t { kLong, kShort };

// Matrices of one size, laid out in the order in which the kernels read them. The columns are cut
// into panels as wide as the register tile, and each panel is stored whole, row after row. The last
// panel is padded with zeros to a whole number of vectors.
class PackedMatrices {
 public:
  // Uninitialised.
  PackedMatrices(int64_t count, int64_t rows, int64_t columns, Lifetime lifetime,
                 Storage storage = Storage::kFloat);
  // Copies source(0) to source(count - 1), on all threads. Large ones that are kept get the
  // narrowest storage that they fit.
  PackedMatrices(int64_t count, FunctionRef<Matrix<float>(int64_t)> source,
                 Lifetime lifetime = Lifetime::kLong);

  explicit PackedMatrices(PackedBlock block);
  PackedBlock block() const {
    return {memory_, bytes_, {rows_, columns_, static_cast<int64_t>(storage_), is_finite_ ? 1 : 0}};
  }

  // Sets the rows of a matrix of floats from `row` on. On this thread.
  void SetRows(int64_t index, int64_t row, const Matrix<float>& values);

  // Writes a matrix back to where `source` says that it came from.
  void Unpack(int64_t index, const Matrix<float>& source) const;

  RightOperand operator[](int64_t index) const {
    RightOperand operand({static_cast<const float*>(PanelAt(index, 0)), rows_, columns_}, true,
                         storage_);
    operand.is_finite = is_finite_;
    return operand;
  }

 private:
  void* PanelAt(int64_t index, int64_t column) const {
    return static_cast<std::byte*>(memory_.get()) +
           BytesIn(storage_, index * matrix_size_ + column * rows_);
  }
  // `values` are those from that row on, and from a column that begins a panel.
  void SetPiece(int64_t index, int64_t row, int64_t column, const Matrix<float>& values) const;

  int64_t rows_;
  int64_t columns_;
  Storage storage_;
  bool is_finite_ = false;
  int64_t matrix_size_;
  size_t bytes_;
  std::shared_ptr<void> memory_;
};

// out = a * b, on as many threads as it is worth. The result does not depend on their number.
void Gemm(const Matrix<float>& a, const RightOperand& b, const Destination& out);

// About how long one thread takes for [rows, depth] * [depth, columns].
double GemmCycles(int64_t rows, int64_t depth, int64_t columns);

}  // namespace ab::compute
