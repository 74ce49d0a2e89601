// Ops that decode and encode image files.
#include "base/threads.h"
#include "format/media/image.h"
#include "framework/op.h"

namespace ab {
namespace {

int ChannelsOf(const Attrs& attrs) {
  const int64_t channels = attrs.GetInt("channels");
  Require(channels == 0 || channels == 1 || channels == 3 || channels == 4,
          "'channels' must be 0, 1, 3 or 4, not {}", channels);
  return static_cast<int>(channels);
}

JpegDecoding JpegDecodingOf(const Attrs& attrs) {
  const int64_t ratio = attrs.GetInt("ratio");
  Require(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8,
          "'ratio' must be 1, 2, 4 or 8, not {}", ratio);
  const std::string& dct = attrs.GetString("dct_method");
  Require(dct.empty() || dct == "INTEGER_FAST" || dct == "INTEGER_ACCURATE",
          "'dct_method' must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE', not '{}'", dct);
  return {.channels = ChannelsOf(attrs),
          .ratio = static_cast<int>(ratio),
          .smooth_chroma = attrs.GetBool("fancy_upscaling"),
          .accurate_dct = dct == "INTEGER_ACCURATE",
          .allow_truncation = attrs.GetBool("try_recover_truncated")};
}

// Bytes become a wider type. Floats run from 0 to 1.
Tensor Widened(const Tensor& image, DType dtype) {
  if (image.dtype() == dtype) return image;
  Tensor wide(dtype, image.shape());
  if (dtype == DType::kUInt16) {
    std::ranges::transform(image.values<uint8_t>(), wide.data<uint16_t>(),
                           [](uint8_t x) { return static_cast<uint16_t>(x << 8); });
  } else if (image.dtype() == DType::kUInt8) {
    std::ranges::transform(image.values<uint8_t>(), wide.data<float>(),
                           [](uint8_t x) { return x * (1.0F / UINT8_MAX); });
  } else {
    std::ranges::transform(image.values<uint16_t>(), wide.data<float>(),
                           [](uint16_t x) { return x * (1.0F / UINT16_MAX); });
  }
  return wide;
}

// Of any format. Only a GIF has an axis for frames, and only with `all_frames`.
Tensor Decode(std::string_view file, const JpegDecoding& options, DType dtype, bool all_frames) {
  const int channels = options.channels;
  const ImageFormat format = DetectImageFormat(file);
  if (format == ImageFormat::kJpeg) return Widened(DecodeJpeg(file, options), dtype);
  if (format == ImageFormat::kPng) {
    return Widened(DecodePng(file, channels, dtype == DType::kFloat ? DType::kUInt16 : dtype),
                   dtype);
  }
  Require(channels != 1 && (channels != 4 || format == ImageFormat::kBmp),
          "a {} file cannot be decoded to {} channels", ToString(format), channels);
  if (format == ImageFormat::kBmp) return Widened(DecodeBmp(file, channels), dtype);
  const Tensor frames = Widened(DecodeGif(file, !all_frames), dtype);
  return all_frames ? frames : frames.Row(0);
}

std::string_view FileOf(const Call& call) { return call.input(0).scalar<String>(); }

void RequireFormat(std::string_view file, ImageFormat wanted) {
  const ImageFormat format = DetectImageFormat(file);
  Require(format == wanted, "the data is {}, not {}. Use DecodeImage.", ToString(format),
          ToString(wanted));
}

// The ops for JPEG, PNG and GIF accept each other's files, as models rely on that.
Tensor DecodeLeniently(const Call& call, const JpegDecoding& options) {
  Require(DetectImageFormat(FileOf(call)) != ImageFormat::kBmp,
          "the data is BMP. Use DecodeBmp or DecodeImage.");
  return Decode(FileOf(call), options, call.instance().output_types[0], true);
}

Kernel StillImageKernel(const JpegDecoding& options) {
  return [options](Call& call) {
    const Tensor image = DecodeLeniently(call, options);
    Require(image.rank() == 3 || image.dim(0) == 1,
            "the data is a GIF of {} frames. Use DecodeGif or DecodeImage.", image.dim(0));
    call.SetOutput(0, image.rank() == 3 ? image : image.Row(0));
  };
}

void DecodedShape(Inference& c) {
  c.shape(0, 0);
  const int channels = ChannelsOf(c.attrs());
  c.SetShape(0, {kUnknown, kUnknown, channels == 0 ? kUnknown : channels});
}

Op DefineDecoder(std::string definition) {
  return Define(std::move(definition)).Shape(DecodedShape).AllocatesOutputs();
}

const Op kDecodeImage =
    DefineDecoder(
        "DecodeImage(contents: string) -> (image: dtype) where channels: int = 0; "
        "dtype: {uint8, uint16, float} = uint8; expand_animations: bool = true")
        .Shape([](Inference& c) {
          DecodedShape(c);
          if (c.attrs().GetBool("expand_animations")) c.SetShape(0, Shape::UnknownRank());
        })
        .Kernel([](Call& call) {
          const Attrs& attrs = call.attrs();
          call.SetOutput(0, Decode(FileOf(call), {ChannelsOf(attrs)}, attrs.GetType("dtype"),
                                   attrs.GetBool("expand_animations")));
        });

constexpr char kJpegOutput[] =
    " -> (image: uint8) where channels: int = 0; ratio: int = 1; fancy_upscaling: bool = true; "
    "try_recover_truncated: bool = false; acceptable_fraction: float = 1; dct_method: string = ''";

const Op kDecodeJpeg =
    DefineDecoder(std::string("DecodeJpeg(contents: string)") + kJpegOutput)
        .Prepare([](const Site& site) { return StillImageKernel(JpegDecodingOf(site.attrs())); });

// `window` is the top, the left, the height and the width.
Tensor Cropped(const Tensor& image, const Dims& window) {
  for (const int axis : {0, 1}) {
    Require(window[axis] >= 0 && window[axis + 2] > 0 &&
                window[axis] + window[axis + 2] <= image.dim(axis),
            "'crop_window' is {}, which is no part of an image of {}", window, image.shape());
  }
  const int64_t channels = image.dim(2);
  Tensor crop(image.dtype(), {window[2], window[3], channels});
  for (int64_t y = 0; y < window[2]; ++y) {
    CopyElements(image, ((window[0] + y) * image.dim(1) + window[1]) * channels, crop,
                 y * window[3] * channels, window[3] * channels);
  }
  return crop;
}

const Op kDecodeAndCropJpeg =
    DefineDecoder(std::string("DecodeAndCropJpeg(contents: string, crop_window: int32)") +
                  kJpegOutput)
        .Shape([](Inference& c) {
          Require(Compatible(c.shape(1, 1)[0], 4), "'crop_window' must have the shape [4], not {}",
                  c.partial_shape(1));
          DecodedShape(c);
        })
        .Kernel([](Call& call) {
          RequireFormat(FileOf(call), ImageFormat::kJpeg);
          call.SetOutput(0, Cropped(DecodeJpeg(FileOf(call), JpegDecodingOf(call.attrs())),
                                    call.input(1).ToIntegers()));
        });

const Op kDecodePng =
    DefineDecoder(
        "DecodePng(contents: string) -> (image: dtype) where channels: int = 0; "
        "dtype: {uint8, uint16} = uint8")
        .Prepare([](const Site& site) { return StillImageKernel({ChannelsOf(site.attrs())}); });

const Op kDecodeBmp =
    DefineDecoder("DecodeBmp(contents: string) -> (image: uint8) where channels: int = 0")
        .Kernel([](Call& call) {
          RequireFormat(FileOf(call), ImageFormat::kBmp);
          call.SetOutput(0, Decode(FileOf(call), {ChannelsOf(call.attrs())}, DType::kUInt8, false));
        });

const Op kDecodeGif =
    DefineDecoder("DecodeGif(contents: string) -> (image: uint8)")
        .Shape([](Inference& c) {
          c.shape(0, 0);
          c.SetShape(0, {kUnknown, kUnknown, kUnknown, 3});
        })
        .Kernel([](Call& call) {
          const Tensor image = DecodeLeniently(call, {.channels = 3});
          call.SetOutput(0, image.rank() == 4 ? image : image.Reshaped(Concat({1}, image.shape())));
        });

const Op kExtractJpegShape =
    Define(
        "ExtractJpegShape(contents: string) -> (image_shape: output_type) where "
        "output_type: index = int32")
        .Shape([](Inference& c) {
          c.shape(0, 0);
          c.SetShape(0, {3});
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          call.SetOutput(0, Tensor::OfIntegers(call.attrs().GetType("output_type"), {3},
                                               ReadJpegShape(FileOf(call))));
        });

int IntAttrWithin(const Attrs& attrs, std::string_view name, int low, int high) {
  const int64_t value = attrs.GetInt(name);
  Require(value >= low && value <= high, "'{}' must be from {} to {}, not {}", name, low, high,
          value);
  return static_cast<int>(value);
}

JpegEncoding JpegEncodingOf(const Attrs& attrs) {
  return {.quality = IntAttrWithin(attrs, "quality", 0, 100),
          .progressive = attrs.GetBool("progressive"),
          .optimize_size = attrs.GetBool("optimize_size"),
          .halve_chroma = attrs.GetBool("chroma_downsampling"),
          .density_in_inches = attrs.GetString("density_unit") == "in",
          .x_density = static_cast<uint16_t>(IntAttrWithin(attrs, "x_density", 0, UINT16_MAX)),
          .y_density = static_cast<uint16_t>(IntAttrWithin(attrs, "y_density", 0, UINT16_MAX)),
          .xmp_metadata = attrs.GetString("xmp_metadata")};
}

const Op kEncodeJpeg =
    Define(
        "EncodeJpeg(image: uint8) -> (contents: string) where "
        "format: {'', 'grayscale', 'rgb'} = ''; quality: int = 95; progressive: bool = false; "
        "optimize_size: bool = false; chroma_downsampling: bool = true; "
        "density_unit: {'in', 'cm'} = 'in'; x_density: int = 300; y_density: int = 300; "
        "xmp_metadata: string = ''")
        .Shape([](Inference& c) {
          const Shape image = c.shape(0, 3);
          const std::string& format = c.attrs().GetString("format");
          Require(format.empty() || Compatible(image[2], format == "rgb" ? 3 : 1),
                  "an image of {} has the wrong number of channels for '{}'", image, format);
          c.SetShape(0, {});
        })
        .Kernel([](Call& call) {
          call.output(0).scalar<String>() = EncodeJpeg(call.input(0), JpegEncodingOf(call.attrs()));
        });

const Op kEncodePng =
    Define(
        "EncodePng(image: T) -> (contents: string) where compression: int = -1; "
        "T: {uint8, uint16} = uint8")
        .Shape([](Inference& c) {
          const Shape& images = c.shape_of_rank_at_least(0, 3);
          c.SetShape(0, images.Slice(0, images.rank() - 3));
        })
        .Kernel([](Call& call) {
          const int compression = IntAttrWithin(call.attrs(), "compression", -1, 9);
          const Shape shape = call.input(0).shape().Slice(call.output(0).rank());
          const int64_t size = shape.num_elements();
          ParallelFor(call.output(0).size(), 100.0 * size, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) {
              call.output(0).data<String>()[i] =
                  EncodePng(call.input(0).Part(i * size, shape), compression);
            }
          });
        });

}  // namespace
}  // namespace ab
