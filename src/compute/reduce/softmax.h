// Softmax of each row of a matrix of floats, on this thread. `out` may be `in`.
#pragma once

#include <cstdint>

namespace ab::compute {

void Softmax(const float* in, float* out, int64_t rows, int64_t columns);
void LogSoftmax(const float* in, float* out, int64_t rows, int64_t columns);

}  // namespace ab::compute
