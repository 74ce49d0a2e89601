// Convolution, pooling and resizing, with their gradients.
#include <algorithm>

#include "base/text.h"
#include "framework/prepared.h"
#include "ops/conv/geometry.h"
#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

using compute::WindowAxis;

int64_t SpanOf(const WindowAxis& axis) { return (axis.taps - 1) * axis.dilation + 1; }

// Negative if the last window ends before the image does.
int64_t PaddingAfter(const WindowAxis& axis) {
  return (axis.output - 1) * axis.stride + SpanOf(axis) - axis.input - axis.padding;
}

std::vector<WindowAxis> AxesOf(const WindowAttrs& attrs, const Shape& image, const Shape& taps) {
  const compute::Window window = attrs.MakeWindow(image, taps);
  const WindowAxis all[] = {window.depth, window.height, window.width};
  return {std::end(all) - taps.rank(), std::end(all)};
}

class ConvolutionWriter {
 public:
  ConvolutionWriter(const Use& c, const Shape& image, const Shape& filter)
      : attrs_(c.attrs(), image.rank() - 2),
        image_(image),
        taps_(filter.Slice(0, image.rank() - 2)),
        axes_(AxesOf(attrs_, image, taps_)) {
    const int64_t channels = attrs_.layout().Channels(image);
    const bool is_depthwise = c.instance().op->name().starts_with("Depthwise");
    group_inputs_ = is_depthwise ? 1 : filter[taps_.rank()];
    groups_ = channels / group_inputs_;
    outputs_ = filter.back() * (is_depthwise ? channels : 1);
  }

  Term Forward(const Term& x, const Term& filter, const Shape& shape) const {
    Motion motion;
    for (const WindowAxis& a : axes_)
      motion.Add(a.stride, 1, a.dilation, a.padding, PaddingAfter(a));
    return Convolve({x, Reshape(filter, Grouped())}, shape, ForwardNumbers(), motion, groups_, 1);
  }

  Term OfInput(const Term& filter, const Term& dy) const {
    const int rank = taps_.rank();
    Dims order = Ascending(rank + 3);
    std::swap(order[rank], order[rank + 2]);
    const Term apart = Reshape(filter, Concat(taps_, {group_inputs_, groups_, outputs_ / groups_}));
    const Term flipped = Reshape(Transpose(Reverse(apart, Ascending(rank)), order),
                                 Concat(taps_, {outputs_ / groups_, groups_ * group_inputs_}));
    Motion motion;
    for (const WindowAxis& a : axes_)
      motion.Add(1, a.stride, a.dilation, SpanOf(a) - 1 - a.padding,
                 SpanOf(a) - 1 - PaddingAfter(a));
    return Convolve({dy, flipped}, image_, ForwardNumbers(), motion, groups_, 1);
  }

  Term OfFilter(const Term& x, const Term& dy) const {
    Motion motion;
    for (const WindowAxis& a : axes_)
      motion.Add(a.dilation, 1, a.stride, a.padding, PaddingAfter(a));
    const std::string numbers =
        fmt::format("{}x{}->[{}, b, f]", Image('f', 'b'), Image('i', 'o'), Spatial());
    return Convolve({x, dy}, Grouped(), numbers, motion, 1, groups_);
  }

 private:
  struct Motion {
    void Add(int64_t stride, int64_t of_image, int64_t of_filter, int64_t before, int64_t after) {
      window.strides.push_back(stride);
      window.before.push_back(before);
      window.after.push_back(after);
      image_dilations.push_back(of_image);
      filter_dilations.push_back(of_filter);
    }

    Sliding window;
    Dims image_dilations;
    Dims filter_dilations;
  };

  static Term Convolve(const Terms& operands, const Shape& shape, std::string_view numbers,
                       const Motion& motion, int64_t feature_groups, int64_t batch_groups) {
    return Apply(
        "convolution", operands, shape,
        fmt::format(
            "dimension_numbers = #stablehlo.conv<{}>, window_strides = {}, {}, lhs_dilation = {}, "
            "rhs_dilation = {}, feature_group_count = {} : i64, batch_group_count = {} : i64, {}",
            numbers, ArrayAttribute(motion.window.strides), motion.window.PaddingAttribute(),
            ArrayAttribute(motion.image_dilations), ArrayAttribute(motion.filter_dilations),
            feature_groups, batch_groups, kFullPrecision));
  }

  Shape Grouped() const { return Concat(taps_, {group_inputs_, outputs_}); }
  std::string Spatial() const { return Join(Ascending(taps_.rank())); }
  std::string Image(char batch, char channels) const {
    return attrs_.layout().channels_first ? fmt::format("[{}, {}, {}]", batch, channels, Spatial())
                                          : fmt::format("[{}, {}, {}]", batch, Spatial(), channels);
  }
  std::string ForwardNumbers() const {
    return fmt::format("{0}x[{1}, i, o]->{0}", Image('b', 'f'), Spatial());
  }

  WindowAttrs attrs_;
  Shape image_;
  Shape taps_;
  std::vector<WindowAxis> axes_;
  int64_t group_inputs_ = 0;
  int64_t groups_ = 0;
  int64_t outputs_ = 0;
};

