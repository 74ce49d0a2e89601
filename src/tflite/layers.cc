// Products, convolutions, pooling, normalising and resizing.
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

using Sizes = std::vector<int64_t>;

std::string PaddingOf(const auto& options) {
  return options.padding() == fb::Padding::SAME ? "SAME" : "VALID";
}

Attrs Window2D(const auto& options) {
  Attrs attrs = {{"padding", PaddingOf(options)},
                 {"strides", Sizes{1, options.stride_h(), options.stride_w(), 1}}};
  if constexpr (requires { options.dilation_h(); })
    attrs.Set("dilations", Sizes{1, options.dilation_h(), options.dilation_w(), 1});
  return attrs;
}

Attrs Window3D(const fb::Conv3DOptions& options) {
  return {
      {"padding", PaddingOf(options)},
      {"strides", Sizes{1, options.stride_d(), options.stride_h(), options.stride_w(), 1}},
      {"dilations", Sizes{1, options.dilation_d(), options.dilation_h(), options.dilation_w(), 1}}};
}

Output Finished(Translation& t, Output product, int bias, fb::Activation activation) {
  if (t.Has(bias)) product = t.Emit("AddV2", {product, t.In(bias)});
  return t.Activated(product, activation);
}

Shape FixedShape(const fb::Tensor& tensor, int rank) {
  Shape shape(ListOf<int64_t>(tensor.shape()));
  Require(shape.rank() == rank, "a tensor of rank {} has the shape {}", rank, shape);
  return shape;
}

// For weights whose depth, or an input whose rank, the file leaves open.
Output ProductOfAnyShapes(Translation& t, bool keeps_rank) {
  const Output rows =
      t.Emit("Reshape", {t.In(0), t.Emit("Pack", {t.Int(-1), t.SizeOfAxis(t.In(1), 1)})});
  const Output product = t.Emit("MatMul", {rows, t.In(1)}, {{"transpose_b", true}});
  if (!keeps_rank) return product;
  const Output outer = t.Part(t.Emit("Shape", {t.In(0)}), 0, 0, -1);
  const Output units = t.Part(t.Emit("Shape", {t.In(1)}), 0, 0, 1);
  return t.Emit("Reshape", {product, t.Join({outer, units}, 0)});
}

Output FullyConnected(Translation& t) {
  const auto& options = t.Options<fb::FullyConnectedOptions>();
  if (options.weights_format() != 0) throw Unimplemented("shuffled weights are not supported");
  const Shape input = ShapeOf(t.InputTensor(0));
  const Output weights = t.Permuted(1, {1, 0});
  if (!weights.node->Is("Const") || input.is_scalar())
    return Finished(t, ProductOfAnyShapes(t, options.keep_num_dims()), 2, options.activation());
  const int64_t depth = FixedShape(t.InputTensor(1), 2)[1];
  Output product;
  if (options.keep_num_dims() && input.rank() > 2) {
    product = t.Emit("BatchMatMulV2", {t.In(0), weights});
  } else {
    product = t.Emit("MatMul", {t.Reshape(t.In(0), {-1, depth}), weights});
    if (options.keep_num_dims() && input.rank() == 1) product = t.Reshape(product, {-1});
  }
  return Finished(t, product, 2, options.activation());
}

Output Convolve(Translation& t) {
  const auto& options = t.Options<fb::Conv2DOptions>();
  return Finished(t, t.Emit("Conv2D", {t.In(0), t.Permuted(1, {1, 2, 3, 0})}, Window2D(options)), 2,
                  options.activation());
}

// On a CPU, TensorFlow dilates only Conv2D, and a converted model must run there. So the others
// convolve interleaved parts of the image, as its Python does. Our compiler joins them again.
Output Dilated(Translation& t, const char* op, Output filter, const Shape& stored_window,
               Attrs attrs) {
  const std::vector<int64_t> strides = attrs.GetInts("strides");
  const std::vector<int64_t> dilations = attrs.GetInts("dilations");
  const Sizes ones(strides.size(), 1);
  if (dilations == ones) return t.Emit(op, {t.In(0), filter}, std::move(attrs));

  const int rank = stored_window.rank();
  Dims block, steps, reach;
  for (int i = 0; i < rank; ++i) {
    Require(dilations[i + 1] > 0 && strides[i + 1] > 0, "strides and dilations must be positive");
    block.push_back(dilations[i + 1]);
    steps.push_back(strides[i + 1]);
    reach.push_back((stored_window[i] - 1) * dilations[i + 1]);
  }
  const Output size = t.Emit("Slice", {t.Emit("Shape", {t.In(0)}), t.Ints({1}), t.Ints({rank})});
  const Output none = t.Ints(Dims(rank, 0));
  Output padding = none;
  if (attrs.GetString("padding") == "SAME") {
    const Output unread = t.Emit("FloorMod", {t.Emit("Sub", {size, t.Int(1)}), t.Ints(steps)});
    padding = t.Emit("Maximum", {t.Emit("Sub", {t.Ints(reach), unread}), none});
  }
  const Output before = t.Emit("FloorDiv", {padding, t.Int(2)});
  const Output filling =
      t.Emit("FloorMod", {t.Emit("Neg", {t.Emit("AddV2", {size, padding})}), t.Ints(block)});
  const Output after = t.Emit("AddV2", {t.Emit("Sub", {padding, before}), filling});
  const auto pairs = [&](Output a, Output b) {
    return t.Emit("Pack", {a, b}, {{"axis", int64_t{1}}});
  };
  const Output parts = t.Emit("SpaceToBatchND", {t.In(0), t.Ints(block), pairs(before, after)});
  const Output plain =
      t.Emit(op, {parts, filter}, {{"padding", std::string("VALID")}, {"strides", ones}});
  const Output whole = t.Emit("BatchToSpaceND", {plain, t.Ints(block), pairs(none, filling)});
  if (strides == ones) return whole;
  const Output origin = t.Ints(Dims(rank + 2, 0));
  return t.Emit("StridedSlice", {whole, origin, origin, t.Ints(Dims(strides))},
                {{"end_mask", (int64_t{1} << (rank + 2)) - 1}});
}

