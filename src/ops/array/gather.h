// Gathering, for the ops on tensors and for those on variables. The shape functions check their
// arguments, which may be partly known. The others expect an output of that shape.
#pragma once

#include <cstdint>
#include <span>

#include "framework/gradient.h"
#include "ops/array/indices.h"

namespace ab {

// Both may count from the end: `axis` of the params' dimensions, `batch_dims` of the indices'.
struct GatherAxes {
  int64_t axis = 0;
  int64_t batch_dims = 0;
};

Shape GatherShape(const Shape& params, const Shape& indices, GatherAxes axes);
void Gather(const Tensor& params, const Tensor& indices, GatherAxes axes, Tensor& output);

// The same for indices that are in range already, with no batch dimensions.
void Gather(const Tensor& params, std::span<const int64_t> indices, int axis, Tensor& output);

Shape GatherNdShape(const Shape& params, const Shape& indices);
void GatherNd(const Tensor& params, const Tensor& indices, BadIndices policy, Tensor& output);

Symbols GatherNdGradient(const Backward& b);

}  // namespace ab
