// Ops that read each output pixel from a place in the source that their inputs choose.
#include <cmath>
#include <limits>

#include "base/memory.h"
#include "base/threads.h"
#include "framework/op.h"
#include "ops/image/images.h"

namespace ab {
namespace {

// Where sample `index` of `count` lies, between two edges given as fractions of `size` pixels.
float CropPosition(float from, float to, int64_t index, int64_t count, int64_t size) {
  const auto last = static_cast<float>(size - 1);
  if (count == 1) return static_cast<float>(0.5 * (from + to) * last);
  return from * last + index * ((to - from) * last / (count - 1));
}

// The source pixels around a position. `low` is negative if it is outside the image.
AxisMap::Between Around(float position, int64_t size, bool nearest) {
  if (!(position >= 0 && position <= size - 1)) return {-1, -1, 0};
  const float below = nearest ? std::round(position) : std::floor(position);
  const int64_t low = std::min(static_cast<int64_t>(below), size - 1);
  if (nearest || below == position) return {low, low, 0};
  return {low, std::min(low + 1, size - 1), position - below};
}

struct Cropper {
  bool nearest;
  float outside;

  template <class T>
  void CropRow(const T* image, const ImageDims& in, AxisMap::Between y,
               std::span<const AxisMap::Between> columns, float* __restrict out) const {
    const int64_t channels = in.channels;
    for (const auto [left, right, across] : columns) {
      if (y.low < 0 || left < 0) {
        out = std::fill_n(out, channels, outside);
        continue;
      }
      const T* top = image + y.low * in.row_size();
      const T* bottom = image + y.high * in.row_size();
      if (nearest) {
        out = std::copy_n(top + left * channels, channels, out);
        continue;
      }
      const auto blend = [&, a = left * channels, b = right * channels, t = across](const T* row) {
        const auto first = static_cast<float>(row[a]);
        return first + (static_cast<float>(row[b]) - first) * t;
      };
      for (int64_t c = 0; c < channels; ++c) {
        out[c] = blend(top + c) + (blend(bottom + c) - blend(top + c)) * y.fraction;
      }
      out += channels;
    }
  }

  void operator()(Call& call) const {
    const Tensor& images = call.input(0);
    const ImageDims in(images.shape());
    const ImageDims out(call.output(0).shape());
    const auto* owners = call.input(2).data<int32_t>();
    for (const float edge : call.input(1).values<float>()) {
      Require(std::isfinite(edge), "'boxes' holds {}, but must be finite", edge);
    }
    for (int64_t i = 0; i < out.batch; ++i) {
      if (owners[i] < 0 || owners[i] >= in.batch) {
        throw OutOfRange("box {} is of image {}, but there are {} images", i, owners[i], in.batch);
      }
    }
    ParallelFor(out.rows(), 2 * out.row_size() + 20 * out.width, [&](int64_t begin, int64_t end) {
      const Scratch<AxisMap::Between> columns(out.width);
      for (int64_t row = begin; row < end; ++row) {
        const float* box = call.input(1).data<float>() + row / out.height * 4;
        const int64_t y = row % out.height;
        for (int64_t x = 0; x < out.width && (row == begin || y == 0); ++x) {
          columns[x] =
              Around(CropPosition(box[1], box[3], x, out.width, in.width), in.width, nearest);
        }
        const AxisMap::Between rows =
            Around(CropPosition(box[0], box[2], y, out.height, in.height), in.height, nearest);
        using Pixels = Union<Floats, SignedIntegers, Types<uint8_t, uint16_t>>;
        Dispatch<Pixels>(images.dtype(), [&]<class T> {
          CropRow(images.data<T>() + owners[row / out.height] * in.height * in.row_size(), in, rows,
                  columns.span(), call.output(0).data<float>() + row * out.row_size());
        });
      }
    });
  }
};

int64_t CountBoxes(const Site& site) {
  // With no boxes, TensorFlow accepts any ranks.
  if (site.partial_shape(1).num_elements() == 0 && site.partial_shape(2).num_elements() == 0) {
    return 0;
  }
  const Shape boxes = site.shape(1, 2);
  const Shape owners = site.shape(2, 1);
  Require(Compatible(boxes, {owners[0], 4}), "'boxes' is {}, but must be [{},4] to match 'box_ind'",
          boxes, owners[0]);
  return Merge(boxes[0], owners[0]);
}

const Op kCropAndResize =
    Define(
        "CropAndResize(image: T, boxes: float, box_ind: int32, const crop_size: int32) -> "
        "(crops: float) where T: {uint8, uint16, signed, half, float, double}; "
        "method: {'bilinear', 'nearest'} = 'bilinear'; extrapolation_value: float = 0")
        .Shape([](Inference& c) {
          const Shape images = c.shape(0, 4);
          Require(images[1] != 0 && images[2] != 0, "cannot crop {}: it has no pixels", images);
          const Shape size = ImageSize(c, 3);
          c.SetShape(0, {CountBoxes(c), size[0], size[1], images[3]});
        })
        .ComputesInFloat()
        .Prepare([](const Site& site) -> Kernel {
          return Cropper{site.attrs().GetString("method") == "nearest",
                         site.attrs().GetFloat("extrapolation_value")};
        });

// What lies beyond an image's edges.
enum class FillMode : uint8_t { kConstant, kReflect, kWrap, kNearest };

float Reflect(float x, float size) {
  const float period = 2 * size;
  if (x < 0) {
    x += period * std::trunc(-x / period);
    return x < -size ? x + period : -x - 1;
  }
  x -= period * std::trunc(x / period);
  return x >= size ? period - x - 1 : x;
}

// Periods are counted in steps of size - 1, as TensorFlow counts them.
float Wrap(float x, float size) {
  return x < 0 ? x + size * (std::trunc(-x / (size - 1)) + 1)
               : x - size * std::trunc(x / (size - 1));
}

float BringInside(float x, int64_t pixels, FillMode mode) {
  const auto size = static_cast<float>(pixels);
  if (mode == FillMode::kConstant || (x >= 0 && x <= size - 1)) return x;
  if (pixels <= 1) return 0;
  if (mode == FillMode::kReflect) x = Reflect(x, size);
  if (mode == FillMode::kWrap) x = Wrap(x, size);
  return std::clamp(x, 0.0F, size - 1);
}

// Towards zero, and to the nearest value that T has.
template <class T>
T FromFloat(float value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<float>(Limits::min())) return Limits::min();
    if (value >= static_cast<float>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(value);
}

struct Projector {
  explicit Projector(const Attrs& attrs) {
    const std::string& interpolation = attrs.GetString("interpolation");
    nearest = interpolation == "NEAREST";
    Require(nearest || interpolation == "BILINEAR",
            "'interpolation' must be 'NEAREST' or 'BILINEAR', not '{}'", interpolation);
    const std::string& fill_mode = attrs.GetString("fill_mode");
    if (fill_mode == "REFLECT") mode = FillMode::kReflect;
    if (fill_mode == "WRAP") mode = FillMode::kWrap;
    if (fill_mode == "NEAREST") mode = FillMode::kNearest;
    Require(mode != FillMode::kConstant || fill_mode == "CONSTANT",
            "'fill_mode' must be 'CONSTANT', 'REFLECT', 'WRAP' or 'NEAREST', not '{}'", fill_mode);
  }

