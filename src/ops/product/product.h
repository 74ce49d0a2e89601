// The batch of matrix products that MatMul, its relatives and Einsum all come down to.
#pragma once

#include <memory>

#include "compute/gemm/gemm.h"
#include "tensor/tensor.h"

namespace ab {

// Where a batch of matrices lies in a tensor, as strides in elements.
struct MatrixLayout {
  Dims batch;  // Zero along a dimension that is broadcast.
  int64_t row = 0;
  int64_t column = 1;
};

// out[batch, rows, columns] = a[batch, rows, depth] * b[batch, depth, columns].
struct Product {
  Shape batch;
  int64_t rows = 1;
  int64_t depth = 1;
  int64_t columns = 1;
  MatrixLayout a{};
  MatrixLayout b{};
  MatrixLayout out{};  // Its rows are contiguous.
};

class PreparedProduct {
 public:
  // For any type of number but the 16-bit floats. `constant_b` is b if that never changes, or null.
  PreparedProduct(Product product, DType type, const Tensor* constant_b);

  // Only float products have an epilogue.
  void Run(const Tensor& a, const Tensor& b, Tensor& out,
           const compute::Epilogue& epilogue = {}) const;

 private:
  // Of one product in the batch.
  struct Offsets {
    int64_t a = 0;
    int64_t b = 0;
    int64_t out = 0;
    int64_t packed = 0;  // Counts b's distinct matrices.
  };
  struct Operands;

  template <class T>
  static void Multiply(const PreparedProduct& self, const Operands& operands, const Offsets& at);

  void Pack(const Tensor& b);
  Offsets OffsetsOf(int64_t index) const;

  Product product_;
  int64_t count_;
  void (*multiply_)(const PreparedProduct&, const Operands&, const Offsets&);
  std::shared_ptr<const compute::PackedMatrices> packed_;
};

}  // namespace ab
