#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "compute/simd/epilogue.h"
#include "compute/simd/matrix.h"

namespace ab::compute {

// One head of attention: softmax(query * key' * scale * gate + mask) * value.
struct AttentionHead {
  Matrix<float> query;  // [queries, depth]
  Matrix<float> key;    // [keys, depth]
  Matrix<float> value;  // [keys, any]
  Matrix<float> mask;   // [queries, keys]. May have no data.
  float scale;
  Matrix<float> gate{};  // Like the mask. With it, both have column strides of 0 or 1.
};

// Row i of the result goes to out + i * stride. Keeps the scores in the
// cache by taking a few queries at a time. There is at least one key.
void Attend(const AttentionHead& head, float* out, int64_t stride);

// The same, where `score` multiplies some of the queries by all the keys, and `weigh` multiplies
// their dense weights by the values.
using SomeRowsProduct = FunctionRef<void(const Matrix<float>& rows, const Destination& results)>;
void Attend(const AttentionHead& head, SomeRowsProduct score, float* out, int64_t stride);
void Attend(const AttentionHead& head, SomeRowsProduct score, SomeRowsProduct weigh, float* out,
            int64_t stride);

}  // namespace ab::compute
