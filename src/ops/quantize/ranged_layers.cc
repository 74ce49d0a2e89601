// Ops that move, clamp or blend the levels of TF1's quantized tensors.
#include <algorithm>
#include <cmath>
#include <optional>

#include "framework/prepared.h"
#include "ops/conv/geometry.h"
#include "ops/quantize/ranged.h"

namespace ab {
namespace {

// The shape that a plain op gives for the first `count` inputs.
Shape ShapeAsOf(std::string_view op, const Inference& c, int count) {
  std::vector<const Fact*> facts(count);
  std::vector<DType> types(count);
  for (int i = 0; i < count; ++i) std::tie(facts[i], types[i]) = std::pair(&c.fact(i), c.dtype(i));
  return Infer(*InstantiateFor(GetOp(op), types, {}), facts).outputs[0].shape;
}

// The last two inputs are the range of output 0 too.
void KeepRange(Call& call) {
  for (const int i : {1, 2})
    call.output(i).scalar<float>() = call.input(call.num_inputs() - 3 + i).scalar<float>();
}

Op DefineRectifier(const std::string& name, std::optional<float> ceiling) {
  return Define(name +
                "(features: Tinput, min_features: float, max_features: float) -> (activations: "
                "out_type, min_activations: float, max_activations: float) where "
                "Tinput: quantized; out_type: quantized = quint8")
      .Shape([](Inference& c) {
        SameShape(c);
        RangeShapes(c, 1);
      })
      .Kernel([ceiling](Call& call) {
        RequireLevels(call.output(0).dtype(), call.input(0).dtype());
        const LevelRange range(call, 0, 1, 2);
        const int32_t low = range.Clamped(range.LevelOf(0));
        const int32_t high = ceiling ? range.Clamped(range.LevelOf(*ceiling)) : INT32_MAX;
        Tensor levels = WidenedLevels(call.input(0));
        for (int32_t& level : levels.values<int32_t>())
          level = std::min(std::max(level, low), high);
        NarrowLevels(levels, call.output(0));
        KeepRange(call);
      });
}

const Op kQuantizedRelu = DefineRectifier("QuantizedRelu", std::nullopt);
const Op kQuantizedRelu6 = DefineRectifier("QuantizedRelu6", 6);

// A mean is rounded down. One that is whole may come out of a float a little below that.
Op DefineQuantizedPool(const std::string& plain) {
  return Define("Quantized" + plain +
                "(input: T, min_input: float, max_input: float) -> (output: T, min_output: float, "
                "max_output: float) where T: quantized; ksize: list(int); strides: list(int); "
                "padding: {'SAME', 'VALID'}")
      .Shape([](Inference& c) {
        RangeShapes(c, 1);
        const WindowAttrs window(c.attrs(), 2);
        const Shape taps = window.SpatialEntries("ksize", Dims(c.attrs().GetInts("ksize")));
        c.SetShape(0, window.OutputShape(c.shape(0, 4), taps, c.shape(0, 4)[3]));
      })
      .Kernel([plain](Call& call) {
        RequireLevels(call.input(0).dtype(), DType::kQUInt8);
        Tensor levels(DType::kDouble, call.input(0).shape());
        std::ranges::copy(call.input(0).values<uint8_t>(), levels.data<double>());
        Attrs attrs = call.attrs();
        attrs.Erase("T");
        const Tensor pooled = RunOnce(plain, {levels}, attrs)[0];
        std::ranges::transform(pooled.values<double>(), call.output(0).data<uint8_t>(),
                               [](double level) { return static_cast<uint8_t>(level + 1e-10); });
        KeepRange(call);
      });
}

const Op kQuantizedMaxPool = DefineQuantizedPool("MaxPool");
const Op kQuantizedAvgPool = DefineQuantizedPool("AvgPool");

const Op kQuantizedReshape =
    Define(
        "QuantizedReshape(tensor: T, const shape: Tshape, input_min: float, input_max: float) -> "
        "(output: T, output_min: float, output_max: float) where T: type; Tshape: index = int32")
        .Shape([](Inference& c) {
          RangeShapes(c, 2);
          c.SetView(0, ShapeAsOf("Reshape", c, 2));
          for (const int i : {1, 2}) c.SetView(i, {}, i + 1);
        });

// The result's range holds zero and all of the inputs'.
void ConcatQuantized(Call& call) {
  const int count = (call.num_inputs() - 1) / 3;
  std::vector<LevelRange> ranges;
  float low = 0;
  float high = std::numeric_limits<float>::lowest();
  for (int i = 1; i <= count; ++i) {
    const LevelRange& range = ranges.emplace_back(call, i, i + count, i + 2 * count);
    low = std::min(low, range.low());
    high = std::max(high, range.high());
  }
  const LevelRange joined(call.output(0).dtype(), low, high);
  std::vector<Tensor> inputs = {call.input(0)};
  for (const LevelRange& range : ranges) {
    const Tensor levels = WidenedLevels(call.input(static_cast<int>(inputs.size())));
    const bool is_same = range.low() == low && range.high() == high;
    inputs.push_back(is_same ? levels : joined.Encode(range.Decode(levels)));
  }
  NarrowLevels(RunOnce("Concat", inputs)[0], call.output(0));
  joined.Report(call);
}

const Op kQuantizedConcat =
    Define(
        "QuantizedConcat(const concat_dim: int32, values: N*T, input_mins: N*float, input_maxes: "
        "N*float) -> (output: T, output_min: float, output_max: float) where N: int >= 2; T: type")
        .Shape([](Inference& c) {
          const int first_bound = 1 + (c.num_inputs() - 1) / 3;
          RangeShapes(c, first_bound);
          c.SetShape(0, ShapeAsOf("Concat", c, first_bound));
        })
        .Kernel(ConcatQuantized);

// Two neighbours along an axis, and the second one's share in `one`ths.
struct LevelBlend {
  int64_t first;
  int64_t second;
  int64_t share;
};

std::vector<LevelBlend> BlendsAlong(const Call& call, int axis, int64_t one) {
  const int64_t from = call.input(0).dim(axis);
  const int64_t to = call.output(0).dim(axis);
  const int64_t ends = call.attrs().GetBool("align_corners") && to > 1 ? 1 : 0;
  const float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
  const float centre = call.attrs().GetBool("half_pixel_centers") ? 0.5F : 0;
  std::vector<LevelBlend> blends;
  for (int64_t i = 0; i < to; ++i) {
    const float place = (static_cast<float>(i) + centre) * scale - centre;
    const auto inside = [&](float index) {
      return std::clamp<int64_t>(static_cast<int64_t>(index), 0, from - 1);
    };
    blends.push_back({inside(std::floor(place)), inside(std::ceil(place)),
                      static_cast<int64_t>((place - std::floor(place)) * static_cast<float>(one))});
  }
  return blends;
}

// In fixed point, with as many bits after it as the levels leave room for.
void ResizeLevels(Call& call) {
  const Tensor levels = WidenedLevels(call.input(0));
  const int64_t one = call.input(0).dtype() == DType::kQUInt8 ? 1 << 7 : 1 << 30;
  const int64_t channels = levels.dim(3);
  const std::vector<LevelBlend> rows = BlendsAlong(call, 1, one);
  const std::vector<LevelBlend> columns = BlendsAlong(call, 2, one);
  Tensor resized(DType::kInt32, call.output(0).shape());
  int32_t* out = resized.data<int32_t>();
  for (int64_t image = 0; image < levels.dim(0); ++image) {
    const auto along_row = [&](int64_t row, const LevelBlend& x, int64_t channel) {
      const int32_t* line = levels.data<int32_t>() +
                            (image * levels.dim(1) + row) * levels.dim(2) * channels + channel;
      const int64_t left = line[x.first * channels];
      return left * one + (line[x.second * channels] - left) * x.share;
    };
    for (const LevelBlend& y : rows) {
      for (const LevelBlend& x : columns) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          const int64_t top = along_row(y.first, x, channel);
          const int64_t blend = top + (along_row(y.second, x, channel) - top) / one * y.share;
          *out++ = static_cast<int32_t>((blend + one / 2) / one);
        }
      }
    }
  }
  NarrowLevels(resized, call.output(0));
}

const Op kQuantizedResizeBilinear =
    Define(
        "QuantizedResizeBilinear(images: T, const size: int32, min: float, max: float) -> "
        "(resized_images: T, out_min: float, out_max: float) where T: {quint8, qint32, float}; "
        "align_corners: bool = false; half_pixel_centers: bool = false")
        .Shape([](Inference& c) {
          RangeShapes(c, 2);
          const Fact images{DType::kFloat, c.partial_shape(0)};
          const Fact* facts[] = {&images, &c.fact(1)};
          Attrs attrs = c.attrs();
          attrs.Set("T", DType::kFloat);
          c.SetShape(0,
                     Infer(*Instantiate(GetOp("ResizeBilinear"), attrs), facts).outputs[0].shape);
        })
        .Kernel([](Call& call) {
          KeepRange(call);
          Tensor& out = call.output(0);
          if (out.size() == 0) return;
          if (out.dtype() != DType::kFloat) return ResizeLevels(call);
          const Tensor resized =
              RunOnce("ResizeBilinear", {call.input(0), call.input(1)}, call.attrs())[0];
          CopyElements(resized, 0, out, 0, out.size());
        });

}  // namespace
}  // namespace ab
