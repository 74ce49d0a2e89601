// Tensors of random numbers. Each function reads its stream exactly as TensorFlow does, so that a
// seed gives the same numbers.
#pragma once

#include "framework/site.h"
#include "ops/random/philox.h"

namespace ab {

// What a stateful op sets aside for each element. A rejection sampler has no bound of its own.
inline constexpr uint64_t kBlocksPerElement = 256;

using Distribution = void (*)(Philox stream, Tensor& out);

// These fill a tensor of any floating type.
void FillUniform(Philox stream, Tensor& out);  // In [0, 1).
void FillNormal(Philox stream, Tensor& out);
void FillTruncatedNormal(Philox stream, Tensor& out);  // In (-2, 2).

// These fill a tensor of 32- or 64-bit integers. The bounds are scalars of its type.
void FillBits(Philox stream, Tensor& out);
void FillBetween(Philox stream, const Tensor& low, const Tensor& high, Tensor& out);

// Fills each row of `out` with classes drawn from the softmax of that row of `logits`.
void FillCategories(Philox stream, const Tensor& logits, Tensor& out);
// The shape rule to go with it, for inputs that start with the logits and the number of samples.
void CategoriesShape(Inference& c);

}  // namespace ab
