// Ops between floats and the evenly spaced levels that integers stand for.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/memory.h"
#include "base/threads.h"
#include "compute/map/map.h"
#include "framework/op.h"
#include "ops/quantize/levels.h"

namespace ab {
namespace {

// Level q stands for (q + shift) * scale + offset.
struct Decoding {
  float shift = 0;
  float scale = 1;
  float offset = 0;
};

// For the levels from `lowest` to `highest` and the floats from `low` to `high`.
Decoding ChooseDecoding(const Attrs& attrs, double lowest, double highest, float low, float high) {
  const std::string& mode = attrs.GetString("mode");
  if (mode == "SCALED") {  // Zero is exact, and the range is widened to fit.
    const float scale = high / static_cast<float>(highest);
    if (lowest == 0) return {.scale = scale};
    const auto first = static_cast<float>(attrs.GetBool("narrow_range") ? lowest + 1 : lowest);
    return {.scale = std::max(low / first, scale)};
  }
  const auto scale = static_cast<float>((high - low) / (highest - lowest));
  const auto shift = static_cast<float>(-lowest);
  if (mode == "MIN_COMBINED" || low == high) return {shift, scale, low};
  return {.scale = scale, .offset = std::round(low / scale) * scale + shift * scale};
}

void DequantizeShape(Inference& c) {
  SameShape(c);
  const int64_t axis = c.attrs().GetInt("axis");
  Require(axis >= -1, "'axis' is {}, but must be a dimension, or -1 for a single range", axis);
  const int64_t ranges = axis < 0 ? 1 : c.shape(0)[CheckedAxis(axis, c.shape(0).rank())];
  for (const int input : {1, 2}) {
    const Shape& shape = c.partial_shape(input);
    Require(axis < 0 ? Compatible(shape.num_elements(), 1) : Compatible(shape, Shape{ranges}),
            "'{}' is {}, but must be {}", c.input_name(input), shape,
            axis < 0 ? Shape{} : Shape{ranges});
  }
}

template <class T>
void Dequantize(Call& call) {
  const Tensor& input = call.input(0);
  const int64_t ranges = call.input(1).size();
  const Scratch<Decoding> decodings(ranges);
  for (int64_t i = 0; i < ranges; ++i) {
    decodings[i] =
        ChooseDecoding(call.attrs(), std::numeric_limits<T>::min(), std::numeric_limits<T>::max(),
                       call.input(1).data<float>()[i], call.input(2).data<float>()[i]);
  }
  // The elements that follow each other under one range.
  const int64_t run =
      input.shape().num_elements(static_cast<int>(call.attrs().GetInt("axis")) + 1, input.rank());
  const T* levels = input.data<T>();
  float* out = call.output(0).data<float>();
  ParallelFor(input.size(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end;) {
      const auto [shift, scale, offset] = decodings[i / run % ranges];
      for (const int64_t stop = std::min(end, RoundUp(i + 1, run)); i < stop; ++i) {
        out[i] = (static_cast<float>(levels[i]) + shift) * scale + offset;
      }
    }
  });
}

Kernel PrepareDequantize(const Site& site) {
  switch (site.dtype(0)) {
    case DType::kQInt8:
      return Dequantize<int8_t>;
    case DType::kQUInt8:
      return Dequantize<uint8_t>;
    case DType::kQInt16:
      return Dequantize<int16_t>;
    case DType::kQUInt16:
      return Dequantize<uint16_t>;
    default:
      return Dequantize<int32_t>;
  }
}

const Op kDequantize =
    Define(
        "Dequantize(input: T, min_range: float, max_range: float) -> (output: dtype) where "
        "T: quantized; mode: {'MIN_COMBINED', 'MIN_FIRST', 'SCALED'} = 'MIN_COMBINED'; "
        "narrow_range: bool = false; axis: int = -1; dtype: {bfloat16, float} = float")
        .Shape(DequantizeShape)
        .ComputesInFloat()
        .Prepare(PrepareDequantize);

// Rounds input 0, `row` elements at a time. levels_of(column) gives an element's levels.
template <Scaling kScaling, class F>
void RoundToLevels(Call& call, int64_t row, const F& levels_of) {
  const compute::Loop floor = compute::LoopOf(compute::Map::kFloor);
  const int64_t size = call.input(0).size();
  ParallelFor(CeilDiv(size, row), 2.0 * row, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * row; first < end * row; first += row) {
      const int64_t count = std::min(row, size - first);
      const float* x = call.input(0).data<float>() + first;
      float* y = call.output(0).data<float>() + first;
      for (int64_t i = 0; i < count; ++i) y[i] = levels_of(i).template Place<kScaling>(x[i]);
      floor.run({.in = {y}, .out = y, .count = count});
      for (int64_t i = 0; i < count; ++i) y[i] = levels_of(i).Value(y[i]);
    }
  });
}

