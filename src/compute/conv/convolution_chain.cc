#include "compute/conv/convolution_chain.h"

#include <algorithm>

#include "base/threads.h"

namespace ab::compute {
namespace {

// In elements. Images up to this size for each thread stay in the L2 cache anyway.
constexpr int64_t kCachedImage = 64 << 10;
// A band is about this much of the widest image, but enough pixels to repay reading the filters.
constexpr int64_t kBandElements = 24 << 10;
constexpr int64_t kFewestBandPixels = 48;
// Lines at the ends of a thread's part are computed twice, so a part must not be thin.
constexpr int64_t kFewestLinesPerThread = 12;

int64_t InputLineSize(const ConvShape& shape) {
  return shape.window.width.input * shape.input_channels;
}

// In elements.
int64_t LargestImageBetween(std::span<const ConvStage> stages) {
  int64_t largest = 0;
  for (const ConvStage& stage : stages.subspan(1)) {
    largest = std::max(largest, stage.shape.window.input_lines() * InputLineSize(stage.shape));
  }
  return largest;
}

void ConvolveInTurn(std::span<const ConvStage> stages, const float* input, float* output) {
  const int64_t size = RoundUp(LargestImageBetween(stages), kAlignment);
  const Scratch<float> images(size * std::min<size_t>(2, stages.size() - 1));
  for (size_t i = 0; i < stages.size(); ++i) {
    float* result = i + 1 == stages.size() ? output : images.data() + i % 2 * size;
    Convolve(stages[i].shape, input, stages[i].filter, result, stages[i].epilogue);
    input = result;
  }
}

// Small images go by lines too if no line is then computed twice. The threads meet once and not
// after each stage, and what one of them makes stays on its core.
bool SavesWaiting(std::span<const ConvStage> stages, int threads) {
  const ConvShape& last = stages.back().shape;
  const int64_t pixels = last.window.output_pixels();
  // With fewer pixels than channels, it is better that each thread reads only part of the filter.
  return threads > 1 && stages.size() == 2 && last.window.is_identity() &&
         last.window.output_lines() >= 4 * threads && pixels >= last.output_channels &&
         ThreadsFor(GemmCycles(pixels, last.input_channels, last.output_channels)) == threads;
}

// One thread's pass down some of the output's lines. Each stage has a ring of its input's lines,
// which it has the stage before it fill as it needs them.
class Pipeline {
 public:
  Pipeline(std::span<const ConvStage> stages, const float* input, int64_t band)
      : stages_(stages), inputs_(stages.size()), memory_(LayOutRings(band)) {
    inputs_[0].ring = {input, InputLineSize(stages[0].shape)};
    float* next = memory_.data();
    for (Input& in : inputs_.span().subspan(1)) {
      in.ring.data = in.memory = next;
      next += SizeOf(in.ring);
    }
  }

  // `lines` are at most a band, within one image, and follow those of the call before.
  void Produce(Range lines, float* to) { Produce(stages_.size() - 1, lines, to); }

 private:
  struct Input {
    LineRing ring;
    float* memory;
    int64_t end;  // The lines before this one have been made.
  };

  static int64_t SizeOf(const LineRing& ring) {
    return RoundUp(ring.capacity * ring.line_size, kAlignment);
  }

  // Returns their total size.
  int64_t LayOutRings(int64_t lines) {
    int64_t size = 0;
    for (size_t i = stages_.size() - 1; i > 0; --i) {
      const WindowAxis& axis = stages_[i].shape.window.height;
      lines = std::min(axis.input, (lines - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1);
      inputs_[i] = {{nullptr, InputLineSize(stages_[i].shape), lines}, nullptr, 0};
      size += SizeOf(inputs_[i].ring);
    }
    return size;
  }

  void Produce(size_t index, Range lines, float* to) {
    const ConvStage& stage = stages_[index];
    const Window& window = stage.shape.window;
    if (index > 0) Fill(index, Needed(window.height, lines));
    Destination out{to, stage.shape.output_channels, stage.epilogue};
    if (out.epilogue.residual)
      out.epilogue.residual += lines.begin * window.width.output * out.stride;
    ConvolveLines(stage.shape, inputs_[index].ring, stage.filter, lines, out);
  }

  // From the first input line that the output lines span to the last, padding aside.
  static Range Needed(const WindowAxis& axis, Range lines) {
    const int64_t image = lines.begin / axis.output;
    const auto input_line = [&](int64_t line, int64_t tap, int64_t past) {
      const int64_t y = axis.InputAt(line - image * axis.output, tap) + past;
      return image * axis.input + std::clamp<int64_t>(y, 0, axis.input);
    };
    return {input_line(lines.begin, 0, 0), input_line(lines.end - 1, axis.taps - 1, 1)};
  }

  void Fill(size_t index, Range needed) {
    Input& in = inputs_[index];
    if (needed.begin >= in.end) in.ring.origin = in.end = needed.begin;
    while (in.end < needed.end) {
      const int64_t slot = in.ring.SlotOf(in.end);
      const int64_t count = std::min(needed.end - in.end, in.ring.capacity - slot);
      Produce(index - 1, {in.end, in.end + count}, in.memory + slot * in.ring.line_size);
      in.end += count;
    }
  }

  std::span<const ConvStage> stages_;
  Scratch<Input> inputs_;
  Scratch<float> memory_;
};

}  // namespace

void ConvolveChain(std::span<const ConvStage> stages, const float* input, float* output) {
  const ConvShape& last = stages.back().shape;
  const Window& window = last.window;
  const int64_t lines = window.output_lines();
  const int64_t largest = LargestImageBetween(stages);
  const int threads = ThreadLimit();
  const bool can_go_by_lines = std::ranges::all_of(
      stages, [](const ConvStage& stage) { return CanConvolveLines(stage.shape, stage.filter); });
  const bool saves_cache = largest > kCachedImage * threads &&
                           (threads == 1 || lines >= kFewestLinesPerThread * threads);
  if (!can_go_by_lines || !(saves_cache || SavesWaiting(stages, threads)))
    return ConvolveInTurn(stages, input, output);

  const int64_t height = window.height.output;
  const int64_t band = std::min(height, std::max(CeilDiv(kFewestBandPixels, window.width.output),
                                                 kBandElements / CeilDiv(largest, lines)));
  const int64_t parts = window.batch >= 4 * threads ? window.batch : threads;
  ParallelTasks(parts, [&](int64_t part) {
    const Range range = Part(lines, 1, parts, part);
    Pipeline pipeline(stages, input, band);
    for (int64_t line = range.begin; line < range.end;) {
      const int64_t end = std::min({line + band, range.end, RoundUp(line + 1, height)});
      pipeline.Produce({line, end}, output + line * window.width.output * last.output_channels);
      line = end;
    }
  });
}

}  // namespace ab::compute