Output ConvolveDepthwise(Translation& t) {
  const auto& options = t.Options<fb::DepthwiseConv2DOptions>();
  const Shape stored = FixedShape(t.InputTensor(1), 4);
  const Shape input = ShapeOf(t.InputTensor(0));
  const Output channels = input.rank() == 4 && input[3] != kUnknown
                              ? t.Ints({input[3]})
                              : t.Part(t.Emit("Shape", {t.In(0)}), 0, 3, 0);
  const Output filter = t.Emit(
      "Reshape", {t.In(1), t.Join({t.Ints({stored[1], stored[2]}), channels, t.Ints({-1})}, 0)});
  return Finished(
      t, Dilated(t, "DepthwiseConv2dNative", filter, {stored[1], stored[2]}, Window2D(options)), 2,
      options.activation());
}

Output ConvolveTransposed(Translation& t) {
  const auto& options = t.Options<fb::TransposeConvOptions>();
  const Output product = t.Emit("Conv2DBackpropInput",
                                {t.In(0), t.Permuted(1, {1, 2, 0, 3}), t.In(2)}, Window2D(options));
  return Finished(t, product, 3, options.activation());
}

Output Pooled(Translation& t, const char* op, Output input) {
  const auto& options = t.Options<fb::Pool2DOptions>();
  Attrs attrs = Window2D(options);
  attrs.Set("ksize", Sizes{1, options.height(), options.width(), 1});
  return t.Emit(op, {input}, std::move(attrs));
}

Rule Pool(Output (*pool)(Translation&)) {
  return Single([pool](Translation& t) {
    return t.Activated(pool(t), t.Options<fb::Pool2DOptions>().activation());
  });
}

Output NormalizeL2(Translation& t) {
  const Output squares =
      t.Emit("Sum", {t.Emit("Square", {t.In(0)}), t.Int(-1)}, {{"keep_dims", true}});
  const Output norm = t.Emit("Maximum", {t.Emit("Sqrt", {squares}), t.Float(1e-6F)});
  return t.Activated(t.Emit("RealDiv", {t.In(0), norm}),
                     t.Options<fb::L2NormOptions>().activation());
}

template <class Options>
Rule Resize(const char* op) {
  return Single([op](Translation& t) {
    const auto& options = t.Options<Options>();
    const Output resized = t.Emit(op, t.Inputs(),
                                  {{"align_corners", options.align_corners()},
                                   {"half_pixel_centers", options.half_pixel_centers()}});
    return t.Cast(resized, t.OutputType());
  });
}

}  // namespace

void AddLayerRules(Rules& rules) {
  using enum fb::Builtin;
  rules[FULLY_CONNECTED] = Single(FullyConnected);
  rules[BATCH_MATMUL] = Same("BatchMatMulV2", [](const Translation& t) {
    const auto& options = t.Options<fb::BatchMatMulOptions>();
    return Attrs{{"adj_x", options.adj_x()}, {"adj_y", options.adj_y()}};
  });
  rules[CONV_2D] = Single(Convolve);
  rules[DEPTHWISE_CONV_2D] = Single(ConvolveDepthwise);
  rules[TRANSPOSE_CONV] = Single(ConvolveTransposed);
  rules[CONV_3D] = Single([](Translation& t) {
    const auto& options = t.Options<fb::Conv3DOptions>();
    const Shape stored = FixedShape(t.InputTensor(1), 5);
    return Finished(
        t, Dilated(t, "Conv3D", t.In(1), {stored[0], stored[1], stored[2]}, Window3D(options)), 2,
        options.activation());
  });
  rules[CONV_3D_TRANSPOSE] = Single([](Translation& t) {
    const auto& options = t.Options<fb::Conv3DOptions>();
    return Finished(t,
                    t.Emit("Conv3DBackpropInputV2", {t.In(0), t.In(1), t.In(2)}, Window3D(options)),
                    3, options.activation());
  });
  rules[AVERAGE_POOL_2D] = Pool([](Translation& t) { return Pooled(t, "AvgPool", t.In(0)); });
  rules[MAX_POOL_2D] = Pool([](Translation& t) { return Pooled(t, "MaxPool", t.In(0)); });
  rules[L2_POOL_2D] = Pool([](Translation& t) {
    return t.Emit("Sqrt", {Pooled(t, "AvgPool", t.Emit("Square", {t.In(0)}))});
  });
  rules[SOFTMAX] = Single([](Translation& t) {
    const float beta = t.Options<fb::SoftmaxOptions>().beta();
    return t.Emit("Softmax", {beta == 1 ? t.In(0) : t.Emit("Mul", {t.In(0), t.Float(beta)})});
  });
  rules[L2_NORMALIZATION] = Single(NormalizeL2);
  rules[LOCAL_RESPONSE_NORMALIZATION] = Same("LRN", [](const Translation& t) {
    const auto& options = t.Options<fb::LrnOptions>();
    return Attrs{{"depth_radius", options.radius()},
                 {"bias", options.bias()},
                 {"alpha", options.alpha()},
                 {"beta", options.beta()}};
  });
  rules[RESIZE_BILINEAR] = Resize<fb::ResizeBilinearOptions>("ResizeBilinear");
  rules[RESIZE_NEAREST_NEIGHBOR] = Resize<fb::ResizeNearestOptions>("ResizeNearestNeighbor");
}

}  // namespace ab::tflite
