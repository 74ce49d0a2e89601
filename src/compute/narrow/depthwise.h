#pragma once

#include <vector>

#include "compute/conv/convolution.h"
#include "compute/narrow/finish.h"

namespace ab::compute {

// A depthwise convolution of bytes, with one output for each channel. Its weights have a row for
// each tap.
class ByteDepthwise {
 public:
  static bool Serves(const ConvShape& shape);

  ByteDepthwise(const ConvShape& shape, const NarrowWeights& weights);

  void Run(Bytes input, const NarrowWeights& weights, const NarrowOutput& out) const;

 private:
  ConvShape shape_;
  // One of these is empty.
  std::vector<uint32_t> quads_;
  std::vector<uint32_t> pairs_;  // [slab of channels, pair of lines, tap of a line, channel]
};

}  // namespace ab::compute
