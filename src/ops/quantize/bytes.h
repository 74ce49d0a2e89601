// The compiler keeps a quantized model's activations as tensors of uint8. An op finds the grid of
// such an input in its attributes `input_scale` and `input_zero`, and that of an output in
// `rounding`.
#pragma once

#include "compute/narrow/bytes.h"
#include "format/proto/attrs.h"

namespace ab {

compute::ByteGrid InputGridOf(const Attrs& attrs, std::string_view input = "input");

// Both run on all threads.
void FloatsToBytes(const Tensor& floats, const compute::Rounding& rounding, Tensor& bytes);
void FloatsFromBytes(const Tensor& bytes, compute::ByteGrid grid, Tensor& floats);

}  // namespace ab
