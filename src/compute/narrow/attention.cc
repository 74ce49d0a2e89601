#include "compute/narrow/attention.h"

#include <algorithm>

#include "compute/gemm/gemm_kernel.h"
#include "compute/narrow/convolution.h"
#include "compute/narrow/product.h"
#include "compute/reduce/softmax.h"

namespace ab::compute {
namespace {

// Keys have much in common, which would use up a byte's steps. The softmax is the same without it.
NarrowWeights PackKeys(const NarrowKernels& kernels, const Matrix<float>& keys) {
  const int64_t depth = keys.columns;
  const Scratch<float> rows(keys.rows * depth);
  ActiveGemmKernels().pack(keys, rows.data(), depth);
  const Scratch<float> mean(depth);
  std::ranges::fill(mean.span(), 0.0F);
  const float share = 1 / static_cast<float>(keys.rows);
  for (int64_t key = 0; key < keys.rows; ++key) {
    for (int64_t i = 0; i < depth; ++i) mean[i] += rows[key * depth + i] * share;
  }
  for (int64_t key = 0; key < keys.rows; ++key) {
    for (int64_t i = 0; i < depth; ++i) rows[key * depth + i] -= mean[i];
  }
  const Scratch<float> columns(rows.size());
  ActiveGemmKernels().pack(Matrix<float>{rows.data(), keys.rows, depth}.Transposed(),
                           columns.data(), keys.rows);
  return {kernels, Matrix<float>{columns.data(), depth, keys.rows}};
}

// The product does the softmax's last step, as it scales each row anyway.
void WeighInBFloats(const NarrowWeights& values, int64_t width, const float* scores, int64_t rows,
                    const Destination& results) {
  const int64_t keys = values.rows();
  const Scratch<ByteGrid> factors(rows);
  NarrowBlock block(values, {0, rows});
  for (int64_t row = 0; row < rows; ++row, scores += keys) {
    auto* terms = reinterpret_cast<uint16_t*>(block.row(row));
    factors[row] = {values.kernels().terms_to_bfloat16(scores, keys, terms)};
  }
  block.Multiply({factors.data(), 1}, {0, width}, {results});
}

}  // namespace

bool NarrowAttentionPays(const NarrowKernels& kernels, int64_t queries, int64_t keys,
                         int64_t depth) {
  // The keys are packed on each run, and only many queries repay that.
  return kernels.speed > 1 && queries >= 512 && keys >= 128 && depth >= 32 &&
         CanConvolveNarrow({{1}, depth, keys});
}

void AttendNarrow(const NarrowKernels& kernels, const AttentionHead& head, float* out,
                  int64_t stride) {
  const NarrowWeights keys = PackKeys(kernels, head.key);
  if (keys.fit() == NarrowWeights::Fit::kNone) return Attend(head, out, stride);
  const auto score = [&](const Matrix<float>& queries, const Destination& scores) {
    const Scratch<float> rows(queries.rows * queries.columns);
    ActiveGemmKernels().pack(queries, rows.data(), queries.columns);
    ConvolveNarrow({{queries.rows}, queries.columns, head.key.rows}, rows.data(), keys, {scores});
  };
  const auto halves = NarrowKernelsFor(NarrowType::kBFloat16);
  const ConvShape weighing{{1}, head.value.rows, head.value.columns};
  if (halves.empty() || !CanConvolveNarrow(weighing) || head.value.columns == 0)
    return Attend(head, score, RoughSoftmaxTerms, out, stride);
  const NarrowWeights values(*halves.front(), head.value);
  const auto weigh = [&](float* scores, int64_t rows, const Destination& results) {
    WeighInBFloats(values, head.value.columns, scores, rows, results);
  };
  AttendBy(head, score, weigh, out, stride);
}

}  // namespace ab::compute
