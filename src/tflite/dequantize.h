// From a file's narrow weights to the floats that they stand for. Large weights stay narrow: their
// floats are deferred, and there only to be packed.
#pragma once

#include "tflite/file.h"

namespace ab::tflite {

// With its axes in `order`, unless that is empty. The others take it too.
Tensor InOrder(const Tensor& tensor, const Dims& order);

Tensor Dequantized(const Tensor& stored, const fb::Quantization& quantization, const Dims& order,
                   bool is_symmetric = false);

Tensor WidenedHalves(const Tensor& stored, const Dims& order);

// Each `block` elements along the last axis have a scale, and a zero unless `zeros` is no tensor.
Tensor DequantizedBlocks(const Tensor& stored, const Tensor& scales, const Tensor& zeros,
                         int64_t block, const Dims& order);

}  // namespace ab::tflite
