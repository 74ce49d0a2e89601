#include "ops/list/padding.h"

#include <algorithm>

#include "compute/copy/strided_copy.h"

namespace ab {

Tensor StackPadded(std::span<const Tensor> items, const Shape& shape, const Tensor& padding) {
  using compute::Layout;
  Shape padded = shape;
  for (int64_t& size : padded) size = std::max<int64_t>(size, 0);
  for (const Tensor& item : items) {
    Require(item.rank() == shape.rank(), "cannot pad {} to the shape {}", item, shape);
    for (int axis = 0; axis < item.rank(); ++axis) {
      if (shape[axis] != kUnknown && item.dim(axis) > shape[axis])
        throw DataLoss("cannot pad {} to the smaller shape {}", item, shape);
      padded[axis] = std::max(padded[axis], item.dim(axis));
    }
  }
  const DType type = padding.dtype();
  Tensor stacked(type, Concat({std::ssize(items)}, padded));
  if (stacked.size() == 0) return stacked;
  compute::StridedCopy(type, Layout::Repeated({stacked.size()}), Layout::Dense({stacked.size()}))(
      padding.bytes(), stacked.bytes());
  const Dims strides = padded.Strides();
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    const Shape& own = items[i].shape();
    compute::StridedCopy(type, Layout::Dense(own), {own, strides})(items[i].bytes(),
                                                                   stacked.Row(i).bytes());
  }
  return stacked;
}

}  // namespace ab
