#include <algorithm>
#include <cmath>

#include "data/common/media_module.h"
#include "data/formats/media.h"
#include "data/read/fitting.h"
#include "data/read/quantizer.h"

namespace anabranch::data {
namespace {

// How an input takes an image. A size of -1 is the image's own.
struct ImageLayout {
  int64_t height, width, channels;
  enum : uint8_t { kChannelsLast, kChannelsFirst, kNoChannels, kFlat } order = kChannelsLast;
  bool is_unbatched = false;
};

std::optional<ImageLayout> ImageLayoutOf(const TensorSpec& input) {
  const Shape s = input.shape.value_or(Shape{-1, -1, -1, -1});
  const auto is_depth = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (s.size() == 4 && (is_depth(s[3]) || (s[3] < 0 && !is_depth(s[1]))))
    return ImageLayout{s[1], s[2], s[3] < 0 ? 3 : s[3]};
  if (s.size() == 4 && is_depth(s[1]))
    return ImageLayout{s[2], s[3], s[1], ImageLayout::kChannelsFirst};
  if (s.size() == 3 && is_depth(s[2]))
    return ImageLayout{s[0], s[1], s[2], ImageLayout::kChannelsLast, true};
  if (s.size() == 3) return ImageLayout{s[1], s[2], 1, ImageLayout::kNoChannels};
  for (const int64_t channels : {1, 3}) {
    const int64_t side = s.size() == 2 && s[1] > 0
                             ? std::llround(std::sqrt(s[1] / static_cast<double>(channels)))
                             : 0;
    if (side > 0 && side * side * channels == s[1])
      return ImageLayout{side, side, channels, ImageLayout::kFlat};
  }
  return std::nullopt;
}

int OrientationInChunk(std::string_view chunk) {
  const std::string mark("Exif\0\0", 6);
  return chunk.empty()
             ? 1
             : LoadMediaModule().orientation(chunk.starts_with(mark) ? std::string(chunk)
                                                                     : mark + std::string(chunk));
}

struct Picture {
  Tensor pixels;  // Bytes, as [height, width, 3 or 4].
  int orientation;
};

Picture DecodeWebp(const std::string& bytes) {
  std::optional<Tensor> pixels;
  const std::string exif = LoadMediaModule().decode_webp(bytes, [&](int height, int width) {
    return pixels.emplace(Tensor::Zeros(TF_UINT8, {height, width, 4})).values<uint8_t>().data();
  });
  return {pixels.value(), OrientationInChunk(exif)};
}

Picture DecodePicture(const std::string& bytes, bool has_alpha) {
  const MediaKind kind = KindOfMedia(std::string_view(bytes).substr(0, 64));
  if (kind == MediaKind::kWebp) return DecodeWebp(bytes);
  if (kind == MediaKind::kUnreadImage)
    throw BadInput("TIFF, HEIC and AVIF are not read. Convert it to PNG, JPEG or WebP.");
  // Not every format decodes to every depth, but all do to colour.
  return {Op(HelperContext(), "DecodeImage")
              .Input(Tensor::Scalar(bytes))
              .Attr("channels", has_alpha ? 4 : 3)
              .Attr("expand_animations", false)
              .Run()
              .Resolve(),
          kind == MediaKind::kJpeg  ? LoadMediaModule().orientation(bytes)
          : kind == MediaKind::kPng ? OrientationInChunk(ChunkOfPng(bytes, "eXIf"))
                                    : 1};
}

Tensor Upright(const Picture& picture) {
  const auto ints = [](const std::vector<int32_t>& list) {
    return Tensor::Of({std::ssize(list)}, list);
  };
  // From 5 on, rows and columns change places first.
  const std::vector<int32_t> mirrored[] = {{}, {1}, {0, 1}, {0}};
  Handle pixels = picture.pixels;
  if (picture.orientation >= 5)
    pixels = Apply(HelperContext(), "Transpose", {pixels, ints({1, 0, 2})});
  return Apply(HelperContext(), "ReverseV2",
               {pixels, ints(mirrored[(picture.orientation - 1) % 4])})
      .Resolve();
}

// Whether pixels, after the mean and the scale, are real numbers that are yet to be quantized.
bool AreRealPixels(const TensorSpec& input, const SourceOptions& options) {
  if (options.are_real) return *options.are_real;
  const auto [low, high] = RealRangeOf(input);
  const auto [least_mean, greatest_mean] = std::ranges::minmax(options.mean);
  // A range that was calibrated on some images is a little narrower than that of all.
  const double slack = (high - low) / 4;
  if (options.scale != std::vector<float>{1} ||
      (-greatest_mean >= low - slack && 255 - least_mean <= high + slack))
    return true;
  const std::string remedy = fmt::format(
      "'{}' stands for numbers from {:.4g} to {:.4g}. --mean {:.4g} --scale {:.6g} spreads pixels "
      "over those",
      input.name, low, high, -low * 255 / (high - low) + 0.0, (high - low) / 255);
  const auto [least, greatest] = RangeOf(input.dtype);
  if (-greatest_mean < static_cast<float>(least) - 0.5F ||
      255 - least_mean > static_cast<float>(greatest) + 0.5F)
    throw Error(TF_FAILED_PRECONDITION, remedy + ".");
  options.notes.Say("pixels are fed as the stored integers, since " + remedy + " as well.");
  return false;
}

// Takes the mean and the scale, and lays the channels out as the input has them.
Tensor Arranged(const Tensor& resized, const ImageLayout& layout, const SourceOptions& options,
                bool rounds) {
  const int64_t depth = layout.channels;
  for (const std::vector<float>* list : {&options.mean, &options.scale}) {
    if (list->size() != 1 && std::ssize(*list) != depth)
      throw Error(
          TF_FAILED_PRECONDITION,
          fmt::format("--mean and --scale take one number, or one for each of the {} channels",
                      depth));
  }
  const Shape own = resized.shape();
  const int64_t pixels = own[1] * own[2];
  const Shape shapes[] = {
      {own[1], own[2], depth}, {depth, own[1], own[2]}, {own[1], own[2]}, {pixels * depth}};
  const Tensor image = Tensor::Zeros(TF_FLOAT, shapes[layout.order]);
  const bool is_planar = layout.order == ImageLayout::kChannelsFirst;
  for (int64_t c = 0; c < depth; ++c) {
    const float mean = options.mean[c % options.mean.size()];
    const float scale = options.scale[c % options.scale.size()];
    const float* from = resized.values<float>().data();
    float* to = image.values<float>().data() + (is_planar ? c * pixels : c);
    for (int64_t p = 0; p < pixels; ++p, from += own[3]) {
      // ITU-R 601's luma, written so that grey stays exact.
      const float pixel =
          depth == 1 ? from[1] + 0.299F * (from[0] - from[1]) + 0.114F * (from[2] - from[1])
                     : from[c];
      const float value = (pixel - mean) * scale;
      to[is_planar ? p : p * depth] = rounds ? std::rint(value) : value;
    }
  }
  return image;
}

std::string AsOption(const std::vector<float>& numbers) {
  std::string text;
  for (const float number : numbers)
    text += fmt::format("{}{:.6g}", text.empty() ? "" : ",", number);
  return text;
}

// TFLite's own libraries normalize no pixels for a uint8 input.
SourceOptions ForInput(const TensorSpec& input, SourceOptions options) {
  const auto own = options.normalizations.find(input.name);
  if (own == options.normalizations.end() || options.is_normalization_given) return options;
  if (input.dtype == TF_UINT8) {
    options.are_real = options.are_real.value_or(false);
    return options;
  }
  options.mean = own->second.mean;
  options.scale = own->second.scale;
  options.are_real = options.are_real.value_or(true);
  options.notes.Say(fmt::format("pixels get --mean {} --scale {}, as the model's metadata says",
                                AsOption(options.mean), AsOption(options.scale)));
  return options;
}

}  // namespace

bool TakesOneImage(const TensorSpec& input) {
  return ImageLayoutOf(input).value_or(ImageLayout()).is_unbatched;
}

Tensor DecodeImage(const std::string& bytes, const std::string& name, const TensorSpec& input,
                   const SourceOptions& given) {
  const SourceOptions options = ForInput(input, given);
  const std::optional<ImageLayout> layout = ImageLayoutOf(input);
  if (!layout)
    throw BadInput("'{}' is {}, which is no shape for an image", input.name, ToString(input));
  const Picture picture = DecodePicture(bytes, layout->channels == 4);
  const bool is_turned = picture.orientation != 1;
  if (is_turned) options.notes.Count("turned # image(s) upright, by EXIF", [&] { return name; });
  const Tensor pixels = is_turned ? Upright(picture) : picture.pixels;
  const Shape own = pixels.shape();
  const auto height = static_cast<int32_t>(layout->height < 0 ? own[0] : layout->height);
  const auto width = static_cast<int32_t>(layout->width < 0 ? own[1] : layout->width);
  if (height != own[0] || width != own[1])
    options.notes.Count(fmt::format("resized # image(s) to {} by {}", width, height));
  const Tensor resized = Op(HelperContext(), "ResizeBilinear")
                             .Input(Reshaped(pixels, WithRows(1, own)))
                             .Input(Tensor::Of<int32_t>({2}, {height, width}))
                             .Attr("half_pixel_centers", true)
                             .Run()
                             .Resolve();
  if (input.quantization && AreRealPixels(input, options))
    return Quantize(Arranged(resized, *layout, options, false), input, options.notes);
  const bool rounds = !IsFloating(input.dtype);
  if (rounds && std::ranges::min(options.scale) < 1)
    options.notes.Say(
        fmt::format("'{}' takes whole numbers, so pixels are rounded after --scale", input.name));
  return FitType(Arranged(resized, *layout, options, rounds), input,
                 "the image, after --mean and --scale,");
}

}  // namespace anabranch::data
