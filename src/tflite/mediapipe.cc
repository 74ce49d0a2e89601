// MediaPipe's custom operators. Its transforms are 4 by 4 matrices that take (x, y, 0, 1) from a
// crop of an image to the whole.
#include "format/bytes/wire.h"
#include "tflite/flex_options.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// The options of its layers are C structs of TFLite's, which all start alike.
struct LayerOptions {
  LayerOptions(const fb::Operator& op, bool is_pool) {
    constexpr int32_t kSame = 1, kValid = 2;
    const std::vector<char> stored = ListOf<char>(op.custom_options());
    std::string_view bytes(stored.data(), stored.size());
    const auto next = [&] { return TakeFixed<int32_t>(bytes); };
    const auto next_sizes = [&] {
      const int64_t width = next();
      const int64_t height = next();
      Require(width > 0 && height > 0, "its strides and its window must be positive");
      return std::vector<int64_t>{1, height, width, 1};
    };
    const int32_t kind = next();
    Require(kind == kSame || kind == kValid, "there is no padding {}", kind);
    padding = kind == kSame ? "SAME" : "VALID";
    strides = next_sizes();
    if (!is_pool) return;
    window = next_sizes();
    activation = static_cast<fb::Activation>(next());
  }

  std::string padding;
  std::vector<int64_t> strides;
  std::vector<int64_t> window;
  fb::Activation activation = fb::Activation::NONE;
};

Output ConvolveTransposedWithBias(Translation& t) {
  const LayerOptions options(t.op(), false);
  const Shape filter = ShapeOf(t.InputTensor(1));
  const Shape input = ShapeOf(t.InputTensor(0));
  const Shape output = ShapeOf(t.OutputTensor());
  Require(filter.rank() == 4 && filter.is_complete(), "its filter has the shape {}", filter);
  Outputs sizes = {t.SizeOfAxis(t.In(0), 0)};
  for (const int axis : {1, 2}) {
    const Output stride = t.Int(static_cast<int32_t>(options.strides[axis]));
    const Output gaps = t.Emit("Sub", {t.SizeOfAxis(t.In(0), axis), t.Int(1)});
    // How far the last pixel reaches. For odd sizes, MediaPipe's rule is not TensorFlow's, and
    // LiteRT follows the file's shapes.
    Output reach = t.Int(static_cast<int32_t>(filter[axis]));
    if (options.padding == "SAME") {
      const bool is_whole = input.rank() == 4 && output.rank() == 4 &&
                            output[axis] == input[axis] * options.strides[axis];
      const Output rest = t.Emit("AddV2", {t.Emit("FloorMod", {gaps, stride}), t.Int(1)});
      reach = is_whole ? stride : t.Emit("Minimum", {reach, rest});
    }
    sizes.push_back(t.Emit("AddV2", {t.Emit("Mul", {gaps, stride}), reach}));
  }
  sizes.push_back(t.Int(static_cast<int32_t>(filter[0])));
  const Output product =
      t.Emit("Conv2DBackpropInput", {t.Emit("Pack", sizes), t.Permuted(1, {1, 2, 0, 3}), t.In(0)},
             {{"padding", options.padding}, {"strides", options.strides}});
  return t.Emit("AddV2", {product, t.In(2)});
}

// An index is a place in its window, as a float. MediaPipe adds a tenth so that it truncates
// safely.
Outputs PoolWithPlaces(Translation& t) {
  const LayerOptions options(t.op(), true);
  const int64_t places = options.window[1] * options.window[2];
  Require(places <= INT32_MAX, "its window is too large");
  // [batch, height, width, places, channels]
  const auto windows = [&](Output image) {
    const Output flat = t.Emit("ExtractImagePatches", {image},
                               {{"ksizes", options.window},
                                {"strides", options.strides},
                                {"rates", std::vector<int64_t>(4, 1)},
                                {"padding", options.padding}});
    const Output outer = t.Part(t.Emit("Shape", {flat}), 0, 0, 3);
    return t.Emit("Reshape", {flat, t.Join({outer, t.Ints({places, -1})}, 0)});
  };
  const Output pixels = t.Part(t.Emit("Shape", {t.In(0)}), 0, 1, 3);
  const Output ones = t.Emit("Fill", {t.Join({t.Ints({1}), pixels, t.Ints({1})}, 0), t.Float(1)});
  const Output values = t.Emit("SelectV2", {t.Cast(windows(ones), DType::kBool), windows(t.In(0)),
                                            t.Float(std::numeric_limits<float>::lowest())});
  const Output place = t.Cast(t.Emit("ArgMax", {values, t.Int(3)}), DType::kFloat);
  return {t.Activated(t.Emit("Max", {values, t.Int(3)}), options.activation),
          t.Emit("AddV2", {place, t.Float(0.1F)})};
}