  // `filler` is a pixel that stands for those outside the image.
  template <class T>
  void Sample(const T* image, const ImageDims& in, float y, float x, const T* filler,
              T* out) const {
    const auto pixel = [&](double row, double column) {
      if (row < 0 || row >= in.height || column < 0 || column >= in.width) return filler;
      return image + static_cast<int64_t>(row * in.width + column) * in.channels;
    };
    if (!std::isfinite(y) || !std::isfinite(x)) {
      std::copy_n(filler, in.channels, out);
    } else if (nearest) {
      std::copy_n(pixel(std::round(y), std::round(x)), in.channels, out);
    } else {
      const float top = std::floor(y);
      const float left = std::floor(x);
      const T* corners[] = {pixel(top, left), pixel(top, left + 1), pixel(top + 1, left),
                            pixel(top + 1, left + 1)};
      const auto blend = [&](T a, T b) {
        return (left + 1 - x) * static_cast<float>(a) + (x - left) * static_cast<float>(b);
      };
      for (int64_t c = 0; c < in.channels; ++c) {
        out[c] = FromFloat<T>((top + 1 - y) * blend(corners[0][c], corners[1][c]) +
                              (y - top) * blend(corners[2][c], corners[3][c]));
      }
    }
  }

  template <class T>
  void Run(Call& call) const {
    const ImageDims in(call.input(0).shape());
    const ImageDims out(call.output(0).shape());
    const Tensor& transforms = call.input(1);
    const Scratch<T> filler(in.channels);
    std::ranges::fill(filler.span(),
                      FromFloat<T>(call.num_inputs() > 3 ? call.input(3).scalar<float>() : 0));
    ParallelFor(out.rows(), 8 * out.row_size() + 60 * out.width, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t b = row / out.height;
        const T* image = call.input(0).data<T>() + b * in.height * in.row_size();
        const float* t = transforms.data<float>() + b % transforms.dim(0) * 8;
        const auto y = static_cast<float>(row % out.height);
        for (int64_t column = 0; column < out.width; ++column) {
          const auto x = static_cast<float>(column);
          const float depth = t[6] * x + t[7] * y + 1;
          T* pixel = call.output(0).data<T>() + (row * out.width + column) * out.channels;
          if (depth == 0) {
            std::ranges::copy(filler.span(), pixel);
          } else {
            Sample(image, in, BringInside((t[3] * x + t[4] * y + t[5]) / depth, in.height, mode),
                   BringInside((t[0] * x + t[1] * y + t[2]) / depth, in.width, mode), filler.data(),
                   pixel);
          }
        }
      }
    });
  }

  bool nearest;
  FillMode mode = FillMode::kConstant;
};

Op DefineProjective(const std::string& name, const std::string& more_inputs) {
  return Define(name + "(images: dtype, transforms: float, const output_shape: int32" +
                more_inputs +
                ") -> (transformed_images: dtype) where dtype: {uint8, index, floating}; "
                "interpolation: string; fill_mode: string = 'CONSTANT'")
      .Shape([](Inference& c) {
        const Shape images = c.shape(0, 4);
        const Shape transforms = c.shape(1, 2);
        Require(Compatible(transforms, {images[0], 8}) || Compatible(transforms, {1, 8}),
                "'transforms' is {}, but needs a row of 8 for each image of {}, or one for all",
                transforms, images);
        if (c.num_inputs() > 3) c.shape(3, 0);
        const Shape size = ImageSize(c, 2);
        c.SetShape(0, {images[0], size[0], size[1], images[3]});
      })
      .Prepare<Union<Floats, Indices, Types<uint8_t>>>([]<class T>(const Site& site) -> Kernel {
        return [projector = Projector(site.attrs())](Call& call) { projector.Run<T>(call); };
      });
}

const Op kProjectiveV2 = DefineProjective("ImageProjectiveTransformV2", "");
const Op kProjectiveV3 = DefineProjective("ImageProjectiveTransformV3", ", fill_value: float");

}  // namespace
}  // namespace ab
