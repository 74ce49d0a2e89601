// XLA's descriptions of which axes play which part. Ops have them in the attribute
// `dimension_numbers`, as serialized messages.
#pragma once

#include <string>
#include <string_view>

#include "tensor/shape.h"

namespace ab::xla {

// A repeated field of integers, packed or not.
Dims IntegersOfField(std::string_view message, int number);
int64_t IntegerOfField(std::string_view message, int number);

// Throws INVALID_ARGUMENT unless all are different axes of this rank. Returns the others, in order.
Dims OtherAxes(int64_t rank, std::initializer_list<Dims> taken);

// How a gather reads windows, or a scatter writes them.
struct Indexing {
  static Indexing Parse(std::string_view message);
  std::string Serialize() const;

  Dims window_axes;     // Of the gathered tensor, or of the updates.
  Dims collapsed_axes;  // Of the operand. A window has one element along them, and no axis.
  Dims indexed_axes;    // Of the operand, one for each element of an index.
  int64_t index_axis;   // Of the indices. Their rank, if each is one number.
  Dims operand_batch_axes;
  Dims index_batch_axes;
};

struct DotAxes {
  static DotAxes Parse(std::string_view message);
  // For Einsum. The result has the batch, then the other axes of the left and of the right.
  std::string Equation(int left_rank, int right_rank) const;

  Dims left_summed;
  Dims right_summed;
  Dims left_batch{};
  Dims right_batch{};
};

}  // namespace ab::xla
