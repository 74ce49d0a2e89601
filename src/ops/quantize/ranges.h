// For ops with one range for a whole tensor, or one for each index along their `axis`.
#pragma once

#include <algorithm>

#include "base/memory.h"
#include "framework/site.h"

namespace ab {

// Those of input 0.
inline Shape ShapeOfRanges(const Site& site) {
  const int64_t axis = site.attrs().GetInt("axis");
  Require(axis >= -1, "'axis' is {}, but must be a dimension, or -1 for a single range", axis);
  return axis < 0 ? Shape{} : Shape{site.shape(0)[CheckedAxis(axis, site.shape(0).rank())]};
}

// visit(index, range) for some of the elements. `run` of them follow each other under one range.
template <class F>
void ForEachInRanges(int64_t begin, int64_t end, int64_t run, int64_t ranges, const F& visit) {
  for (int64_t i = begin; i < end;) {
    const int64_t range = i / run % ranges;
    for (const int64_t stop = std::min(end, RoundUp(i + 1, run)); i < stop; ++i) visit(i, range);
  }
}

}  // namespace ab
