#include "compute/gemm/gemm.h"

#include <algorithm>
#include <cmath>

#include "base/threads.h"
#include "compute/gemm/largest_product.h"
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

Tensor Rectified(const Shape& shape) {
  Tensor values = RandomTensor(shape, DType::kFloat, -2, 1);
  for (float& x : values.values<float>()) x = std::max(x, 0.F);
  return values;
}

TEST(Gemm, GivesTheSameBitsWhereItSkipsZeros) {
  for (const Shape& shape : {Shape{64, 128}, Shape{100, 300}, Shape{1100, 256}}) {
    const int64_t depth = shape[0];
    const int64_t columns = shape[1];
    const Tensor a = Rectified({50, depth});
    const Tensor floats = RandomTensor({depth, columns});
    const Tensor halves = RunOp("Cast", {RunOp("Cast", {floats}, {{"DstT", DType::kHalf}})},
                                {{"DstT", DType::kFloat}});
    for (const Tensor& b : {floats, halves}) {
      const PackedMatrices packed(
          PackedMatrices(1, [&](int64_t) { return View(b, depth, columns); }).block());
      ASSERT_TRUE(packed[0].is_finite);
      RightOperand dense = packed[0];
      dense.is_finite = false;
      for (const Activation::Kind kind : {kNone, kRelu6, kSwish}) {
        const RandomEpilogue epilogue({50, columns}, kind);
        EXPECT_TRUE(Equal(Product(View(a, 50, depth), packed[0], epilogue.get()),
                          Product(View(a, 50, depth), dense, epilogue.get())));
      }
    }
  }
}

TEST(Gemm, SkipsNoNanAndNoZeroThatMeetsAnInfinity) {
  Tensor a = Tensor::Zeros(DType::kFloat, {30, 70});
  a.data<float>()[69] = NAN;
  for (const bool is_transposed : {false, true}) {
    Tensor b = RandomTensor({70, 256});
    const auto count_nans = [&] {
      const PackedMatrices packed(1, [&](int64_t) { return View(b, 70, 256, is_transposed); });
      const Tensor out = Product(View(a, 30, 70), packed[0]);
      return std::ranges::count_if(out.values<float>(), [](float y) { return std::isnan(y); });
    };
    EXPECT_EQ(count_nans(), 256);
    b.values<float>().back() = INFINITY;
    EXPECT_EQ(count_nans(), 256 + 29);
  }
}

Tensor Screened(const Tensor& row, const Matrix<float>& b, const float* bias = nullptr) {
  Tensor result(DType::kFloat, {1, b.columns});
  ScreenedWeights(b).Multiply(row.data<float>(), b, bias, result.data<float>());
  return result;
}

int64_t PlaceOfLargest(const Tensor& row) {
  return std::ranges::max_element(row.values<float>()) - row.values<float>().begin();
}

TEST(ScreenedWeights, BoundEachProductAndGiveTheLargest) {
  for (const int64_t depth : {1, 67, 256, 1500}) {
    for (const bool transposed : {false, true}) {
      const Tensor weights = RandomTensor({depth, 1003});
      const Matrix<float> b = View(weights, depth, 1003, transposed);
      const Tensor bias = RandomTensor({1003});
      Tensor row = RandomTensor({depth});
      for (const float outlier : {0.F, 1.F, -300.F}) {
        row.data<float>()[0] = outlier;
        const Tensor want = Product(View(row, 1, depth), b, {.bias = bias.data<float>()});
        const Tensor got = Screened(row, b, bias.data<float>());
        const int64_t place = PlaceOfLargest(want);
        ASSERT_EQ(PlaceOfLargest(got), place);
        EXPECT_NEAR(got.data<float>()[place], want.data<float>()[place], 1e-3);
        for (int j = 0; j < 1003; ++j)
          ASSERT_GE(got.data<float>()[j], want.data<float>()[j] - 1e-3);
      }
    }
  }
}

