// Python's slicing, as StridedSlice and its kin encode it.
#pragma once

#include <cstdint>
#include <string>

#include "compute/copy/strided_copy.h"
#include "framework/call.h"
#include "framework/site.h"

namespace ab {

// Appends the attributes that every such op ends with.
std::string WithSliceMasks(const std::string& definition);

// A slice expression, applied to a shape.
class StridedSlice {
 public:
  // Each is a vector with `length` entries, or null if it is not known yet.
  struct Bounds {
    const Tensor* begin;
    const Tensor* end;
    const Tensor* strides;
    int64_t length;  // May be kUnknown.
  };

  struct Range {
    int64_t begin = 0;
    int64_t count = kUnknown;
    int64_t step = 1;
  };

  // From the three inputs that start at `first`. The first checks their shapes.
  static Bounds BoundsOf(const Site& site, int first);
  static Bounds BoundsOf(const Call& call, int first);

  // The rank of `input` and the length of `bounds` are known. Throws INVALID_ARGUMENT.
  StridedSlice(const Shape& input, const Bounds& bounds, const Attrs& masks);

  // Of the result, with new axes added and shrunk ones removed.
  const Shape& shape() const { return shape_; }

  // One for each axis of the input.
  const SmallVector<Range, 6>& ranges() const { return ranges_; }

  // Where the result lies in the input, whose shape and bounds must be fully known.
  compute::Layout Locate() const;

  // Writes `value`, broadcast to shape(), over the slice of `target`.
  void Assign(const Tensor& value, Tensor& target) const;

 private:
  void AddOutputAxis(const Range& range);

  Shape input_;
  SmallVector<Range, 6> ranges_;
  Shape shape_;
  Dims sources_;  // For each axis of the result, that of the input, or -1 if it is new.
};

}  // namespace ab
