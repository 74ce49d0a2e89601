// Bilinear and nearest-neighbour resizing, and their gradients.
#include <cstring>

#include "base/memory.h"
#include "base/threads.h"
#include "framework/op.h"
#include "ops/image/images.h"

namespace ab {
namespace {

constexpr char kAlignmentAttrs[] =
    "; align_corners: bool = false; half_pixel_centers: bool = false";

struct Geometry {
  Geometry(const Shape& source_shape, const Shape& resized_shape, Alignment alignment)
      : source(source_shape),
        resized(resized_shape),
        y(source.height, resized.height, alignment),
        x(source.width, resized.width, alignment) {}

  ImageDims source;
  ImageDims resized;
  AxisMap y;
  AxisMap x;
};

Geometry ForwardGeometry(const Site& site) {
  return {site.shape(0), site.output_shape(0), AlignmentOf(site)};
}

Geometry BackwardGeometry(const Site& site) {
  return {site.output_shape(0), site.shape(0), AlignmentOf(site)};
}

inline void Blend(const float* a, const float* b, float fraction, int64_t count,
                  float* __restrict out) {
  for (int64_t i = 0; i < count; ++i) out[i] = a[i] + (b[i] - a[i]) * fraction;
}

// `channels` is a constant for the common narrow pixels, whose loop would cost more than its body.
void BlendColumns(const float* row, std::span<const AxisMap::Between> columns, auto channels,
                  float* out) {
  for (const auto [low, high, fraction] : columns) {
    Blend(row + low * channels, row + high * channels, fraction, channels, out);
    out += channels;
  }
}

// Source rows at the new width. The last two are kept, as neighbouring output rows share them.
class StretchedRows {
 public:
  StretchedRows(const Tensor& images, std::span<const AxisMap::Between> columns)
      : images_(images),
        source_(images.shape()),
        columns_(columns),
        converted_(images.dtype() == DType::kFloat ? 0 : source_.row_size()),
        rows_(2 * columns.size() * source_.channels) {}

  const float* Get(int64_t row) {
    float* out = &rows_[row % 2 * rows_.size() / 2];
    if (std::exchange(held_[row % 2], row) == row) return out;
    const float* in =
        ReadFloats(images_, row * source_.row_size(), source_.row_size(), converted_.data());
    if (source_.channels == 1) {
      BlendColumns(in, columns_, std::integral_constant<int64_t, 1>(), out);
    } else if (source_.channels == 3) {
      BlendColumns(in, columns_, std::integral_constant<int64_t, 3>(), out);
    } else {
      BlendColumns(in, columns_, source_.channels, out);
    }
    return out;
  }

 private:
  const Tensor& images_;
  ImageDims source_;
  std::span<const AxisMap::Between> columns_;
  Scratch<float> converted_;
  Scratch<float> rows_;
  int64_t held_[2] = {-1, -1};
};

void ResizeBilinear(const Geometry& g, const Tensor& images, float* out) {
  const Scratch<AxisMap::Between> columns(g.resized.width);
  for (int64_t x = 0; x < g.resized.width; ++x) columns[x] = g.x.Neighbours(x);
  const int64_t row_size = g.resized.row_size();
  ParallelFor(g.resized.rows(), row_size + 4 * g.resized.width, [&](int64_t begin, int64_t end) {
    StretchedRows rows(images, columns.span());
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = row / g.resized.height * g.source.height;
      const auto [low, high, fraction] = g.y.Neighbours(row % g.resized.height);
      Blend(rows.Get(first + low), rows.Get(first + high), fraction, row_size,
            out + row * row_size);
    }
  });
}

// A constant `size` makes each copy a move or two.
void CopyPixels(const std::byte* row, std::span<const int64_t> columns, auto size, std::byte* out) {
  for (const int64_t column : columns) {
    std::memcpy(out, row + column * size, size);
    out += size;
  }
}

void CopyColumns(const std::byte* row, std::span<const int64_t> columns, size_t pixel,
                 std::byte* out) {
  switch (pixel) {
    case 1:
      return CopyPixels(row, columns, std::integral_constant<size_t, 1>(), out);
    case 3:
      return CopyPixels(row, columns, std::integral_constant<size_t, 3>(), out);
    case 4:
      return CopyPixels(row, columns, std::integral_constant<size_t, 4>(), out);
    case 12:
      return CopyPixels(row, columns, std::integral_constant<size_t, 12>(), out);
    default:
      return CopyPixels(row, columns, pixel, out);
  }
}

void ResizeNearest(const Geometry& g, const Tensor& images, Tensor& resized) {
  const Scratch<int64_t> columns(g.resized.width);
  for (int64_t x = 0; x < g.resized.width; ++x) columns[x] = g.x.Nearest(x);
  const size_t pixel = g.source.channels * SizeOf(images.dtype());
  const size_t row_bytes = g.resized.width * pixel;
  ParallelFor(g.resized.rows(), row_bytes / 8.0 + g.resized.width, [&](int64_t begin, int64_t end) {
    int64_t previous = -1;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t from =
          row / g.resized.height * g.source.height + g.y.Nearest(row % g.resized.height);
      std::byte* out = resized.bytes() + row * row_bytes;
      if (std::exchange(previous, from) == from) {
        std::memcpy(out, out - row_bytes, row_bytes);
      } else {
        CopyColumns(images.bytes() + from * g.source.width * pixel, columns.span(), pixel, out);
      }
    }
  });
}

