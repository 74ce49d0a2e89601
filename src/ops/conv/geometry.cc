#include "ops/conv/geometry.h"

#include <algorithm>
#include <limits>

#include "compute/copy/strided_copy.h"

namespace ab {
namespace {

// TensorFlow's bound on these attributes too. It keeps positions in an image from overflowing.
constexpr int64_t kLargestStep = std::numeric_limits<int32_t>::max();

// The image's shape with the channels moved from the front to the back.
Shape ChannelsLast(Shape shape) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

// The elements of an image whose channels come first, in the order that has them last.
compute::Layout ReadWithChannelsLast(const Shape& shape) {
  return {ChannelsLast(shape), ChannelsLast(Shape(shape.Strides()))};
}

}  // namespace

ImageLayout::ImageLayout(const Attrs& attrs, int spatial_dimensions)
    : spatial_rank(spatial_dimensions) {
  if (!attrs.Has("data_format")) return;
  const std::string& format = attrs.GetString("data_format");
  if (format == "NCHW_VECT_C") {
    throw Unimplemented("the data format NCHW_VECT_C is for GPUs. Use NHWC or NCHW.");
  }
  channels_first = format.starts_with("NC") || format == "CHANNELS_FIRST";
}

Shape ImageLayout::Spatial(const Dims& image) const {
  return Shape(std::span(image.data() + (channels_first ? 2 : 1), spatial_rank));
}

Shape ImageLayout::Image(int64_t batch, const Shape& spatial, int64_t channels) const {
  Shape image = Concat({batch}, spatial);
  image.insert(channels_first ? 1 : image.size(), channels);
  return image;
}

WindowAttrs::WindowAttrs(const Attrs& attrs, int spatial_rank)
    : WindowAttrs(attrs, spatial_rank, Dims(attrs.GetInts("strides"))) {}

WindowAttrs::WindowAttrs(const Attrs& attrs, int spatial_rank, const Dims& strides)
    : layout_(attrs, spatial_rank),
      strides_(SpatialEntries("strides", strides)),
      dilations_(spatial_rank, 1),
      before_(spatial_rank),
      after_(spatial_rank) {
  const std::string& padding = attrs.GetString("padding");
  padding_ = padding == "SAME"    ? Padding::kSame
             : padding == "VALID" ? Padding::kValid
                                  : Padding::kExplicit;
  if (attrs.Has("dilations")) {
    dilations_ = SpatialEntries("dilations", Dims(attrs.GetInts("dilations")));
  }
  if (padding_ == Padding::kExplicit) {
    ReadExplicitPaddings(attrs);
  } else if (attrs.Has("explicit_paddings")) {
    Require(attrs.GetInts("explicit_paddings").empty(),
            "'explicit_paddings' must be empty unless 'padding' is 'EXPLICIT'");
  }
}

void WindowAttrs::ReadExplicitPaddings(const Attrs& attrs) {
  const Dims pairs(attrs.GetInts("explicit_paddings"));
  Require(std::ssize(pairs) == 2 * layout_.rank(),
          "'explicit_paddings' is {}, but must have {} entries: two for each dimension", pairs,
          2 * layout_.rank());
  Require(std::ranges::all_of(pairs, [](int64_t p) { return p >= 0 && p <= kLargestStep; }),
          "'explicit_paddings' is {}, but each entry must be from 0 to {}", pairs, kLargestStep);
  for (const int side : {0, 1}) {
    Dims amounts;
    for (int i = 0; i < layout_.rank(); ++i) amounts.push_back(pairs[2 * i + side]);
    Require(amounts[0] == 0 && layout_.Channels(amounts) == 0,
            "'explicit_paddings' is {}, but the batch and the channels cannot be padded", pairs);
    (side == 0 ? before_ : after_) = layout_.Spatial(amounts);
  }
}

Shape WindowAttrs::SpatialEntries(std::string_view name, const Dims& list) const {
  Require(std::ssize(list) == layout_.rank(), "'{}' is {}, but must have {} entries", name, list,
          layout_.rank());
  Require(std::ranges::all_of(list, [](int64_t n) { return n > 0 && n <= kLargestStep; }),
          "'{}' is {}, but each entry must be from 1 to {}", name, list, kLargestStep);
  if (list[0] != 1 || layout_.Channels(list) != 1) {
    throw Unimplemented("'{}' is {}, but must be 1 for the batch and the channels", name, list);
  }
  return layout_.Spatial(list);
}

// The inputs from the first tap to the last.
int64_t WindowAttrs::Span(int axis, int64_t taps) const {
  return CheckedAdd(CheckedMultiply(taps - 1, dilations_[axis]), 1);
}

int64_t WindowAttrs::OutputSize(int axis, int64_t input, int64_t taps) const {
  const int64_t stride = strides_[axis];
  if (input == kUnknown) return kUnknown;
  if (padding_ == Padding::kSame) return CheckedAdd(input, stride - 1) / stride;
  if (taps == kUnknown) return kUnknown;
  const int64_t padded = CheckedAdd(input, before_[axis] + after_[axis]);
  // As in TensorFlow, a window that is only a little too large gives an empty output.
  const int64_t output = (CheckedAdd(padded, stride) - Span(axis, taps)) / stride;
  Require(output >= 0, "a window of {} does not fit in spatial dimension {}, of size {}{}",
          Span(axis, taps), axis, padded, padded > input ? " with its padding" : "");
  return output;
}

Shape WindowAttrs::OutputShape(const Shape& input, const Shape& taps, int64_t channels) const {
  Require(std::ranges::find(taps, 0) == taps.end(), "the window {} is empty", taps);
  Shape spatial = layout_.Spatial(input);
  for (int i = 0; i < spatial.rank(); ++i) spatial[i] = OutputSize(i, spatial[i], taps[i]);
  return layout_.Image(input[0], spatial, channels);
}

void WindowAttrs::RequireLessPaddingThan(const Shape& taps) const {
  for (int i = 0; i < taps.rank(); ++i) {
    Require(std::max(before_[i], after_[i]) < taps[i],
            "the padding, {} before and {} after, must be less than the window {}", before_, after_,
            taps);
  }
}

compute::Window WindowAttrs::MakeWindow(const Shape& input, const Shape& taps) const {
  taps.num_elements();  // Refuses a count that overflows.
  compute::Window window{.batch = input[0]};
  compute::WindowAxis* const axes[] = {&window.depth, &window.height, &window.width};
  const Shape spatial = layout_.Spatial(input);
  for (int i = 0; i < spatial.rank(); ++i) {
    const int64_t output = OutputSize(i, spatial[i], taps[i]);
    int64_t padding = before_[i];
    if (padding_ == Padding::kSame) {  // The odd pixel goes after the image.
      const int64_t reach = CheckedAdd((output - 1) * strides_[i], Span(i, taps[i]));
      padding = std::max<int64_t>(0, reach - spatial[i]) / 2;
    }
    *axes[std::ssize(axes) - spatial.rank() + i] = {spatial[i],  output,        taps[i],
                                                    strides_[i], dilations_[i], padding};
  }
  return window;
}

Tensor ToChannelsLast(const Tensor& image) {
  Tensor result(image.dtype(), ChannelsLast(image.shape()));
  compute::StridedCopy(image.dtype(), ReadWithChannelsLast(image.shape()),
                       compute::Layout::Dense(result.shape()))(image.bytes(), result.bytes());
  return result;
}

void ToChannelsFirst(const Tensor& channels_last, Tensor& image) {
  compute::StridedCopy(image.dtype(), compute::Layout::Dense(channels_last.shape()),
                       ReadWithChannelsLast(image.shape()))(channels_last.bytes(), image.bytes());
}

void WithChannelsLast(const ImageLayout& layout, const Tensor& input, Tensor& output,
                      FunctionRef<void(const Tensor&, Tensor&)> kernel) {
  if (!layout.channels_first) return kernel(input, output);
  Tensor result(output.dtype(), ChannelsLast(output.shape()));
  kernel(ToChannelsLast(input), result);
  ToChannelsFirst(result, output);
}

}  // namespace ab
