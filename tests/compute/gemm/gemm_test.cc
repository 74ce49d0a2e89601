#include "compute/gemm/gemm.h"

#include <cmath>

#include "base/threads.h"
#include "compute/reference.h"

namespace ab::compute {
namespace {

using enum Activation::Kind;

Matrix<float> View(const Tensor& t, int64_t rows, int64_t columns, bool transposed = false) {
  const float* data = t.data<float>();
  return transposed ? Matrix<float>{data, columns, rows}.Transposed()
                    : Matrix<float>{data, rows, columns};
}

Tensor Expected(const Matrix<float>& a, const Matrix<float>& b) {
  Tensor result(DType::kFloat, {a.rows, b.columns});
  float* out = result.data<float>();
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < b.columns; ++j) {
      double sum = 0;
      for (int64_t k = 0; k < a.columns; ++k) sum += double{a(i, k)} * b(k, j);
      *out++ = static_cast<float>(sum);
    }
  }
  return result;
}

Tensor Product(const Matrix<float>& a, const RightOperand& b, const Epilogue& epilogue = {}) {
  Tensor result(DType::kFloat, {a.rows, b.matrix.columns});
  Gemm(a, b, {result.data<float>(), b.matrix.columns, epilogue});
  return result;
}

// With b packed and not, and with each kind of epilogue.
void Check(const Matrix<float>& a, const Matrix<float>& b) {
  SCOPED_TRACE(fmt::format("{}x{}x{}, strides {} and {}", a.rows, a.columns, b.columns,
                           a.column_stride, b.column_stride));
  const Tensor want = Expected(a, b);
  const PackedMatrices packed(1, [&](int64_t) { return b; });
  for (const RightOperand& right : {RightOperand(b), packed[0]}) {
    EXPECT_TRUE(Close(Product(a, right), want));
    for (const Activation::Kind kind : {kRelu6, kSwish}) {
      const RandomEpilogue epilogue(want.shape(), kind);
      EXPECT_TRUE(Close(Product(a, right, epilogue.get()), epilogue.AppliedTo(want), 1e-4));
    }
  }
}

void Check(int64_t rows, int64_t depth, int64_t columns, bool transpose_a = false,
           bool transpose_b = false) {
  const Tensor a = RandomTensor({rows * depth});
  const Tensor b = RandomTensor({depth * columns});
  Check(View(a, rows, depth, transpose_a), View(b, depth, columns, transpose_b));
}

TEST(Gemm, HandlesEveryShapeOfTile) {
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
    for (const int64_t columns : {1, 3, 8, 10, 16, 24, 33, 48, 63, 64, 65, 144}) {
      Check(rows, 5, columns);
    }
  }
}

TEST(Gemm, ReadsTransposedOperands) {
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      Check(19, 37, 70, transpose_a, transpose_b);
      Check(1, 67, 21, transpose_a, transpose_b);
      Check(3, 130, 9, transpose_a, transpose_b);
      Check(21, 67, 1, transpose_a, transpose_b);
      Check(7, 1100, 17, transpose_a, transpose_b);
    }
  }
}

TEST(Gemm, ReadsOperandsWithNoContiguousDimension) {
  const Tensor values = RandomTensor({4000});
  Check({values.data<float>(), 9, 11, 100, 3}, {values.data<float>(), 11, 18, 2, 50});
}

TEST(Gemm, CutsLargeProductsIntoBlocks) {
  Check(401, 9, 70);
  Check(50, 40, 321);
  Check(1, 600, 530);
}

TEST(Gemm, AppliesTheEpilogueToAnEmptySum) {
  const Tensor none = RandomTensor({1});
  Check(View(none, 7, 0), {none.data<float>(), 0, 20, 0, 0});
}

TEST(Gemm, LeavesTheGapsBetweenRowsAlone) {
  const Tensor a = RandomTensor({7, 4});
  const Tensor b = RandomTensor({4, 19});
  Tensor out = Tensor::Zeros(DType::kFloat, {7, 20});
  Gemm(View(a, 7, 4), View(b, 4, 19), {out.data<float>(), 20});
  for (int row = 0; row < 7; ++row) EXPECT_EQ(out.data<float>()[row * 20 + 19], 0);
}

TEST(Gemm, KeepsNanThroughRelu) {
  const Tensor a = Tensor::Vector<float>({NAN});
  const Tensor b = RandomTensor({64});
  const Tensor out = Product(View(a, 1, 1), View(b, 1, 64), {.activation = {kRelu}});
  for (const float y : out.values<float>()) EXPECT_TRUE(std::isnan(y));
}

TEST(Gemm, GivesTheSameBitsOnOneThread) {
  const Tensor a = RandomTensor({50, 700});
  const Tensor b = RandomTensor({700, 300});
  const Tensor threaded = Product(View(a, 50, 700), View(b, 700, 300));
  const ScopedThreadLimit limit(1);
  EXPECT_TRUE(Equal(Product(View(a, 50, 700), View(b, 700, 300)), threaded));
}

}  // namespace
}  // namespace ab::compute
