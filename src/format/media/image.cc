#include "format/media/image.h"

namespace ab {

ImageFormat DetectImageFormat(std::string_view file) {
  if (file.starts_with("\xff\xd8\xff")) return ImageFormat::kJpeg;
  if (file.starts_with("\x89PNG\r\n\x1a\n")) return ImageFormat::kPng;
  if (file.starts_with("GIF8")) return ImageFormat::kGif;
  if (file.starts_with("BM")) return ImageFormat::kBmp;
  throw InvalidArgument("the data ({} bytes) is not a JPEG, PNG, GIF or BMP file", file.size());
}

std::string_view ToString(ImageFormat format) {
  constexpr std::string_view kNames[] = {"JPEG", "PNG", "GIF", "BMP"};
  return kNames[static_cast<int>(format)];
}

void CheckImageSize(const Shape& shape) {
  constexpr int64_t kMostElements = int64_t{1} << 30;
  Require(shape.num_elements() > 0 && shape.num_elements() <= kMostElements,
          "an image must have from 1 to {} elements, but this one is {}", kMostElements, shape);
}

}  // namespace ab
