// The folds that ops share, for each type.
#pragma once

#include "compute/reduce/reduce.h"
#include "tensor/dtype.h"

namespace ab {

// Each throws UNIMPLEMENTED for a type that it makes no sense for, or a 16-bit float.
compute::Reducer SumReducer(DType type);
compute::Reducer ProductReducer(DType type);
compute::Reducer MaxReducer(DType type);  // Of bools, whether any is true.
compute::Reducer MinReducer(DType type);  // Of bools, whether all are.

}  // namespace ab
