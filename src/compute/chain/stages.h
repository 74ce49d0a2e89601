// The layers that a chain can be made of. Each takes one image of floats to another, either whole
// and on all threads, or some lines of one example on this thread.
#pragma once

#include <variant>

#include "compute/chain/join.h"
#include "compute/conv/convolution.h"
#include "compute/conv/pool.h"

namespace ab::compute {

struct StageLines {
  Window window;
  int64_t input_channels;
  int64_t output_channels;
  int64_t spread = 1;  // Each of the window's outputs is a square of pixels with this side.
  int64_t unit = 1;    // Lines are made in runs that begin at a multiple of it. 0: only whole.

  int64_t height() const { return window.height.output * spread; }
  int64_t width() const { return window.width.output * spread; }
  int64_t input_line_size() const { return window.width.input * input_channels; }
  int64_t line_size() const { return width() * output_channels; }
};

// In each MakeLines, `to` is at the first of the lines.
struct ConvStage {
  ConvShape shape;
  Filter filter;
  Epilogue epilogue;

  StageLines lines() const;
  void Make(const float* input, float* output) const;
  void MakeLines(const LineRing& input, Range lines, float* to) const;
};

struct PoolStage {
  Pooling pooling;
  Window window;
  int64_t channels;

  StageLines lines() const { return {window, channels, channels}; }
  void Make(const float* input, float* output) const;
  void MakeLines(const LineRing& input, Range lines, float* to) const;
};

// The input is one of the parts, whose own data is not read.
struct JoinStage {
  Window window;  // An identity.
  std::span<const JoinedPart> parts;
  int64_t place;         // The input's.
  Epilogue epilogue;     // With neither a residual nor slopes.
  int64_t scale_stride;  // From one example's scales to the next one's.

  StageLines lines() const;
  void Make(const float* input, float* output) const;
  void MakeLines(const LineRing& input, Range lines, float* to) const;
};

// DepthToSpace.
struct SpreadStage {
  Window window;  // The input's identity.
  int64_t side;
  int64_t channels;  // Of the output.

  StageLines lines() const { return {window, side * side * channels, channels, side}; }
  void Make(const float* input, float* output) const;
  void MakeLines(const LineRing& input, Range lines, float* to) const;
};

using ChainStage = std::variant<ConvStage, PoolStage, JoinStage, SpreadStage>;

}  // namespace ab::compute
