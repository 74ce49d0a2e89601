#include "ops/quantize/symmetric.h"

#include <algorithm>
#include <cmath>

#include "base/threads.h"
#include "framework/op.h"
#include "framework/prepared.h"
#include "ops/quantize/ranges.h"

namespace ab {
namespace {

void QuantizeAndDequantizeShape(Inference& c) {
  SameShape(c);
  if (c.num_inputs() > 3) c.shape(3, 0);
  const Shape ranges = ShapeOfRanges(c);
  if (!c.attrs().GetBool("range_given")) return;
  for (const int input : {1, 2}) {
    Require(Compatible(c.partial_shape(input), ranges), "'{}' is {}, but must be {}",
            c.input_name(input), c.partial_shape(input), ranges);
  }
}

template <class T>
void QuantizeAndDequantize(Call& call) {
  const Attrs& attrs = call.attrs();
  const int64_t bits = call.num_inputs() > 3 ? call.input(3).ToInteger() : attrs.GetInt("num_bits");
  const int most_bits = attrs.GetBool("signed_input") ? 61 : 62;
  Require(bits >= 1 && bits <= most_bits, "'num_bits' is {}, but must be from 1 to {}", bits,
          most_bits);
  const Tensor& input = call.input(0);
  const T* x = input.data<T>();
  const int axis = static_cast<int>(attrs.GetInt("axis"));
  const int64_t ranges = axis < 0 ? 1 : input.dim(axis);
  const int64_t run = input.shape().num_elements(axis + 1, input.rank());

  const bool is_given = attrs.GetBool("range_given");
  std::vector<T> lows(ranges, std::numeric_limits<T>::infinity());
  std::vector<T> highs(ranges, -std::numeric_limits<T>::infinity());
  if (is_given) {
    std::ranges::copy(call.input(1).values<T>(), lows.begin());
    std::ranges::copy(call.input(2).values<T>(), highs.begin());
  } else {
    ForEachInRanges(0, input.size(), run, ranges, [&](int64_t i, int64_t range) {
      lows[range] = std::min(lows[range], x[i]);
      highs[range] = std::max(highs[range], x[i]);
    });
  }
  std::vector<SymmetricSteps<T>> steps;
  for (int64_t i = 0; i < ranges; ++i) {
    Require(!is_given || lows[i] <= highs[i], "'input_min' is {}, but must be at most {}", lows[i],
            highs[i]);
    steps.emplace_back(attrs, bits, lows[i], highs[i]);
  }

  const bool rounds_up = attrs.Has("round_mode") && attrs.GetString("round_mode") == "HALF_UP";
  T* y = call.output(0).data<T>();
  ParallelFor(input.size(), 8, [&](int64_t begin, int64_t end) {
    ForEachInRanges(begin, end, run, ranges, [&](int64_t i, int64_t range) {
      const SymmetricSteps<T>& s = steps[range];
      const T place =
          (is_given ? std::max(std::min(x[i], s.greatest), s.least) : x[i]) * s.per_unit;
      y[i] = (rounds_up ? std::floor(place + T{0.5}) : std::rint(place)) * s.size;
    });
  });
}

Op DefineQuantizeAndDequantize(std::string_view version, std::string_view more_inputs,
                               std::string_view attrs) {
  return Define(fmt::format("QuantizeAndDequantize{}(input: T, input_min: T, input_max: T{}) -> "
                            "(output: T) where T: floating; signed_input: bool = true; {}; "
                            "narrow_range: bool = false; axis: int = -1",
                            version, more_inputs, attrs))
      .Shape(QuantizeAndDequantizeShape)
      .Kernel<Floats>([]<class T>(Call& call) { QuantizeAndDequantize<T>(call); });
}

constexpr std::string_view kWithBitsAndMode =
    "num_bits: int = 8; range_given: bool = false; round_mode: {'HALF_TO_EVEN', 'HALF_UP'} = "
    "'HALF_TO_EVEN'";

const Op kQuantizeAndDequantizeV2 = DefineQuantizeAndDequantize("V2", "", kWithBitsAndMode);
const Op kQuantizeAndDequantizeV3 =
    DefineQuantizeAndDequantize("V3", ", num_bits: int32", "range_given: bool = true");
const Op kQuantizeAndDequantizeV4 = DefineQuantizeAndDequantize("V4", "", kWithBitsAndMode);

// The first version has its range in attributes.
const Op kQuantizeAndDequantize =
    Define(
        "QuantizeAndDequantize(input: T) -> (output: T) where signed_input: bool = true; "
        "num_bits: int = 8; range_given: bool = false; input_min: float = 0; input_max: float = 0; "
        "T: floating")
        .Shape(SameShape)
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          std::vector<Tensor> inputs = {call.input(0)};
          for (const char* bound : {"input_min", "input_max"}) {
            inputs.push_back(RunOnce("Cast", {Tensor::Scalar(call.attrs().GetFloat(bound))},
                                     {{"DstT", inputs[0].dtype()}})[0]);
          }
          call.SetOutput(0, RunOnce("QuantizeAndDequantizeV2", inputs, call.attrs())[0]);
        });

// The gradient passes where the input was in range. The range itself gets none.
const Op kQuantizeAndDequantizeV4Grad =
    Define(
        "QuantizeAndDequantizeV4Grad(gradients: T, input: T, input_min: T, input_max: T) -> "
        "(input_backprop: T, input_min_backprop: T, input_max_backprop: T) where T: floating; "
        "axis: int = -1")
        .Shape([](Inference& c) {
          c.SetShape(0, Merge(c.partial_shape(0), c.partial_shape(1)));
          const Shape ranges = ShapeOfRanges(c);
          for (const int i : {1, 2}) c.SetShape(i, Merge(c.partial_shape(i + 1), ranges));
        })
        .Kernel<Floats>([]<class T>(Call& call) {
          const Tensor& input = call.input(1);
          const auto axis = static_cast<int>(call.attrs().GetInt("axis"));
          ForEachInRanges(0, input.size(), input.shape().num_elements(axis + 1, input.rank()),
                          call.input(2).size(), [&](int64_t i, int64_t range) {
                            const T x = input.data<T>()[i];
                            const bool is_inside = x >= call.input(2).data<T>()[range] &&
                                                   x <= call.input(3).data<T>()[range];
                            call.output(0).data<T>()[i] = call.input(0).data<T>()[i] * is_inside;
                          });
          for (const int i : {1, 2}) FillWithZeros(call.output(i));
        });

}  // namespace
}  // namespace ab
