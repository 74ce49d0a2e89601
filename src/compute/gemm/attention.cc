#include "compute/gemm/attention.h"

#include <algorithm>

#include "compute/gemm/gemm_kernel.h"
#include "compute/map/map.h"
#include "compute/reduce/softmax.h"

namespace ab::compute {
namespace {

// Room for a packed copy of a matrix, which is made only if it will be read often enough.
class PackedForNow {
 public:
  PackedForNow(const Matrix<float>& matrix, int64_t rows_of_a)
      : memory_(rows_of_a > kTileRows ? PackedSize(matrix.rows, matrix.columns) : 0),
        operand_(matrix) {
    if (memory_.size() == 0) return;
    PackRows(matrix, 0, matrix.rows, memory_.data());
    operand_ = {{memory_.data(), matrix.rows, matrix.columns}, true};
  }

  const RightOperand& operand() const { return operand_; }

 private:
  Scratch<float> memory_;
  RightOperand operand_;
};

// scores = scores * gate + mask.
void GateAndMask(const AttentionHead& head, Range rows, float* scores) {
  const int64_t keys = head.key.rows;
  const auto apply = [&](Map map, const Matrix<float>& operand) {
    const Loop loop = LoopOf(map);
    // Its row is contiguous, or one value for all keys.
    const unsigned repeated = operand.column_stride == 0 ? 0b10U : 0U;
    for (int64_t i = 0; i < rows.size(); ++i) {
      float* row = scores + i * keys;
      loop.run({{row, &operand(rows.begin + i, 0)}, row, keys, repeated});
    }
  };
  apply(Map::kMultiply, head.gate);
  apply(Map::kAdd, head.mask);
}

}  // namespace

void Attend(const AttentionHead& head, float* out, int64_t stride) {
  const PackedForNow key(head.key.Transposed(), head.query.rows);
  Attend(
      head,
      [&](const Matrix<float>& queries, const Destination& scores) {
        Gemm(queries, key.operand(), scores);
      },
      SoftmaxTerms, out, stride);
}

void Attend(const AttentionHead& head, Scoring score, TermsFunction terms, float* out,
            int64_t stride) {
  const PackedForNow value(head.value, head.query.rows);
  const int64_t keys = head.key.rows;
  const int64_t width = head.value.columns;
  const auto weigh = [&](float* scores, int64_t rows, const Destination& results) {
    if (keys < 8 * width) {
      Softmax(scores, scores, rows, keys);
      return Gemm({scores, rows, keys}, value.operand(), results);
    }
    // The results are far fewer than the scores, so they are what is scaled.
    const Scratch<float> factors(rows);
    for (int64_t row = 0; row < rows; ++row) factors[row] = terms(scores + row * keys, keys);
    Gemm({scores, rows, keys}, value.operand(), results);
    const Loop multiply = LoopOf(Map::kMultiply);
    for (int64_t row = 0; row < rows; ++row) {
      float* result = results.At(row, 0).data;
      multiply.run({{result, &factors[row]}, result, width, 0b10U});
    }
  };
  AttendBy(head, score, weigh, out, stride);
}

void AttendBy(const AttentionHead& head, Scoring score, Weighing weigh, float* out,
              int64_t stride) {
  // Scores that fit the L1 cache if there are few keys, but enough tiles to share each panel.
  constexpr int64_t kScoresAtOnce = 3 << 10;
  constexpr int64_t kFewestQueries = 4 * kTileRows;
  const int64_t queries = head.query.rows;
  const int64_t keys = head.key.rows;
  const int64_t blocks = CeilDiv(queries, std::max(kFewestQueries, kScoresAtOnce / keys));
  const Scratch<float> scales(keys);
  std::ranges::fill(scales.span(), head.scale);
  const size_t block_size = std::min(queries, RoundUp(CeilDiv(queries, blocks), kTileRows)) * keys;
  const Scratch<float> scores(block_size);

  // The epilogue adds the mask: as a bias if all queries have the same, otherwise as a residual.
  const bool is_gated = head.gate.data != nullptr;
  const Matrix<float> mask = is_gated ? Matrix<float>() : head.mask;
  const bool is_bias = mask.row_stride == 0 && mask.has_contiguous_rows();
  const bool is_dense = mask.row_stride == keys && mask.has_contiguous_rows();
  const Scratch<float> dense_mask(mask.data == nullptr || is_bias || is_dense ? 0 : block_size);

  for (int64_t block = 0; block < blocks; ++block) {
    const Range rows = Part(queries, kTileRows, blocks, block);
    Epilogue epilogue{.scale = head.scale == 1 ? nullptr : scales.data()};
    if (dense_mask.size() > 0) {
      ActiveGemmKernels().pack(mask.Block(rows.begin, 0, rows.size(), keys), dense_mask.data(),
                               keys);
      epilogue.residual = dense_mask.data();
    } else if (mask.data != nullptr) {
      (is_bias ? epilogue.bias : epilogue.residual) = &mask(rows.begin, 0);
    }
    score(head.query.Block(rows.begin, 0, rows.size(), head.query.columns),
          {scores.data(), keys, epilogue});
    if (is_gated) GateAndMask(head, rows, scores.data());
    weigh(scores.data(), rows.size(), {out + rows.begin * stride, stride});
  }
}

}  // namespace ab::compute
