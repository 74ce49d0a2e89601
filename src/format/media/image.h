// Image files. An image is a tensor [height, width, channels], whose 1 to 4 channels are grey, grey
// and alpha, RGB, or RGBA. Asking for 0 channels gives those of the file.
//
// Each function throws INVALID_ARGUMENT for a damaged file, or for an image that is too large.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tensor/tensor.h"

namespace ab {

enum class ImageFormat : uint8_t { kJpeg, kPng, kGif, kBmp };

// From the first bytes.
ImageFormat DetectImageFormat(std::string_view file);
std::string_view ToString(ImageFormat format);

// A few bytes of header can ask for any size, so decoders check it before they allocate.
void CheckImageSize(const Shape& shape);

struct JpegDecoding {
  int channels = 0;  // 0, 1 or 3.
  int ratio = 1;     // Shrinks each side by 1, 2, 4 or 8.
  bool smooth_chroma = true;
  bool accurate_dct = false;
  bool allow_truncation = false;  // What is missing comes out grey.
};

struct JpegEncoding {
  int quality = 95;  // From 0 to 100.
  bool progressive = false;
  bool optimize_size = false;
  bool halve_chroma = true;
  bool density_in_inches = true;  // Otherwise in centimetres.
  uint16_t x_density = 300;
  uint16_t y_density = 300;
  std::string xmp_metadata{};
};

Shape ReadJpegShape(std::string_view file);
Tensor DecodeJpeg(std::string_view file, const JpegDecoding& options);
std::string EncodeJpeg(const Tensor& image, const JpegEncoding& options);  // 1 or 3 channels.

// The dtype is uint8 or uint16. `compression` is zlib's level, or -1 for its default.
Tensor DecodePng(std::string_view file, int channels, DType dtype);
std::string EncodePng(const Tensor& image, int compression);

// Uncompressed files only. `channels` is 0, 3 or 4.
Tensor DecodeBmp(std::string_view file, int channels);

// uint8[frames, height, width, 3]. Each frame is drawn over the one before.
Tensor DecodeGif(std::string_view file, bool first_frame_only);

}  // namespace ab
