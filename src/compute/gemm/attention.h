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

// The same, where `score` multiplies some of the queries by all the keys.
using Scoring = FunctionRef<void(const Matrix<float>& queries, const Destination& scores)>;
using TermsFunction = float (*)(float* row, int64_t count);  // Such as SoftmaxTerms.
void Attend(const AttentionHead& head, Scoring score, TermsFunction terms, float* out,
            int64_t stride);

// And where `weigh` multiplies the softmax of their dense scores by the values. It may use them up.
using Weighing = FunctionRef<void(float* scores, int64_t rows, const Destination& results)>;
void AttendBy(const AttentionHead& head, Scoring score, Weighing weigh, float* out, int64_t stride);

}  // namespace ab::compute
