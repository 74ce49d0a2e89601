// Ops that choose the range of one of TF1's quantized tensors.
#include <algorithm>
#include <cmath>

#include "ops/quantize/ranged.h"
#include "ops/quantize/ranges.h"

namespace ab {
namespace {

// How QuantizeV2 finds a value's level: round((clamp(value) - start) * per_unit - shift).
struct Encoding {
  float low;
  float high;
  float start = 0;
  float per_unit = 1;
  float shift = 0;
};

// The range is widened to hold zero, and to be wide enough to tell values apart.
Encoding ChooseEncoding(const Attrs& attrs, DType type, float low, float high) {
  Require(!(high < low), "'max_range' is {}, but must be at least 'min_range', {}", high, low);
  const float least_width =
      std::max({1.0F, std::abs(low), std::abs(high)}) * attrs.GetFloat("ensure_minimum_range");
  low = std::min(0.0F, low);
  high = std::max({0.0F, high, low + least_width});
  const LevelRange range(type, low, high);
  const auto count = static_cast<double>(range.highest() - range.lowest());
  if (attrs.GetString("mode") != "SCALED") {
    return {low, high, low, static_cast<float>(count / (high - low)),
            static_cast<float>(-range.lowest())};
  }
  const auto first = static_cast<float>(range.lowest() + (attrs.GetBool("narrow_range") ? 1 : 0));
  const auto last = static_cast<float>(range.highest());
  const auto per_unit_for = [](float level, float bound) {
    return level * bound > 0 ? level / bound : std::numeric_limits<float>::max();
  };
  const float per_unit = std::min(per_unit_for(first, low), per_unit_for(last, high));
  return {.low = first / per_unit, .high = last / per_unit, .per_unit = per_unit};
}

void Quantize(Call& call) {
  const Attrs& attrs = call.attrs();
  const Tensor& input = call.input(0);
  const DType type = call.output(0).dtype();
  std::vector<Encoding> encodings;
  for (int64_t i = 0; i < call.input(1).size(); ++i) {
    encodings.push_back(ChooseEncoding(attrs, type, call.input(1).data<float>()[i],
                                       call.input(2).data<float>()[i]));
    call.output(1).data<float>()[i] = encodings[i].low;
    call.output(2).data<float>()[i] = encodings[i].high;
  }
  if (attrs.GetString("mode") == "MIN_FIRST") {
    const LevelRange range(type, encodings[0].low, encodings[0].high);
    return NarrowLevels(range.Encode(input), call.output(0));
  }
  const LevelRange all(type, 0, 0);
  const bool to_even = attrs.GetString("round_mode") == "HALF_TO_EVEN";
  const bool adds_half = attrs.GetString("mode") == "MIN_COMBINED" && all.lowest() == 0;
  const auto axis = static_cast<int>(attrs.GetInt("axis"));
  Tensor levels(DType::kInt32, input.shape());
  ForEachInRanges(0, input.size(), input.shape().num_elements(axis + 1, input.rank()),
                  std::ssize(encodings), [&](int64_t i, int64_t range) {
                    const auto [low, high, start, per_unit, shift] = encodings[range];
                    const float value = std::max(std::min(input.data<float>()[i], high), low);
                    const float place = (value - start) * per_unit - shift;
                    const float whole = to_even     ? std::rint(place)
                                        : adds_half ? std::trunc(place + 0.5F)
                                                    : std::round(place);
                    levels.data<int32_t>()[i] = Saturated(whole, all.lowest(), all.highest());
                  });
  NarrowLevels(levels, call.output(0));
}

void QuantizeShape(Inference& c) {
  SameShape(c);
  const std::string& mode = c.attrs().GetString("mode");
  Require(mode == "SCALED" || c.attrs().GetString("round_mode") != "HALF_TO_EVEN",
          "only the mode SCALED can round halves to even");
  const Shape ranges = ShapeOfRanges(c);
  if (ranges.is_scalar()) return RangeShapes(c, 1);
  if (mode == "MIN_FIRST") throw Unimplemented("the mode MIN_FIRST has no range for each channel");
  for (const int i : {1, 2}) c.SetShape(i, Merge(c.partial_shape(i), ranges));
}

const Op kQuantizeV2 =
    Define(
        "QuantizeV2(input: float, min_range: float, max_range: float) -> (output: T, "
        "output_min: float, output_max: float) where T: quantized; "
        "mode: {'MIN_COMBINED', 'MIN_FIRST', 'SCALED'} = 'MIN_COMBINED'; "
        "round_mode: {'HALF_AWAY_FROM_ZERO', 'HALF_TO_EVEN'} = 'HALF_AWAY_FROM_ZERO'; "
        "narrow_range: bool = false; axis: int = -1; ensure_minimum_range: float = 0.01")
        .Shape(QuantizeShape)
        .Kernel(Quantize);

// The range that the sums in input 0 really use, from zero or below.
LevelRange UsedRange(const Call& call) {
  RequireLevels(call.input(0).dtype(), DType::kQInt32);
  const LevelRange range(call, 0, 1, 2);
  int32_t least = INT32_MAX;
  int32_t greatest = INT32_MIN;
  for (const int32_t level : call.input(0).values<int32_t>()) {
    least = std::min(least, level);
    greatest = std::max(greatest, level);
  }
  return {DType::kQUInt8, std::min(0.0F, range.ValueOf(least)), range.ValueOf(greatest)};
}

// In fixed point, with 16 bits after it.
void SumsToBytes(Call& call, const LevelRange& to) {
  RequireLevels(call.input(0).dtype(), DType::kQInt32);
  RequireLevels(call.output(0).dtype(), DType::kQUInt8);
  constexpr int kOne = 1 << 16;
  const auto fixed = [](double x) {
    return static_cast<int64_t>(std::fmin(std::fmax(x, -0x1p60), 0x1p60));
  };
  const LevelRange from(call, 0, 1, 2);
  int64_t factor = 0;
  int64_t offset = kOne / 2;
  if (const float width = to.high() - to.low(); width != 0) {
    const auto middle = static_cast<float>((from.low() + from.high()) / 2.0);
    factor = fixed(255.0 * kOne * (from.high() - from.low()) / width);
    offset += fixed(middle * static_cast<float>(255.0 / width) * kOne) -
              fixed(std::round(kOne * (to.low() * 255.0) / width));
  }
  std::ranges::transform(
      call.input(0).values<int32_t>(), call.output(0).data<uint8_t>(), [=](int64_t level) {
        const auto scaled = static_cast<int64_t>(static_cast<uint64_t>(level) * factor);
        return static_cast<uint8_t>(std::clamp<int64_t>(((scaled >> 32) + offset) >> 16, 0, 255));
      });
  to.Report(call);
}

Op DefineShrinking(std::string_view name, std::string_view more_inputs) {
  return Define(fmt::format("{}(input: Tinput, input_min: float, input_max: float{}) -> (output: "
                            "out_type, output_min: float, output_max: float) where "
                            "Tinput: quantized; out_type: quantized",
                            name, more_inputs))
      .Shape([](Inference& c) {
        SameShape(c);
        RangeShapes(c, 1);
      });
}

const Op kQuantizeDownAndShrinkRange =
    DefineShrinking("QuantizeDownAndShrinkRange", "").Kernel([](Call& call) {
      SumsToBytes(call, UsedRange(call));
    });

const Op kRequantize =
    DefineShrinking("Requantize", ", requested_output_min: float, requested_output_max: float")
        .Kernel([](Call& call) {
          const float low = call.input(3).scalar<float>();
          const float high = call.input(4).scalar<float>();
          Require(low <= 0 && high >= low,
                  "the requested range is from {} to {}, but must start at or below zero and rise",
                  low, high);
          SumsToBytes(call, {DType::kQUInt8, low, high});
        });

const Op kRequantizationRange =
    Define(
        "RequantizationRange(input: Tinput, input_min: float, input_max: float) -> "
        "(output_min: float, output_max: float) where Tinput: quantized")
        .Shape([](Inference& c) { RangeShapes(c, 1); })
        .Kernel([](Call& call) {
          const LevelRange used = UsedRange(call);
          call.output(0).scalar<float>() = used.low();
          call.output(1).scalar<float>() = used.high();
        });

}  // namespace
}  // namespace ab