template <Scaling kScaling>
void RoundToRange(Call& call, float low, float high) {
  constexpr int64_t kRow = 2048;  // Stays in L1 across the three passes.
  const Levels levels(call.attrs(), low, high);
  RoundToLevels<kScaling>(call, kRow, [levels](int64_t /*column*/) { return levels; });
}

void RoundToChannelRanges(Call& call) {
  const std::span<const float> lows = call.input(1).values<float>();
  const std::span<const float> highs = call.input(2).values<float>();
  const Scratch<Levels> levels(lows.size());
  for (size_t i = 0; i < lows.size(); ++i) levels[i] = Levels(call.attrs(), lows[i], highs[i]);
  RoundToLevels<Scaling::kMultiply>(call, std::ssize(lows),
                                    [&](int64_t column) { return levels[column]; });
}

// `start` is the definition up to the attributes that all have.
Op DefineFakeQuant(const std::string& start, void (*check_range)(const Site&)) {
  return Define(start + "num_bits: int = 8; narrow_range: bool = false")
      .Shape([check_range](Inference& c) {
        const int64_t bits = c.attrs().GetInt("num_bits");
        Require(bits >= 2 && bits <= 16, "'num_bits' is {}, but must be from 2 to 16", bits);
        SameShape(c);
        check_range(c);
      });
}

void CheckRangeAttrs(const Site& site) {
  const float low = site.attrs().GetFloat("min");
  const float high = site.attrs().GetFloat("max");
  Require(low < high, "'min' is {}, but must be less than 'max', {}", low, high);
}

const Op kFakeQuantWithMinMaxArgs =
    DefineFakeQuant(
        "FakeQuantWithMinMaxArgs(inputs: float) -> (outputs: float) where min: float = -6; "
        "max: float = 6; ",
        CheckRangeAttrs)
        .Kernel([](Call& call) {
          RoundToRange<Scaling::kMultiply>(call, call.attrs().GetFloat("min"),
                                           call.attrs().GetFloat("max"));
        });

const std::string kWithRangeInputs =
    "(inputs: float, min: float, max: float) -> (outputs: float) where ";

void CheckScalarRange(const Site& site) {
  site.shape(1, 0);
  site.shape(2, 0);
}

const Op kFakeQuantWithMinMaxVars =
    DefineFakeQuant("FakeQuantWithMinMaxVars" + kWithRangeInputs, CheckScalarRange)
        .Kernel([](Call& call) {
          RoundToRange<Scaling::kDivide>(call, call.input(1).scalar<float>(),
                                         call.input(2).scalar<float>());
        });

void CheckChannelRanges(const Site& site) {
  const Shape& inputs = site.shape_of_rank_at_least(0, 1);
  for (const int input : {1, 2}) {
    Require(Compatible(site.shape(input, 1)[0], inputs.back()),
            "'{}' is {}, but must have an entry for each channel of {}", site.input_name(input),
            site.shape(input, 1), inputs);
  }
}

const Op kFakeQuantWithMinMaxVarsPerChannel =
    DefineFakeQuant("FakeQuantWithMinMaxVarsPerChannel" + kWithRangeInputs, CheckChannelRanges)
        .Kernel(RoundToChannelRanges);

}  // namespace
}  // namespace ab
