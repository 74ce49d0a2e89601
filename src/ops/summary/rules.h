// What TF1's summary ops and the writers' share.
#pragma once

#include "framework/op.h"

namespace ab {

inline void RequireScalars(const Site& site, std::initializer_list<int> inputs) {
  for (const int input : inputs) site.shape(input, 0);
}

inline void RequireImages(const Site& site, int input) {
  const Shape shape = site.shape(input, 4);
  Require(shape[3] == kUnknown || shape[3] == 1 || shape[3] == 3 || shape[3] == 4,
          "the images are {}, but must have 1, 3 or 4 channels", shape);
}

inline void RequireSounds(const Site& site, int input) {
  const Shape& shape = site.shape(input);
  Require(shape.rank() == 2 || shape.rank() == 3,
          "the sounds are {}, but must be [batch, frames] or [batch, frames, channels]", shape);
}

inline std::string_view TextIn(const Call& call, int input) {
  return call.input(input).scalar<String>();
}

}  // namespace ab
