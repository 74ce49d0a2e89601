// Colour spaces and adjustments.
#include <array>
#include <cmath>

#include "base/memory.h"
#include "base/threads.h"
#include "framework/op.h"

namespace ab {
namespace {

template <class T>
using Pixel = std::array<T, 3>;

// A colour as its hue, in sixths of a turn from red, and the largest and the spread of its
// components. Unlike a saturation, these lose nothing of a colour with negative components.
template <class T>
struct Colour {
  static Colour OfRgb(Pixel<T> rgb) {
    const auto [r, g, b] = rgb;
    const T value = std::max({r, g, b});
    const T chroma = value - std::min({r, g, b});
    if (!(chroma > 0)) return {0, value, chroma};
    if (r == value) return {(g - b) / chroma + (g < b ? 6 : 0), value, chroma};
    return {g == value ? (b - r) / chroma + 2 : (r - g) / chroma + 4, value, chroma};
  }

  T saturation() const { return value > 0 ? chroma / value : 0; }

  Pixel<T> Rgb() const {
    const auto part = [&](T share) { return value - chroma * (1 - std::clamp<T>(share, 0, 1)); };
    return {part(std::abs(hue - 3) - 1), part(2 - std::abs(hue - 2)), part(2 - std::abs(hue - 4))};
  }

  T hue;
  T value;
  T chroma;
};

template <class T>
void MapPixels(Call& call, const auto& map) {
  const T* in = call.input(0).data<T>();
  T* out = call.output(0).data<T>();
  ParallelFor(call.input(0).size() / 3, 30, [&](int64_t begin, int64_t end) {
    for (int64_t i = 3 * begin; i < 3 * end; i += 3) {
      std::ranges::copy(map(Pixel<T>{in[i], in[i + 1], in[i + 2]}), out + i);
    }
  });
}

void ThreeChannelShape(Inference& c, int least_rank) {
  Shape shape = c.shape_of_rank_at_least(0, least_rank);
  Require(Compatible(shape.back(), 3), "'images' must have 3 channels, but its shape is {}", shape);
  shape.back() = 3;
  c.SetShape(0, shape);
}

Op DefineConversion(const std::string& name) {
  return Define(name + "(images: T) -> (output: T) where T: floating = float")
      .Shape([](Inference& c) { ThreeChannelShape(c, 1); });
}

const Op kRgbToHsv = DefineConversion("RGBToHSV").Kernel<Floats>([]<class T>(Call& call) {
  MapPixels<T>(call, [](Pixel<T> rgb) {
    const auto colour = Colour<T>::OfRgb(rgb);
    return Pixel<T>{colour.hue / 6, colour.saturation(), colour.value};
  });
});

const Op kHsvToRgb = DefineConversion("HSVToRGB").Kernel<Floats>([]<class T>(Call& call) {
  MapPixels<T>(call, [](Pixel<T> hsv) {
    return Colour<T>{6 * hsv[0], hsv[2], hsv[1] * hsv[2]}.Rgb();
  });
});

Op DefineAdjustment(const std::string& name, const std::string& amount) {
  return Define(name + "(images: T, " + amount +
                ": float) -> (output: T) where T: {half, float} = float")
      .ComputesInFloat();
}

void ColourAdjustmentShape(Inference& c) {
  c.shape(1, 0);
  ThreeChannelShape(c, 3);
}

const Op kAdjustHue =
    DefineAdjustment("AdjustHue", "delta").Shape(ColourAdjustmentShape).Kernel([](Call& call) {
      const float turns = call.input(1).scalar<float>();
      MapPixels<float>(call, [shift = 6 * (turns - std::floor(turns))](Pixel<float> rgb) {
        auto colour = Colour<float>::OfRgb(rgb);
        colour.hue += colour.hue + shift < 6 ? shift : shift - 6;
        return colour.Rgb();
      });
    });

const Op kAdjustSaturation =
    DefineAdjustment("AdjustSaturation", "scale")
        .Shape(ColourAdjustmentShape)
        .Kernel([](Call& call) {
          MapPixels<float>(call, [scale = call.input(1).scalar<float>()](Pixel<float> rgb) {
            auto colour = Colour<float>::OfRgb(rgb);
            colour.chroma = std::clamp(colour.saturation() * scale, 0.0F, 1.0F) * colour.value;
            return colour.Rgb();
          });
        });

// Moves each channel of one image away from its mean.
void AdjustContrast(const float* in, int64_t pixels, int64_t channels, float factor, float* out) {
  const Scratch<double> means(channels);
  std::ranges::fill(means.span(), 0);
  for (int64_t i = 0; i < pixels * channels; i += channels) {
    for (int64_t c = 0; c < channels; ++c) means[c] += in[i + c];
  }
  for (double& mean : means.span()) mean /= static_cast<double>(pixels);
  for (int64_t i = 0; i < pixels * channels; i += channels) {
    for (int64_t c = 0; c < channels; ++c) out[i + c] = (in[i + c] - means[c]) * factor + means[c];
  }
}

const Op kAdjustContrastv2 =
    DefineAdjustment("AdjustContrastv2", "contrast_factor")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          c.SetShape(0, c.shape_of_rank_at_least(0, 3));
        })
        .Kernel([](Call& call) {
          const Tensor& images = call.input(0);
          const int64_t size = images.shape().num_elements(images.rank() - 3, images.rank());
          const int64_t channels = images.shape().back();
          ParallelFor(images.size() / size, 4 * size, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) {
              AdjustContrast(images.data<float>() + i * size, size / channels, channels,
                             call.input(1).scalar<float>(),
                             call.output(0).data<float>() + i * size);
            }
          });
        });

}  // namespace
}  // namespace ab
