#include "compute/chain/stages.h"

#include <algorithm>

#include "base/threads.h"

namespace ab::compute {
namespace {

// For the stages that do little more than copy.
template <class Stage>
void MakeEachLine(const Stage& stage, const float* input, float* output) {
  constexpr double kCyclesPerElement = 0.25;
  const StageLines all = stage.lines();
  ParallelFor(all.window.batch * all.height(),
              kCyclesPerElement * static_cast<double>(all.line_size()),
              [&](int64_t begin, int64_t end) {
                stage.MakeLines({input, all.input_line_size()}, {begin, end},
                                output + begin * all.line_size());
              });
}

}  // namespace

StageLines ConvStage::lines() const {
  return {shape.window, shape.input_channels, shape.output_channels, 1, LinesAtOnce(shape, filter)};
}

void ConvStage::Make(const float* input, float* output) const {
  Convolve(shape, input, filter, output, epilogue);
}

void ConvStage::MakeLines(const LineRing& input, Range lines, float* to) const {
  Destination out{to, shape.output_channels, epilogue};
  if (out.epilogue.residual)
    out.epilogue.residual += lines.begin * shape.window.width.output * out.stride;
  ConvolveLines(shape, input, filter, lines, out);
}

void PoolStage::Make(const float* input, float* output) const {
  Pool(pooling, window, channels, input, output);
}

void PoolStage::MakeLines(const LineRing& input, Range lines, float* to) const {
  PoolLines(pooling, window, channels, input, lines, to);
}

StageLines JoinStage::lines() const {
  int64_t channels = 0;
  for (const JoinedPart& part : parts) channels += part.channels;
  return {window, parts[place].channels, channels};
}

void JoinStage::Make(const float* input, float* output) const {
  MakeEachLine(*this, input, output);
}

void JoinStage::MakeLines(const LineRing& input, Range lines, float* to) const {
  const int64_t width = window.width.input;
  const int64_t channels = this->lines().output_channels;
  for (int64_t line = lines.begin; line < lines.end; ++line, to += width * channels) {
    Destination out{to, channels, epilogue};
    if (epilogue.scale != nullptr) out.epilogue.scale += line / window.height.input * scale_stride;
    JoinLine(parts, line, width, place, input[line], out);
  }
}

void SpreadStage::Make(const float* input, float* output) const {
  MakeEachLine(*this, input, output);
}

void SpreadStage::MakeLines(const LineRing& input, Range lines, float* to) const {
  const int64_t run = side * channels;
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const float* from = input[line / side] + line % side * run;
    for (int64_t x = 0; x < window.width.input; ++x)
      to = std::copy_n(from + x * side * run, run, to);
  }
}

}  // namespace ab::compute