// Clears `result`, then calls spread(y, x, gradient, image) for each pixel of `gradients`, with its
// channels and the start of its image in `result`.
template <class In, class Out>
void SpreadGradients(const Geometry& g, const Tensor& gradients, Tensor& result,
                     const auto& spread) {
  FillWithZeros(result);
  if (gradients.size() == 0) return;
  const int64_t image_size = gradients.size() / g.resized.batch;
  ParallelFor(g.resized.batch, 8 * image_size, [&](int64_t begin, int64_t end) {
    for (int64_t b = begin; b < end; ++b) {
      const In* gradient = gradients.data<In>() + b * image_size;
      Out* image = result.data<Out>() + b * g.source.height * g.source.row_size();
      for (int64_t y = 0; y < g.resized.height; ++y) {
        for (int64_t x = 0; x < g.resized.width; ++x, gradient += g.resized.channels) {
          spread(y, x, gradient, image);
        }
      }
    }
  });
}

const Op kResizeBilinear =
    Define(std::string("ResizeBilinear(images: T, const size: int32) -> (resized_images: float) "
                       "where T: {signed, uint8, uint16, floating}") +
           kAlignmentAttrs)
        .Shape(AlignedResizeShape)
        .Prepare([](const Site& site) -> Kernel {
          if (site.shape(0) == site.output_shape(0)) {
            return [](Call& call) {
              Tensor& out = call.output(0);
              const float* in = ReadFloats(call.input(0), 0, out.size(), out.data<float>());
              if (in != out.data<float>()) std::copy_n(in, out.size(), out.data<float>());
            };
          }
          return [g = ForwardGeometry(site)](Call& call) {
            ResizeBilinear(g, call.input(0), call.output(0).data<float>());
          };
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("ResizeBilinearGrad", {b.dy(), b.x()})};
        });

const Op kResizeNearestNeighbor =
    Define(std::string("ResizeNearestNeighbor(images: T, const size: int32) -> "
                       "(resized_images: T) where T: {signed, uint8, uint16, floating}") +
           kAlignmentAttrs)
        .Shape(AlignedResizeShape)
        .Prepare([](const Site& site) -> Kernel {
          return [g = ForwardGeometry(site)](Call& call) {
            ResizeNearest(g, call.input(0), call.output(0));
          };
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("ResizeNearestNeighborGrad",
                        {b.dy(), Emit("Pack", {b.x().dim(1), b.x().dim(2)})})};
        });

const Op kResizeBilinearGrad =
    Define(std::string("ResizeBilinearGrad(grads: float, original_image: T) -> (output: T) "
                       "where T: floating") +
           kAlignmentAttrs)
        .Shape([](Inference& c) {
          AlignmentOf(c);
          const Shape grads = c.shape(0, 4);
          const Shape image = c.shape(1, 4);
          Require(Compatible(grads[0], image[0]) && Compatible(grads[3], image[3]),
                  "'grads' {} and 'original_image' {} must agree in batch and channels", grads,
                  image);
          c.SetShape(0, image);
        })
        .Prepare<Floats>([]<class T>(const Site& site) -> Kernel {
          return [g = BackwardGeometry(site)](Call& call) {
            const auto spread = [&](int64_t y, int64_t x, const float* gradient, T* image) {
              const auto add = [&](int64_t row, int64_t column, float wy, float wx) {
                T* pixel = image + (row * g.source.width + column) * g.source.channels;
                for (int64_t c = 0; c < g.source.channels; ++c) pixel[c] += gradient[c] * wy * wx;
              };
              const auto [top, bottom, down] = g.y.Neighbours(y);
              const auto [left, right, across] = g.x.Neighbours(x);
              add(top, left, 1 - down, 1 - across);
              add(top, right, 1 - down, across);
              add(bottom, left, down, 1 - across);
              add(bottom, right, down, across);
            };
            SpreadGradients<float, T>(g, call.input(0), call.output(0), spread);
          };
        });

// Integers wrap, so they are added without their sign.
template <class T>
using Summed = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                           std::type_identity<T>>::type;

const Op kResizeNearestNeighborGrad =
    Define(std::string("ResizeNearestNeighborGrad(grads: T, const size: int32) -> (output: T) "
                       "where T: {uint8, int8, int32, floating}") +
           kAlignmentAttrs)
        .Shape([](Inference& c) {
          AlignmentOf(c);
          const Shape grads = c.shape(0, 4);
          const Shape size = ImageSize(c, 1);
          c.SetShape(0, {grads[0], size[0], size[1], grads[3]});
        })
        .Prepare<Union<Floats, Types<uint8_t, int8_t, int32_t>>>(
            []<class Given>(const Site& site) -> Kernel {
              using T = Summed<Given>;
              return [g = BackwardGeometry(site)](Call& call) {
                const auto spread = [&](int64_t y, int64_t x, const T* gradient, T* image) {
                  T* pixel = image +
                             (g.y.Nearest(y) * g.source.width + g.x.Nearest(x)) * g.source.channels;
                  for (int64_t c = 0; c < g.source.channels; ++c) pixel[c] += gradient[c];
                };
                SpreadGradients<T, T>(g, call.input(0), call.output(0), spread);
              };
            });

}  // namespace
}  // namespace ab