// Rounding takes almost half a step from each of the winner's weights, and adds as much to the
// runner-up's, of which one is a step smaller.
TEST(ScreenedWeights, FindAWinnerThatRoundingHides) {
  constexpr int64_t kDepth = 200;
  Tensor weights = Tensor::Zeros(DType::kFloat, {500, kDepth});
  Tensor row(DType::kFloat, {kDepth});
  std::ranges::fill(row.values<float>(), 1.F);
  float* runner_up = weights.data<float>() + 3 * kDepth;
  float* winner = weights.data<float>() + 400 * kDepth;
  std::fill_n(winner, kDepth, 10.499F);
  std::fill_n(runner_up, kDepth, 10.501F);
  winner[0] = runner_up[0] = 127;
  runner_up[1] -= 1;
  EXPECT_EQ(PlaceOfLargest(Screened(row, View(weights, kDepth, 500, true))), 400);
}

TEST(ScreenedWeights, RuleNothingOutAmongTiesOrWhatIsNotFinite) {
  Tensor weights = RandomTensor({300, 70});
  const Matrix<float> b = View(weights, 70, 300, true);
  Tensor row = Tensor::Zeros(DType::kFloat, {70});
  const auto is_whole = [&] { return Identical(Screened(row, b), Product(View(row, 1, 70), b)); };
  for (const float x : {0.F, NAN, INFINITY, 3e38F}) {
    row.data<float>()[5] = x;
    EXPECT_TRUE(is_whole()) << x;
  }
  row = RandomTensor({70});
  for (const float w : {NAN, -INFINITY}) {
    weights.data<float>()[777] = w;
    EXPECT_TRUE(is_whole()) << w;
  }
}

void ExpectPackedIn(Storage storage, const Tensor& weights, bool is_transposed) {
  const int64_t depth = weights.dim(0);
  const int64_t columns = weights.dim(1);
  const auto source = [&](int64_t) { return View(weights, depth, columns, is_transposed); };
  const PackedMatrices narrow(PackedMatrices(2, source).block());
  const PackedMatrices wide(2, source, Lifetime::kShort);
  ASSERT_EQ(narrow[1].storage, storage);
  EXPECT_EQ(narrow.block().bytes, BytesIn(storage, wide.block().bytes / sizeof(float)));
  for (const int64_t rows : {1, 2, 5, 50}) {
    const Tensor a = RandomTensor({rows, depth});
    EXPECT_TRUE(
        Equal(Product(View(a, rows, depth), narrow[1]), Product(View(a, rows, depth), wide[1])));
  }
  const Tensor back = Tensor::Zeros(DType::kFloat, weights.shape());
  narrow.Unpack(1, View(back, depth, columns, is_transposed));
  EXPECT_TRUE(Equal(back, weights));
}

TEST(PackedMatrices, KeepWeightsOfSixteenBitsSoAndGiveTheSameResults) {
  for (const DType type : {DType::kHalf, DType::kBFloat16}) {
    Tensor weights = RandomTensor({601, 277});
    weights.data<float>()[0] = 1e-7F;  // A denormal half.
    weights =
        RunOp("Cast", {RunOp("Cast", {weights}, {{"DstT", type}})}, {{"DstT", DType::kFloat}});
    for (const bool is_transposed : {false, true})
      ExpectPackedIn(type == DType::kHalf ? Storage::kHalf : Storage::kBFloat16, weights,
                     is_transposed);
    weights.values<float>().back() = 0.1F;
    ExpectPackedIn(Storage::kFloat, weights, false);
  }
}

TEST(PackedMatrices, FindBlocksOfFourBitsWithScalesOfTheirOwn) {
  constexpr int64_t kDepth = 35 * kNibbleRows, kColumns = 149;
  const Tensor scales = RandomTensor({kDepth / kNibbleRows, kColumns}, DType::kFloat, -1000, 1000);
  Tensor weights = RandomTensor({kDepth, kColumns}, DType::kFloat, -8, 8);
  for (int64_t i = 0; float& w : weights.values<float>()) {
    const int64_t column = i % kColumns;
    int steps = static_cast<int>(std::floor(w));
    if (column < 8 && std::abs(steps) <= column) steps = 0;  // So that no single step shows.
    const float scale =
        std::round(scales.data<float>()[i++ / kColumns / kNibbleRows * kColumns + column]);
    w = static_cast<float>(steps) * (scale == 0 ? 1 : scale) / 4096;
  }
  ExpectPackedIn(Storage::kNibbles, weights, false);
  weights.values<float>().back() = 0.1F;
  ExpectPackedIn(Storage::kFloat, weights, false);
}

}  // namespace
}  // namespace ab::compute
