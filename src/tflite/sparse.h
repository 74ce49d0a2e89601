#pragma once

#include "tflite/file.h"

namespace ab::tflite {

// The tensor of that shape whose kept elements are `values`. The others are stored as zero.
Tensor Densified(const Tensor& values, const fb::Sparsity& sparsity, const Shape& shape);

}  // namespace ab::tflite
