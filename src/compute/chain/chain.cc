#include "compute/chain/chain.h"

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

using Stages = std::span<const ChainStage>;

StageLines LinesOf(const ChainStage& stage) {
  return std::visit([](const auto& each) { return each.lines(); }, stage);
}

// In elements.
int64_t LargestImageBetween(Stages stages) {
  int64_t largest = 0;
  for (const ChainStage& stage : stages.subspan(1)) {
    const StageLines lines = LinesOf(stage);
    largest = std::max(largest, lines.window.input_pixels() * lines.input_channels);
  }
  return largest;
}

void RunInTurn(Stages stages, const float* input, float* output) {
  const int64_t size = RoundUp(LargestImageBetween(stages), kAlignment);
  const Scratch<float> images(size * std::min<size_t>(2, stages.size() - 1));
  for (size_t i = 0; i < stages.size(); ++i) {
    float* result = i + 1 == stages.size() ? output : images.data() + i % 2 * size;
    std::visit([&](const auto& stage) { stage.Make(input, result); }, stages[i]);
    input = result;
  }
}

// Whether each thread's part is thick enough for the lines that it shares with its neighbours.
bool HasLinesFor(Stages stages, int threads) {
  if (threads == 1) return true;
  const StageLines last = LinesOf(stages.back());
  if (last.window.batch * last.height() < kFewestLinesPerThread * threads) return false;
  // The lines that a stage makes twice where two parts meet.
  int64_t shared = 0;
  for (size_t i = stages.size() - 1; i > 0; --i) {
    const StageLines reader = LinesOf(stages[i]);
    const StageLines maker = LinesOf(stages[i - 1]);
    const WindowAxis& axis = reader.window.height;
    shared = CeilDiv(shared, reader.spread) * axis.stride + (axis.taps - 1) * axis.dilation + 1 -
             axis.stride;
    if (maker.unit == 1) continue;
    shared = RoundUp(std::max<int64_t>(shared, 0), 2 * maker.unit);
    if (6 * shared * (threads - 1) > maker.window.batch * maker.height()) return false;
  }
  return true;
}

// Small images go by lines too if no line is then computed twice. The threads meet once and not
// after each stage, and what one of them makes stays on its core.
bool SavesWaiting(Stages stages, int threads) {
  const StageLines last = LinesOf(stages.back());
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
  Pipeline(Stages stages, const float* input, int64_t band)
      : stages_(stages), states_(stages.size()), memory_(LayOutRings(band)) {
    states_[0].ring = {input, states_[0].lines.input_line_size()};
    float* next = memory_.data();
    for (State& state : states_.span().subspan(1)) {
      state.ring.data = state.memory = next;
      next += SizeOf(state.ring);
    }
  }

  // `lines` are at most a band, within one image, and follow those of the call before.
  void Produce(Range lines, float* to) { Produce(stages_.size() - 1, lines, to); }

 private:
  struct State {
    StageLines lines;
    int64_t band;  // The most lines that it makes at once.
    LineRing ring{};
    float* memory = nullptr;
    int64_t end = 0;  // The input's lines before this one have been made.
  };

  static int64_t SizeOf(const LineRing& ring) {
    return RoundUp(ring.capacity * ring.line_size, kAlignment);
  }

  // Returns their total size.
  int64_t LayOutRings(int64_t band) {
    int64_t size = 0;
    states_[stages_.size() - 1] = {LinesOf(stages_.back()), band};
    for (size_t i = stages_.size() - 1; i > 0; --i) {
      State& reader = states_[i];
      const WindowAxis& axis = reader.lines.window.height;
      const int64_t windows = CeilDiv(reader.band - 1, reader.lines.spread) + 1;
      const int64_t span = (windows - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
      const StageLines maker = LinesOf(stages_[i - 1]);
      const int64_t capacity = RoundUp(std::min(axis.input, span + maker.unit - 1), maker.unit);
      reader.ring = {nullptr, maker.line_size(), capacity};
      size += SizeOf(reader.ring);
      states_[i - 1] = {maker, std::min(capacity, RoundUp(windows * axis.stride, maker.unit))};
    }
    return size;
  }

  void Produce(size_t index, Range lines, float* to) {
    if (index > 0) Fill(index, Needed(states_[index].lines, lines));
    std::visit([&](const auto& stage) { stage.MakeLines(states_[index].ring, lines, to); },
               stages_[index]);
  }

  // From the first input line that the output lines span to the last, padding aside.
  static Range Needed(const StageLines& stage, Range lines) {
    const WindowAxis& axis = stage.window.height;
    const int64_t image = lines.begin / stage.height();
    const auto input_line = [&](int64_t line, int64_t tap, int64_t past) {
      const int64_t y = axis.InputAt(line / stage.spread - image * axis.output, tap) + past;
      return image * axis.input + std::clamp<int64_t>(y, 0, axis.input);
    };
    return {input_line(lines.begin, 0, 0), input_line(lines.end - 1, axis.taps - 1, 1)};
  }

  // Out to whole units of the stage's lines, which are within one image.
  static Range InUnits(const StageLines& stage, Range lines) {
    const int64_t top = lines.begin / stage.height() * stage.height();
    return {top + (lines.begin - top) / stage.unit * stage.unit,
            top + std::min(stage.height(), RoundUp(lines.end - top, stage.unit))};
  }

  void Fill(size_t index, Range needed) {
    if (needed.size() == 0) return;
    State& in = states_[index];
    const State& maker = states_[index - 1];
    needed = InUnits(maker.lines, needed);
    if (needed.begin >= in.end) in.ring.origin = in.end = needed.begin;
    while (in.end < needed.end) {
      const int64_t slot = in.ring.SlotOf(in.end);
      const int64_t count = std::min({needed.end - in.end, in.ring.capacity - slot, maker.band});
      Produce(index - 1, {in.end, in.end + count}, in.memory + slot * in.ring.line_size);
      in.end += count;
    }
  }

  Stages stages_;
  Scratch<State> states_;
  Scratch<float> memory_;
};

}  // namespace

void RunChain(Stages stages, const float* input, float* output) {
  const int64_t largest = LargestImageBetween(stages);
  const int threads = ThreadLimit();
  const bool can_go_by_lines =
      std::ranges::all_of(stages, [](const ChainStage& stage) { return LinesOf(stage).unit > 0; });
  if (!can_go_by_lines || !((largest > kCachedImage * threads && HasLinesFor(stages, threads)) ||
                            SavesWaiting(stages, threads)))
    return RunInTurn(stages, input, output);

  const StageLines last = LinesOf(stages.back());
  const int64_t batch = last.window.batch;
  const int64_t height = last.height();
  const int64_t band =
      RoundUp(std::min(height, std::max(CeilDiv(kFewestBandPixels, last.width()),
                                        kBandElements / CeilDiv(largest, batch * height))),
              last.unit);
  const int64_t parts = batch >= 4 * threads ? batch : threads;
  const int64_t units = CeilDiv(height, last.unit);
  const auto line_of = [&](int64_t unit) {
    return unit / units * height + unit % units * last.unit;
  };
  ParallelTasks(parts, [&](int64_t part) {
    const Range range = Part(batch * units, 1, parts, part);
    Pipeline pipeline(stages, input, band);
    for (int64_t line = line_of(range.begin); line < line_of(range.end);) {
      const int64_t end = std::min({line + band, line_of(range.end), RoundUp(line + 1, height)});
      pipeline.Produce({line, end}, output + line * last.line_size());
      line = end;
    }
  });
}

}  // namespace ab::compute
