// What the convolutions of every rank, and their gradients, have in common.
#pragma once

#include <memory>
#include <optional>

#include "compute/chain/stages.h"
#include "framework/fused_epilogue.h"
#include "framework/op.h"
#include "ops/conv/geometry.h"

namespace ab {

// What a filter's last two dimensions mean.
enum class FilterKind : uint8_t {
  kGrouped,    // [..., input channels of a group, output channels]
  kDepthwise,  // [..., input channels, output channels for each]
};

// An op's attributes, and what follows from them for the shapes of an image and a filter.
class Convolution {
 public:
  Convolution(WindowAttrs window, FilterKind kind) : window_(std::move(window)), kind_(kind) {}

  const ImageLayout& layout() const { return window_.layout(); }

  // Checks the shapes, which must be of the right rank. Dimensions may be unknown.
  Shape OutputShape(const Shape& input, const Shape& filter) const;

  // For complete shapes that OutputShape accepts.
  compute::ConvShape Describe(const Shape& input, const Shape& filter) const;
  double Flops(const Shape& input, const Shape& filter) const;

  // The kernel of an op that takes (input, filter), and perhaps a FusedEpilogue.
  Kernel PrepareForward(const Site& site) const;
  // That of an op that takes (input_sizes, filter, out_backprop).
  Kernel PrepareTransposed(const Site& site) const;

 private:
  WindowAttrs window_;
  FilterKind kind_;
};

// That of a _Conv2D or a _DepthwiseConv2D. Null for any other op.
std::optional<Convolution> FusedConvolution(const OpInstance& instance);

// A float convolution, with its filter packed if that is constant.
class PreparedConvolution {
 public:
  // The site's input i > 0 will be a call's input i + shift.
  PreparedConvolution(const Site& site, const compute::ConvShape& shape, int shift = 0);

  compute::ConvStage Bind(const Call& call) const {
    const bool is_packed = packed_ && packed_->matrices;
    const float* values = is_packed ? nullptr : call.input(1 + shift_).data<float>();
    return {shape_, {values, packed_.get()}, epilogue_.Of(call, shift_)};
  }

 private:
  compute::ConvShape shape_;
  std::shared_ptr<const compute::PackedFilter> packed_;
  FusedEpilogue epilogue_;
  int shift_;
};

}  // namespace ab