class PoolWriter {
 public:
  PoolWriter(const Use& c, const Shape& image)
      : window_{Dims(image.rank(), 1), Dims(image.rank(), 1), Dims(image.rank()),
                Dims(image.rank())} {
    const WindowAttrs attrs(c.attrs(), image.rank() - 2);
    first_ = attrs.layout().channels_first ? 2 : 1;
    axes_ = AxesOf(attrs, image, attrs.SpatialEntries("ksize", Dims(c.attrs().GetInts("ksize"))));
    for (int i = first_; const WindowAxis& axis : axes_) {
      window_.taps[i] = axis.taps;
      window_.strides[i] = axis.stride;
      window_.before[i] = axis.padding;
      window_.after[i++] = std::max<int64_t>(0, PaddingAfter(axis));
    }
  }

  Term Max(const Term& x) const { return ReduceWindow("maximum", x, window_); }
  Term Average(const Term& x) const { return OverTaps(ReduceWindow("add", x, window_)); }

  Term OfMax(const Term& x, const Term& dy) const {
    const Term scalar{.dtype = x.dtype};
    const std::string choice = x.writer->Region(
        {scalar, scalar}, [](const Terms& pair) { return Terms{Compare("GE", pair[0], pair[1])}; });
    const Term zero = NeutralOf("add", x);
    return Apply("select_and_scatter", {x, dy, zero}, x.shape, window_.Attributes(),
                 choice + ", " + CombinerOf("add", x));
  }

  Term OfAverage(const Term& dy) const {
    const Dims none(dy.rank());
    Dims before = none;
    Dims after = none;
    Dims between = none;
    for (int i = first_; const WindowAxis& axis : axes_) {
      before[i] = axis.taps - 1 - axis.padding;
      after[i] = axis.taps - 1 - PaddingAfter(axis);
      between[i++] = axis.stride - 1;
    }
    return ReduceWindow("add", Pad(OverTaps(dy), 0, before, after, between),
                        {window_.taps, Dims(dy.rank(), 1), none, none});
  }

 private:
  // Padding does not count towards a mean.
  Term OverTaps(const Term& sums) const {
    Term count = sums.writer->Number(1, sums.dtype);
    for (int i = first_; const WindowAxis& axis : axes_) {
      const Term start =
          Iota(*sums.writer, DType::kInt64, sums.shape, i++) * static_cast<double>(axis.stride) -
          static_cast<double>(axis.padding);
      const Term end = Binary("minimum", start + static_cast<double>(axis.taps),
                              static_cast<double>(axis.input));
      count = count * Convert(end - Binary("maximum", start, 0), sums.dtype);
    }
    return sums / count;
  }

  Sliding window_;
  std::vector<WindowAxis> axes_;
  int first_ = 0;
};

// Resizing is linear along each axis, and the op itself gives the matrices, from identities.
Term Resize(const Use& c) {
  RequireCase(c.dtype(0) == DType::kFloat, "resizing other types than float");
  const auto matrix = [&](int axis) {
    const int64_t from = c.shape(0)[axis];
    const int64_t to = c.output_shape(0)[axis];
    constexpr int64_t kLongestSide = 4096;
    RequireCase(std::max(from, to) <= kLongestSide, "resizing so large an image");
    Tensor identity = Tensor::Zeros(DType::kFloat, {1, from, 1, from});
    for (int64_t i = 0; i < from; ++i) identity.data<float>()[i * (from + 1)] = 1;
    const Tensor size = Tensor::Vector<int32_t>({static_cast<int32_t>(to), 1});
    return c.writer().Constant(
        RunOnce(c.instance().op->name(), {identity, size}, c.attrs())[0].Reshaped({to, from}));
  };
  const Term rows = Einsum("bhwc,yh->bywc", {c.x(), matrix(1)});
  return Einsum("bywc,xw->byxc", {rows, matrix(2)});
}

}  // namespace

Rules ConvolutionRules() {
  Rules rules;
  rules["Conv2D"] = rules["Conv3D"] = rules["DepthwiseConv2dNative"] = [](const Use& c) {
    return ConvolutionWriter(c, c.shape(0), c.shape(1)).Forward(c.x(), c.x(1), c.output_shape(0));
  };
  rules["Conv2DBackpropInput"] = rules["Conv3DBackpropInputV2"] =
      rules["DepthwiseConv2dNativeBackpropInput"] = [](const Use& c) {
        return ConvolutionWriter(c, c.output_shape(0), c.shape(1)).OfInput(c.x(1), c.x(2));
      };
  rules["Conv2DBackpropFilter"] = rules["Conv3DBackpropFilterV2"] =
      rules["DepthwiseConv2dNativeBackpropFilter"] = [](const Use& c) {
        return Reshape(ConvolutionWriter(c, c.shape(0), c.output_shape(0)).OfFilter(c.x(), c.x(2)),
                       c.output_shape(0));
      };
  return rules;
}

Rules PoolRules() {
  Rules rules;
  rules["MaxPool"] =
      rules["MaxPool3D"] = [](const Use& c) { return PoolWriter(c, c.shape(0)).Max(c.x()); };
  rules["AvgPool"] =
      rules["AvgPool3D"] = [](const Use& c) { return PoolWriter(c, c.shape(0)).Average(c.x()); };
  rules["MaxPoolGrad"] = rules["MaxPool3DGrad"] = [](const Use& c) {
    return PoolWriter(c, c.shape(0)).OfMax(c.x(), c.x(2));
  };
  rules["AvgPoolGrad"] = rules["AvgPool3DGrad"] = [](const Use& c) {
    return PoolWriter(c, c.output_shape(0)).OfAverage(c.x(1));
  };
  rules["ResizeBilinear"] = rules["ResizeNearestNeighbor"] = Resize;
  return rules;
}

}  // namespace ab::pjrt
