#include "stablehlo/convolution.h"

#include <algorithm>

#include "ops/xla/dimensions.h"

namespace ab::stablehlo {
namespace {

std::vector<int64_t> ForImage(const Dims& spatial) {
  std::vector<int64_t> all(spatial.size() + 2, 1);
  std::ranges::copy(spatial, all.begin() + 1);
  return all;
}

// The sizes of the axes from `begin` up to `end`.
Term SizesOf(const Term& x, int64_t begin, int64_t end) {
  return Emit("Slice", {x.shape(), x.builder->Ints({begin}), x.builder->Ints({end - begin})});
}

// Each group of the batch becomes a group of channels.
Term BatchIntoChannels(const Term& image, int64_t groups, int64_t spatial) {
  Builder& b = *image.builder;
  const Term split = image.Reshaped(
      Emit("ConcatV2", {b.Ints({groups, -1}), SizesOf(image, 1, spatial + 2), b.Int(0)}));
  Dims order;
  for (int64_t axis = 1; axis < spatial + 2; ++axis) order.push_back(axis);
  order.append(Dims{0, spatial + 2});
  return split.Transposed(order).Reshaped(
      Emit("ConcatV2", {SizesOf(split, 1, spatial + 2), b.Ints({-1}), b.Int(0)}));
}

Term Padded(const Convolution& c, const Term& image) {
  Builder& b = *image.builder;
  const auto around = [&](const Term& spatial) {
    return Emit("ConcatV2", {b.Ints({0}), spatial, b.Ints({0}), b.Int(0)});
  };
  const auto side = [&](int index) {
    return around(Emit("GatherV2", {c.padding, b.Int(index), b.Int(1)}));
  };
  const Term interior = b.Ints(c.input_dilations) - b.Int(1);
  return Emit("XlaPad", {image, image.Scalar(0), side(0), side(1), around(interior)});
}

// For operands in our order, of a type that our convolutions take.
Term Convolve(Convolution c, Term image, Term filter) {
  Builder& b = *image.builder;
  const int64_t spatial = std::ssize(c.strides);
  Dims sides = c.padding.constant ? c.padding.constant.ToIntegers() : Dims{-1};
  const auto is_zero = [](int64_t side) { return side == 0; };
  if (std::ranges::any_of(sides, [](int64_t side) { return side < 0; }) ||
      c.input_dilations != Dims(spatial, 1) ||
      (spatial == 3 && !std::ranges::all_of(sides, is_zero))) {
    image = Padded(c, image);
    sides = Dims(2 * spatial, 0);
  }
  Dims added;
  for (int64_t axis = spatial; axis < 2; ++axis) {
    image = image.WithAxis(1);
    filter = filter.WithAxis(0);
    c.strides.insert(0, 1);
    c.filter_dilations.insert(0, 1);
    sides.insert(0, 0);
    sides.insert(0, 0);
    added.push_back(std::ssize(added) + 1);
  }
  Attrs attrs = {{"strides", ForImage(c.strides)},
                 {"dilations", ForImage(c.filter_dilations)},
                 {"padding", std::string("VALID")}};
  if (spatial == 3) return Emit("Conv3D", {image, filter}, attrs);
  if (!std::ranges::all_of(sides, is_zero)) {
    attrs.Set("padding", std::string("EXPLICIT"));
    attrs.Set("explicit_paddings",
              std::vector<int64_t>{0, 0, sides[0], sides[1], sides[2], sides[3], 0, 0});
  }
  if (c.groups == 1 || !c.has_one_input_each || !kFloating.contains(image.dtype))
    return Emit("Conv2D", {image, filter}, attrs).WithoutAxes(added);
  filter =
      filter.Reshaped(Emit("ConcatV2", {SizesOf(filter, 0, 2), b.Ints({c.groups, -1}), b.Int(0)}));
  return Emit("DepthwiseConv2dNative", {image, filter}, attrs).WithoutAxes(added);
}

Term ConvolveAnyType(const Convolution& c, const Term& image, const Term& filter) {
  const DType type = image.dtype;
  const size_t spatial = c.strides.size();
  if (kFloating.contains(type) && spatial <= 3) return Convolve(c, image, filter);
  if (!kComplex.contains(type)) {
    if (SizeOf(type) <= 4 && spatial < 3)
      return Convolve(c, image.As(DType::kInt32), filter.As(DType::kInt32)).As(type);
    Builder& b = *image.builder;
    const DType wide = kFloating.contains(type) ? DType::kDouble : DType::kInt64;
    return Emit("_PlainConvolution", {Padded(c, image).As(wide), filter.As(wide), b.Ints(c.strides),
                                      b.Ints(c.filter_dilations)})
        .As(type);
  }
  const Attrs real = {{"Tout", type == DType::kComplex64 ? DType::kFloat : DType::kDouble}};
  const auto of = [&](const char* image_part, const char* filter_part) {
    return ConvolveAnyType(c, Emit(image_part, {image}, real), Emit(filter_part, {filter}, real));
  };
  return Emit("Complex",
              {of("Real", "Real") - of("Imag", "Imag"), of("Real", "Imag") + of("Imag", "Real")},
              {{"Tout", type}});
}

}  // namespace

Term Convolution::Of(const Term& input, const Term& filter) const {
  const int64_t spatial = std::ssize(input_axes) - 2;
  for (const Dims& axes : {input_axes, filter_axes, output_axes})
    Require(xla::OtherAxes(spatial + 2, {axes}).empty(), "its axes {} are too few", axes);
  Require(std::ssize(strides) == spatial && std::ssize(input_dilations) == spatial &&
              std::ssize(filter_dilations) == spatial &&
              (!padding.constant || padding.constant.size() == 2 * spatial) &&
              std::min(groups, batch_groups) == 1,
          "its window or its groups do not suit {} spatial axes", spatial);
  Convolution plain = *this;
  Term image = input.Transposed(input_axes);
  if (batch_groups > 1) {
    image = BatchIntoChannels(image, batch_groups, spatial);
    plain.groups = batch_groups;
  }
  Term taps = filter.Transposed(filter_axes);
  if (!reversed.empty()) taps = Emit("ReverseV2", {taps, input.builder->Ints(reversed)});
  Dims order(output_axes.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) order[output_axes[i]] = i;
  return ConvolveAnyType(plain, image, taps).Transposed(order);
}

}  // namespace ab::stablehlo
