#include "compute/gemm/dot_products.h"

#include <algorithm>

#include "base/threads.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/gemm/dot_products.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// out[i] = row i of the matrix times the vector.
void DotRows(const Matrix<float>& matrix, const float* vector, float* out) {
  constexpr int kRows = 4;  // At once, to hide the latency and share the vector's loads.
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t length = matrix.columns;
  for (int64_t first = 0; first < matrix.rows; first += kRows) {
    const float* rows[kRows];
    hn::Vec<decltype(d)> sums[kRows];
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) {
      rows[r] = &matrix(std::min(first + r, matrix.rows - 1), 0);
      sums[r] = hn::Zero(d);
    }
    const auto add = [&](const auto& load) HWY_ATTR {
      const auto x = load(vector);
      HWY_UNROLL(4)
      for (int r = 0; r < kRows; ++r) sums[r] = hn::MulAdd(load(rows[r]), x, sums[r]);
    };
    int64_t k = 0;
    for (; k + lanes <= length; k += lanes) {
      add([&](const float* from) HWY_ATTR { return hn::LoadU(d, from + k); });
    }
    if (k < length)
      add([&](const float* from) HWY_ATTR { return LoadFirst(d, from + k, length - k); });
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) {
      if (first + r < matrix.rows) out[first + r] = hn::GetLane(hn::SumOfLanes(d, sums[r]));
    }
  }
}

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {
namespace {

// Applies the epilogue to sums that go along a row or down a column, and stores them.
void Finish(float* sums, int64_t count, const Destination& out, bool along_row) {
  const Epilogue& epilogue = out.epilogue;
  const int64_t step = along_row ? 1 : out.stride;
  for (int64_t i = 0; i < count; ++i) {
    if (epilogue.scale != nullptr) sums[i] *= epilogue.scale[along_row ? i : 0];
    if (epilogue.bias != nullptr) sums[i] += epilogue.bias[along_row ? i : 0];
    if (epilogue.residual != nullptr) sums[i] += epilogue.residual[i * step];
    if (epilogue.slopes != nullptr && sums[i] < 0) sums[i] *= epilogue.slopes[along_row ? i : 0];
  }
  Activate(epilogue.activation, sums, sums, count);
  for (int64_t i = 0; i < count; ++i) out.data[i * step] = sums[i];
}

}  // namespace

bool SuitsDotProducts(const Matrix<float>& a, const Matrix<float>& b) {
  // Adding up a sum's lanes costs as much as about this many elements of the other way.
  constexpr int64_t kDepthPerVector = 16;
  constexpr int64_t kMostVectors = 4;
  const int64_t vectors = std::min(a.rows, b.columns);
  return a.column_stride == 1 && b.row_stride == 1 && vectors <= kMostVectors &&
         a.columns >= vectors * kDepthPerVector;
}

void MultiplyByDotProducts(const Matrix<float>& a, const Matrix<float>& b, const Destination& out) {
  constexpr int64_t kBand = 16;  // Of `many`, which stays in cache while `few` pass.
  const bool few_rows = a.rows < b.columns;
  const Matrix<float> few = few_rows ? a : b.Transposed();
  const Matrix<float> many = few_rows ? b.Transposed() : a;
  const double cycles = static_cast<double>(few.rows) * (static_cast<double>(a.columns) / 8 + 8);
  ParallelFor(many.rows, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += kBand) {
      const Matrix<float> band = many.Block(first, 0, std::min(kBand, end - first), many.columns);
      for (int64_t i = 0; i < few.rows; ++i) {
        float sums[kBand];
        AB_DISPATCH(DotRows)(band, &few(i, 0), sums);
        Finish(sums, band.rows, few_rows ? out.At(i, first) : out.At(first, i), few_rows);
      }
    }
  });
}

}  // namespace ab::compute
#endif
