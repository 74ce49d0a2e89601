// A row is an index of the first dimension. Scalars have no rows, and go to every batch whole.
#pragma once

#include <span>
#include <vector>

#include "runtime/model/model.h"

namespace ab::train {

// Throws INVALID_ARGUMENT unless there are inputs with rows, and all have as many.
int64_t CountRows(std::span<const NamedInput> inputs);

// Copies of these rows, in this order.
Tensor GatherRows(const Tensor& tensor, std::span<const int64_t> rows);
std::vector<NamedInput> GatherRows(std::span<const NamedInput> inputs,
                                   std::span<const int64_t> rows);

}  // namespace ab::train