Output Unpool(Translation& t) {
  if (t.InputTensor(1).type() != fb::TensorType::FLOAT32)
    throw Unimplemented("only MediaPipe's form is supported, whose indices are floats");
  const LayerOptions options(t.op(), true);
  if (options.window != options.strides)
    throw Unimplemented("a stride other than the window's size is not supported");
  const int64_t height = options.window[1], width = options.window[2];
  Require(height * width <= INT32_MAX, "its window is too large");
  // [batch, height, 1, width, 1, channels], to broadcast against a window's places.
  const auto spread = [&](Output x) {
    return t.Emit("ExpandDims", {t.Emit("ExpandDims", {x, t.Int(3)}), t.Int(2)});
  };
  const Output places =
      t.Reshape(t.Emit("Range", {t.Int(0), t.Int(static_cast<int32_t>(height * width)), t.Int(1)}),
                {height, 1, width, 1});
  const Output is_place = t.Emit("Equal", {spread(t.Cast(t.In(1), DType::kInt32)), places});
  const Output shape = t.Emit("Mul", {t.Emit("Shape", {t.In(0)}), t.Ints({1, height, width, 1})});
  return t.Emit("Reshape", {t.Emit("SelectV2", {is_place, spread(t.In(0)), t.Float(0)}), shape});
}

// A transform of points that are rows of (x, y).
struct PlaneMap {
  static PlaneMap Of(Builder& b, Output matrix) {
    const Output rows = b.Part(b.Reshape(matrix, {4, 4}), 0, 0, 2);
    return {b.Part(rows, 1, 0, 2), b.Reshape(b.Part(rows, 1, 3, 4), {2})};
  }

  Output Apply(Builder& b, Output points) const {
    return b.Emit("AddV2", {b.Emit("MatMul", {points, linear}, {{"transpose_b", true}}), shift});
  }

  Output linear;
  Output shift;
};

// The upright box around some landmarks, once two of them are level, as a transform.
Output CropAroundLandmarks(Translation& t) {
  if (t.shared().file.VersionOf(t.op()) != 2) throw Unimplemented("only version 2 is supported");
  const FlexOptions options(t.op());
  if (options.Has("multiplier") && options.Float("multiplier") != 1)
    throw Unimplemented("a multiplier is not supported");
  const auto pair = [&](float x, float y) { return t.Constant(Tensor::Vector<float>({x, y})); };
  const Output all = t.Part(t.Reshape(t.In(0), {-1, 3}), 1, 0, 2);
  const auto pick = [&](Output indices) { return t.Emit("GatherV2", {all, indices, t.Int(0)}); };
  const Output line = t.Emit("Sub", {pick(t.Int(options.Int("right_rotation_idx"))),
                                     pick(t.Int(options.Int("left_rotation_idx")))});
  const Output angle =
      t.Emit("Sub", {t.Emit("Atan2", {t.Part(line, 0, 1, 2), t.Part(line, 0, 0, 1)}),
                     t.Float(options.Float("target_rotation_radians"))});
  const Output cos = t.Emit("Cos", {angle}), sin = t.Emit("Sin", {angle});
  const Output turn = t.Reshape(t.Join({cos, t.Emit("Neg", {sin}), sin, cos}, 0), {2, 2});

  const Output level = t.Emit("MatMul", {pick(t.Ints(options.Ints("subset_idxs"))), turn});
  const Output least = t.Emit("Min", {level, t.Int(0)}),
               greatest = t.Emit("Max", {level, t.Int(0)});
  const Output size = t.Emit("Mul", {t.Emit("Sub", {greatest, least}),
                                     pair(options.Float("scale_x"), options.Float("scale_y"))});
  const Output corner =
      t.Emit("Mul", {t.Emit("Sub", {t.Emit("AddV2", {least, greatest}), size}), t.Float(0.5F)});
  const Output pixel = t.Emit(
      "RealDiv", {size, pair(options.Float("output_width"), options.Float("output_height"))});
  const Output upper = t.Join({t.Emit("Mul", {turn, pixel}), t.Reshape(pair(0, 0), {2, 1}),
                               t.Emit("MatMul", {turn, t.Reshape(corner, {2, 1})})},
                              1);
  const Output lower = t.Constant(Tensor::Of<float>({2, 4}, {0, 0, 1, 0, 0, 0, 0, 1}));
  return t.Reshape(t.Join({upper, lower}, 0), {1, 4, 4});
}

