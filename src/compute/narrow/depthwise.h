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
  bool has_quads_;               // A word has the taps of four lines, and otherwise of two.
  std::vector<uint32_t> words_;  // [slab of channels, a word's lines, tap of a line, channel]
};

}  // namespace ab::compute
