// What the ops on tensor lists share.
#pragma once

#include <string>

#include "framework/op.h"
#include "ops/list/containers.h"

namespace ab {

// Every list op keeps or passes on tensors.
Op DefineListOp(std::string definition);

// An element shape as ops encode it: a scalar -1 for an unknown rank, or sizes that may be -1.
Shape ElementShapeOf(const Tensor& encoded);
// The same for an input, as far as it is known.
Shape ElementShapeOf(const Site& site, int input);

// The attribute element_dtype.
DType ElementTypeOf(const Attrs& attrs);

// The list in input 0. Throws INVALID_ARGUMENT unless it holds `dtype`.
const TensorList& ListOf(const Call& call, DType dtype);

// A scalar input's value if it is a constant, otherwise kUnknown.
int64_t ScalarIfKnown(const Site& site, int input);

// All that a rule can tell of the shape of an item in the list in input 0, given also `promised`.
Shape ItemShape(const Site& site, const Shape& promised);

// The complete shape of `items` from `list`, which is also that of those that were never set.
Shape CommonShape(const TensorList& list, const Tensor& promised, std::span<const Tensor> items);

}  // namespace ab