// Version 1 has its landmarks in a row, and scales the shift. A third coordinate stays as it is.
Output TransformLandmarks(Translation& t) {
  PlaneMap map = PlaneMap::Of(t, t.In(1));
  Output dimensions = t.SizeOfAxis(t.In(0), 2);
  if (t.shared().file.VersionOf(t.op()) < 2) {
    const FlexOptions options(t.op());
    dimensions = t.Int(options.Int("dimensions"));
    map.shift = t.Emit("Mul", {map.shift, t.Float(options.Float("scale"))});
  }
  const Output rows = t.Emit("Reshape", {t.In(0), t.Emit("Pack", {t.Int(-1), dimensions})});
  const Output moved = t.Join({map.Apply(t, t.Part(rows, 1, 0, 2)), t.Part(rows, 1, 2, 0)}, 1);
  return t.Emit("Reshape", {moved, t.Emit("Shape", {t.In(0)})});
}

// What falls outside the image's outermost pixels is zero. From version 2 on, coordinates are those
// of the pixels' corners.
Output TransformImage(Translation& t) {
  const Shape shape = ShapeOf(t.OutputTensor());
  Require(shape.rank() == 4 && shape[1] > 0 && shape[2] > 0, "its output has the shape {}", shape);
  PlaneMap map = PlaneMap::Of(t, t.In(1));
  if (t.shared().file.VersionOf(t.op()) >= 2) {
    const Output centre = map.Apply(t, t.Constant(Tensor::Of<float>({1, 2}, {0.5F, 0.5F})));
    map.shift = t.Emit("Sub", {t.Reshape(centre, {2}), t.Float(0.5F)});
  }
  const Output affine = t.Reshape(t.Join({map.linear, t.Reshape(map.shift, {2, 1})}, 1), {1, 6});
  const Output sizes = t.Ints({shape[1], shape[2]});
  const Output sampled =
      t.Emit("ImageProjectiveTransformV3",
             {t.In(0), t.Join({affine, t.Constant(Tensor::Zeros(DType::kFloat, {1, 2}))}, 1), sizes,
              t.Float(0)},
             {{"interpolation", std::string("BILINEAR")}});

  const auto as_points = [&](Output yx) {
    return t.Cast(t.Emit("ReverseV2", {yx, t.Ints({-1})}), DType::kFloat);
  };
  const Output pixels =
      t.Emit("Where", {t.Emit("Fill", {sizes, t.Constant(Tensor::Scalar(true))})});
  const Output sources = map.Apply(t, as_points(pixels));
  const Output last =
      as_points(t.Emit("Sub", {t.Part(t.Emit("Shape", {t.In(0)}), 0, 1, 3), t.Int(1)}));
  const Output is_inside = t.Emit("LogicalAnd", {t.Emit("GreaterEqual", {sources, t.Float(0)}),
                                                 t.Emit("LessEqual", {sources, last})});
  return t.Emit("SelectV2",
                {t.Reshape(t.Emit("All", {is_inside, t.Int(1)}), {shape[1], shape[2], 1}), sampled,
                 t.Float(0)});
}

}  // namespace

void AddMediaPipeRules(CustomRules& rules) {
  rules["Convolution2DTransposeBias"] = Single(ConvolveTransposedWithBias);
  rules["MaxPoolingWithArgmax2D"] = {PoolWithPlaces};
  rules["MaxUnpooling2D"] = Single(Unpool);
  rules["Landmarks2TransformMatrix"] = Single(CropAroundLandmarks);
  rules["TransformLandmarks"] = Single(TransformLandmarks);
  rules["TransformTensor"] = rules["TransformTensorBilinear"] = Single(TransformImage);
}

}  // namespace ab::tflite
