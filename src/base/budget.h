// A bound on the memory that the process holds in tensors, packed weights and working space.
#pragma once

#include <cstddef>

namespace ab {

// Zero: none. It starts as ANABRANCH_MEMORY_LIMIT says, and counts what is allocated while it is
// set.
void SetMemoryLimit(size_t bytes);

// Takes from the budget, and returns what is to be given back. Throws RESOURCE_EXHAUSTED.
size_t Charge(size_t bytes);
void Refund(size_t charged) noexcept;

// Our own code's `new` asks this first. So no container, in any op or reader, can be made larger
// than what is left of the budget.
void RequireRoom(size_t bytes);

}  // namespace ab
