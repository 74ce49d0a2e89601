// Softmax of each row of a matrix of floats, on this thread. `out` may be `in`.
#pragma once

#include <cstdint>

namespace ab::compute {

void Softmax(const float* in, float* out, int64_t rows, int64_t columns);
void LogSoftmax(const float* in, float* out, int64_t rows, int64_t columns);

// Softmax of one row in place, but for the last step: it returns what all must be multiplied by.
float SoftmaxTerms(float* row, int64_t count);
// The same with the error of RoughExpOfNegative.
float RoughSoftmaxTerms(float* row, int64_t count);

}  // namespace ab::compute
