// From the attributes of a convolution or a pooling, with one to three spatial dimensions, to its
// shapes and its compute::Window.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "compute/conv/window.h"
#include "format/proto/attrs.h"

namespace ab {

// Where an image has its channels. Also serves lists with an entry for each dimension.
struct ImageLayout {
  // From `data_format`. Without that attribute the channels come last.
  ImageLayout(const Attrs& attrs, int spatial_dimensions);

  int rank() const { return spatial_rank + 2; }
  int64_t Channels(const Dims& image) const { return image[channels_first ? 1 : rank() - 1]; }
  Shape Spatial(const Dims& image) const;
  Shape Image(int64_t batch, const Shape& spatial, int64_t channels) const;

  int spatial_rank;
  bool channels_first = false;
};

// How a window moves: `data_format`, `padding` and, if the op has them, `explicit_paddings` and
// `dilations`. The window's own size is given to each method as `taps`, one for each spatial
// dimension.
class WindowAttrs {
 public:
  // Throws INVALID_ARGUMENT, or UNIMPLEMENTED for strides across the batch or the channels.
  WindowAttrs(const Attrs& attrs, int spatial_rank);
  // For ops that do not take the strides from the attribute `strides`.
  WindowAttrs(const Attrs& attrs, int spatial_rank, const Dims& strides);

  const ImageLayout& layout() const { return layout_; }

  // The spatial entries of a list such as `ksize`. The others must be 1.
  Shape SpatialEntries(std::string_view name, const Dims& list) const;

  // Dimensions may be unknown.
  Shape OutputShape(const Shape& input, const Shape& taps, int64_t channels) const;

  // Throws INVALID_ARGUMENT if explicit padding could fill a whole window.
  void RequireLessPaddingThan(const Shape& taps) const;

  // For complete shapes.
  compute::Window MakeWindow(const Shape& input, const Shape& taps) const;

 private:
  enum class Padding : uint8_t { kValid, kSame, kExplicit };

  void ReadExplicitPaddings(const Attrs& attrs);
  int64_t Span(int axis, int64_t taps) const;
  int64_t OutputSize(int axis, int64_t input, int64_t taps) const;

  ImageLayout layout_;
  Padding padding_;
  Dims strides_;
  Dims dilations_;
  Dims before_;  // Zeros unless the padding is explicit.
  Dims after_;
};

// That of an op which takes each pixel of [batch, height, width, channels] alone.
inline compute::Window IdentityWindow(const Shape& image) {
  return {.batch = image[0], .height = {image[1], image[1]}, .width = {image[2], image[2]}};
}

// The kernels of src/compute want the channels last. These two rearrange an image of any dtype.
Tensor ToChannelsLast(const Tensor& image);
void ToChannelsFirst(const Tensor& channels_last, Tensor& image);

// Calls kernel(input, output) on images with their channels last, through copies if need be.
void WithChannelsLast(const ImageLayout& layout, const Tensor& input, Tensor& output,
                      FunctionRef<void(const Tensor&, Tensor&)> kernel);

}  // namespace ab
