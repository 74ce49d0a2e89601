// Resizing with filters that read more than two pixels along each axis.
#include <cctype>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/memory.h"
#include "base/threads.h"
#include "framework/op.h"
#include "ops/image/images.h"

namespace ab {
namespace {

// For each pixel along one axis of the result, the source pixels that it sums and their weights.
class Filter {
 public:
  struct Tap {
    int64_t index;
    float weight;
  };

  std::span<const Tap> operator[](int64_t pixel) const {
    return std::span(taps_).subspan(starts_[pixel], starts_[pixel + 1] - starts_[pixel]);
  }
  int64_t num_taps() const { return std::ssize(taps_); }

  void Add(int64_t index, float weight) { taps_.push_back({index, weight}); }
  void EndPixel() { starts_.push_back(taps_.size()); }

  // Ends a pixel whose weights are to add up to one. If they add up to nothing, it is black.
  void EndNormalizedPixel() {
    const std::span<Tap> added = std::span(taps_).subspan(starts_.back());
    float total = 0;
    for (const Tap& tap : added) total += tap.weight;
    const float scale = std::abs(total) < 1000 * std::numeric_limits<float>::min() ? 0 : 1 / total;
    for (Tap& tap : added) tap.weight *= scale;
    EndPixel();
  }

 private:
  std::vector<Tap> taps_;
  std::vector<size_t> starts_ = {0};
};

void AddScaled(const float* values, float weight, int64_t count, float* __restrict sums) {
  for (int64_t i = 0; i < count; ++i) sums[i] += values[i] * weight;
}

void Resample(const Tensor& images, const Filter& down, const Filter& across, Tensor& result) {
  const ImageDims in(images.shape());
  const ImageDims out(result.shape());
  const double cycles = in.row_size() * (1.0 * down.num_taps() / out.height + 1) +
                        across.num_taps() * (in.channels + 4);
  ParallelFor(out.rows(), cycles, [&](int64_t begin, int64_t end) {
    const Scratch<float> converted(in.row_size());
    const Scratch<float> line(in.row_size());
    for (int64_t row = begin; row < end; ++row) {
      std::ranges::fill(line.span(), 0);
      for (const auto [y, weight] : down[row % out.height]) {
        const int64_t offset = (row / out.height * in.height + y) * in.row_size();
        AddScaled(ReadFloats(images, offset, in.row_size(), converted.data()), weight,
                  in.row_size(), line.data());
      }
      float* pixel = result.data<float>() + row * out.row_size();
      std::fill_n(pixel, out.row_size(), 0);
      for (int64_t column = 0; column < out.width; ++column, pixel += out.channels) {
        for (const auto [x, weight] : across[column]) {
          AddScaled(&line[x * in.channels], weight, in.channels, pixel);
        }
      }
    }
  });
}

// Each pixel is the mean of the source under it.
Filter AreaFilter(const AxisMap& map) {
  Filter filter;
  for (int64_t i = 0; i < map.resized(); ++i) {
    const float begin = map.Position(i);
    const float end = map.Position(i + 1);
    auto source = static_cast<int64_t>(begin);
    do {
      const auto edge = static_cast<float>(source);
      const float covered = begin == end ? 1 : std::min(edge + 1, end) - std::max(edge, begin);
      filter.Add(std::min(source, map.source() - 1), covered);
    } while (static_cast<float>(++source) < end);
    filter.EndNormalizedPixel();
  }
  return filter;
}

// Keys's cubic convolution, with the slope `a` at a distance of one.
float Cubic(float x, float a) {
  if (x >= 2) return 0;
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

// With half-pixel centres the filter stops at the edges. Otherwise the edge pixels repeat.
Filter CubicFilter(const AxisMap& map, bool half_pixel_centers) {
  constexpr float kSteps = 1024;  // TensorFlow rounds positions to this fraction of a pixel.
  Filter filter;
  for (int64_t i = 0; i < map.resized(); ++i) {
    const float below = std::floor(map.Position(i));
    const float fraction = std::nearbyint((map.Position(i) - below) * kSteps) / kSteps;
    for (const int offset : {-1, 0, 1, 2}) {
      const int64_t wanted = static_cast<int64_t>(below) + offset;
      const int64_t source = std::clamp<int64_t>(wanted, 0, map.source() - 1);
      if (half_pixel_centers && source != wanted) continue;
      filter.Add(source, Cubic(std::abs(offset - fraction), half_pixel_centers ? -0.5F : -0.75F));
    }
    filter.EndNormalizedPixel();
  }
  return filter;
}

template <int kRadius>
float Lanczos(float x) {
  if (x > kRadius) return 0;
  if (x <= 1e-3F) return 1;
  const float angle = std::numbers::pi_v<float> * x;
  return kRadius * std::sin(angle) * std::sin(angle / kRadius) / (angle * angle);
}

float Mitchell(float x) {
  if (x >= 2) return 0;
  return x < 1 ? (7.0F / 6 * x - 2) * x * x + 8.0F / 9
               : ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9;
}

// A weight as a function of distance.
struct Window {
  std::string_view name;
  float radius;
  float (*weight)(float);
};

constexpr Window kWindows[] = {
    {"lanczos1", 1, Lanczos<1>},
    {"lanczos3", 3, Lanczos<3>},
    {"lanczos5", 5, Lanczos<5>},
    {"gaussian", 1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }},
    {"box", 1, [](float x) { return x == 0.5F ? 0.5F : static_cast<float>(x < 0.5F); }},
    {"triangle", 1, [](float x) { return std::max(1 - x, 0.0F); }},
    {"keyscubic", 2, [](float x) { return Cubic(x, -0.5F); }},
    {"mitchellcubic", 2, Mitchell},
};

const Window& FindWindow(std::string name) {
  for (char& letter : name) letter = std::tolower(static_cast<unsigned char>(letter));
  std::string known;
  for (const Window& window : kWindows) {
    if (window.name == name) return window;
    known += fmt::format("{}'{}'", known.empty() ? "" : ", ", window.name);
  }
  throw InvalidArgument("'kernel_type' cannot be '{}'. It may be: {}.", name, known);
}

// Along axis 0 or 1 of the image, from the inputs of ScaleAndTranslate.
Filter WindowFilter(const Call& call, const Window& window, bool antialias, int axis) {
  const int64_t size = call.input(0).dim(1 + axis);
  const float scale = call.input(2).data<float>()[axis];
  const float translation = call.input(3).data<float>()[axis];
  Require(scale > 0, "'scale' must be positive, not {}", scale);
  const float step = 1 / scale;
  const float stretch = antialias ? std::max(step, 1.0F) : 1;
  const auto inside = [&](float position) {
    return static_cast<int64_t>(std::clamp<double>(position, 0, size - 1));
  };
  Filter filter;
  for (int64_t i = 0; i < call.output(0).dim(1 + axis); ++i) {
    const float centre = (i + 0.5F) * step - step * translation;
    if (centre >= 0 && centre <= size) {
      const int64_t first = inside(std::ceil(centre - window.radius * stretch - 0.5F));
      const int64_t last = inside(std::floor(centre + window.radius * stretch - 0.5F));
      for (int64_t source = first; source <= last; ++source) {
        filter.Add(source, window.weight(std::abs((source + 0.5F - centre) * (1 / stretch))));
      }
    }
    filter.EndNormalizedPixel();
  }
  return filter;
}

AxisMap MapOf(const Call& call, int axis, Alignment alignment) {
  return {call.input(0).dim(axis), call.output(0).dim(axis), alignment};
}

Op DefineResampling(const std::string& name, const std::string& more_inputs,
                    const std::string& attrs) {
  return Define(name + "(images: T, const size: int32" + more_inputs +
                ") -> (resized_images: float) where T: {signed, uint8, uint16, floating}; " +
                attrs);
}

const Op kResizeArea = DefineResampling("ResizeArea", "", "align_corners: bool = false")
                           .Shape(ResizedShape)
                           .Kernel([](Call& call) {
                             const Alignment alignment = call.attrs().GetBool("align_corners")
                                                             ? Alignment::kAlignCorners
                                                             : Alignment::kOrigins;
                             Resample(call.input(0), AreaFilter(MapOf(call, 1, alignment)),
                                      AreaFilter(MapOf(call, 2, alignment)), call.output(0));
                           });

const Op kResizeBicubic =
    DefineResampling("ResizeBicubic", "",
                     "align_corners: bool = false; half_pixel_centers: bool = false")
        .Shape(AlignedResizeShape)
        .Prepare([](const Site& site) -> Kernel {
          return [alignment = AlignmentOf(site)](Call& call) {
            const bool centers = alignment == Alignment::kHalfPixelCenters;
            Resample(call.input(0), CubicFilter(MapOf(call, 1, alignment), centers),
                     CubicFilter(MapOf(call, 2, alignment), centers), call.output(0));
          };
        });

const Op kScaleAndTranslate =
    DefineResampling("ScaleAndTranslate", ", scale: float, translation: float",
                     "kernel_type: string = 'lanczos3'; antialias: bool = true")
        .Shape([](Inference& c) {
          FindWindow(c.attrs().GetString("kernel_type"));
          for (const int input : {2, 3}) {
            Require(Compatible(c.shape(input, 1)[0], 2), "'{}' must have the shape [2], not {}",
                    c.input_name(input), c.partial_shape(input));
          }
          ResizedShape(c);
        })
        .Kernel([](Call& call) {
          const Window& window = FindWindow(call.attrs().GetString("kernel_type"));
          const bool antialias = call.attrs().GetBool("antialias");
          Resample(call.input(0), WindowFilter(call, window, antialias, 0),
                   WindowFilter(call, window, antialias, 1), call.output(0));
        });

}  // namespace
}  // namespace ab
