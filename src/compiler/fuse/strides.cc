// A pointwise convolution with strides never reads most of its input. If that is true of all the
// readers, as at the end of each of ResNet's stages, the rest need not be computed.
#include <algorithm>

#include "compiler/fuse/fusions.h"
#include "ops/conv/convolution.h"

namespace ab::fuse {
namespace {

std::optional<compute::Window> ConvolvedWindow(const Rewriter& rewriter, const Step& step) {
  const std::optional<Convolution> convolution = FusedConvolution(*step.instance);
  if (!convolution || !step.is_static || rewriter.IsReplaced(step)) return {};
  return convolution->Describe(rewriter.shape(step.inputs[0]), rewriter.shape(step.inputs[1]))
      .window;
}

// Whether each output is of the input's pixel at a multiple of the stride, and there are no others.
bool OnlySkips(const compute::Window& window) {
  const auto skips = [](const compute::WindowAxis& axis) {
    return axis.taps == 1 && axis.padding == 0 && axis.output == CeilDiv(axis.input, axis.stride);
  };
  return skips(window.height) && skips(window.width);
}

// Makes images of only those pixels that lie at multiples of two strides.
class Subsampler {
 public:
  Subsampler(Rewriter& rewriter, std::vector<int64_t> strides)
      : rewriter_(rewriter), strides_(std::move(strides)) {}

  // Whether a convolution on the way to the image, which nothing else needs, would do less.
  bool Saves(ValueId image, int depth = 0) const {
    constexpr int kDeepest = 5;
    const Step* step = rewriter_.Producer(image);
    if (step == nullptr || depth == kDeepest || (depth > 0 && rewriter_.ReaderCount(image) > 1))
      return false;
    if (ConvolvedWindow(rewriter_, *step))
      return step->instance->attrs.GetInt("Nresidual") == 0 ||
             IsImageOf(*step, step->inputs.back());
    return TakesEachPixel(*step) && std::ranges::any_of(step->inputs, [&](ValueId input) {
             return IsImageOf(*step, input) && Saves(input, depth + 1);
           });
  }

  ValueId Make(ValueId image, int depth = 0) {
    if (!Saves(image, depth)) return Slice(image);
    const Step& step = *rewriter_.Producer(image);
    Values inputs = step.inputs;
    Attrs attrs = step.instance->attrs;
    if (const std::optional<compute::Window> window = ConvolvedWindow(rewriter_, step)) {
      if (window->is_identity() && Saves(inputs[0], depth + 1)) {
        inputs[0] = Make(inputs[0], depth + 1);
      } else {
        LengthenStrides(*window, attrs);
      }
      if (attrs.GetInt("Nresidual") == 1) inputs.back() = Make(inputs.back(), depth + 1);
    } else {
      for (ValueId& input : inputs) {
        if (IsImageOf(step, input)) input = Make(input, depth + 1);
      }
    }
    return rewriter_.Emit(OpNameOf(step), inputs, std::move(attrs), step.instance->name);
  }

 private:
  bool IsImageOf(const Step& step, ValueId input) const {
    return rewriter_.shape(input) == rewriter_.shape(step.outputs[0]);
  }

  bool TakesEachPixel(const Step& step) const {
    return step.is_static && !rewriter_.IsReplaced(step) && step.outputs.size() == 1 &&
           (step.instance->op->is_elementwise || step.Is("_Activation")) &&
           std::ranges::all_of(step.inputs, [&](ValueId input) {
             const Shape shape = rewriter_.shape(input);
             return IsImageOf(step, input) || shape.rank() == 0 ||
                    shape.num_elements() == shape.back();
           });
  }

  void LengthenStrides(const compute::Window& window, Attrs& attrs) const {
    std::vector<int64_t> strides = strides_;
    std::vector<int64_t> paddings(8);
    for (const size_t i : {1, 2}) {
      const compute::WindowAxis& axis = i == 1 ? window.height : window.width;
      const int64_t last = (axis.output - 1) / strides[i] * strides[i];
      paddings[2 * i] = axis.padding;
      paddings[2 * i + 1] =
          std::max<int64_t>(0, axis.InputAt(last, axis.taps - 1) + 1 - axis.input);
      strides[i] = std::min(strides[i], axis.output) * axis.stride;
    }
    attrs.Set("strides", strides);
    attrs.Set("padding", std::string("EXPLICIT"));
    attrs.Set("explicit_paddings", paddings);
  }

  ValueId Slice(ValueId image) {
    const Shape shape = rewriter_.shape(image);
    return rewriter_.Emit(
        "StridedSlice",
        {image, rewriter_.Sizes(Dims(4)), rewriter_.Sizes(shape), rewriter_.Sizes(Dims(strides_))},
        {}, "");
  }

  Rewriter& rewriter_;
  std::vector<int64_t> strides_;
};

void RaiseStridesTo(Rewriter& rewriter, ValueId image) {
  const auto readers = rewriter.Readers(image);
  if (readers.empty() || std::ssize(readers) != rewriter.ReaderCount(image) ||
      !readers[0]->Is("_Conv2D"))
    return;
  const std::vector<int64_t> ones(4, 1);
  const std::vector<int64_t> strides = readers[0]->instance->attrs.GetInts("strides");
  const auto skips_alike = [&](const Step* reader) {
    const std::optional<compute::Window> window = ConvolvedWindow(rewriter, *reader);
    return window && OnlySkips(*window) && reader->instance->attrs.GetInts("strides") == strides &&
           reader->inputs[0] == image && std::ranges::count(reader->inputs, image) == 1 &&
           reader->guard == readers[0]->guard;
  };
  Subsampler subsampler(rewriter, strides);
  if (strides == ones || rewriter.shape(image).num_elements() <= 0 ||
      !std::ranges::all_of(readers, skips_alike) || !subsampler.Saves(image))
    return;
  const ValueId subsampled = subsampler.Make(image);
  for (const Step* reader : readers) {
    Values inputs = reader->inputs;
    inputs[0] = subsampled;
    Attrs attrs = reader->instance->attrs;
    attrs.Set("strides", ones);
    attrs.Set("padding", std::string("VALID"));
    attrs.Set("explicit_paddings", std::vector<int64_t>());
    rewriter.Replace(*reader, rewriter.Emit(OpNameOf(*reader), inputs, std::move(attrs),
                                            reader->instance->name));
  }
}

}  // namespace

void RaiseStrides(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) RaiseStridesTo(rewriter, step->outputs[0]);
}

}  // namespace ab::fuse
