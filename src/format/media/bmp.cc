// After the headers come rows of grey, BGR or BGRA pixels, each padded to 4 bytes. The bottom row
// is first, unless the height is negative.
#include <cstdlib>

#include "base/memory.h"
#include "format/bytes/byte_reader.h"
#include "format/media/image.h"

namespace ab {

Tensor DecodeBmp(std::string_view file, int channels) {
  constexpr uint32_t kUncompressed = 0;
  constexpr uint32_t kBitFields = 3;
  ByteReader header(file, "BMP");
  header.Take(10);
  const uint32_t pixels_offset = header.U32();
  header.U32();  // The size of the second header.
  const int64_t width = static_cast<int32_t>(header.U32());
  const int64_t signed_height = static_cast<int32_t>(header.U32());
  header.U16();  // The number of planes.
  const int bits = header.U16();
  const uint32_t compression = header.U32();
  Require(bits == 8 || bits == 24 || bits == 32,
          "the BMP data has {} bits a pixel, but must have 8, 24 or 32", bits);
  Require(compression == kUncompressed || compression == kBitFields,
          "the BMP data is compressed (method {}). Save it uncompressed.", compression);
  Require(width > 0, "the BMP data gives a width of {}", width);

  const int stored = bits / 8;
  if (channels == 0) channels = stored;
  const int64_t height = std::abs(signed_height);
  const Shape shape = {height, width, channels};
  CheckImageSize(shape);
  const int64_t stride = RoundUp(width * stored, 4);
  ByteReader body(file, "BMP");
  body.Take(pixels_offset);
  const std::string_view pixels = body.Take(height * stride);

  Tensor image(DType::kUInt8, shape);
  uint8_t* out = image.data<uint8_t>();
  for (int64_t y = 0; y < height; ++y) {
    const char* in = &pixels[(signed_height < 0 ? y : height - 1 - y) * stride];
    for (int64_t x = 0; x < width; ++x, in += stored) {
      for (int c = 0; c < std::min(channels, 3); ++c) *out++ = in[stored == 1 ? 0 : 2 - c];
      if (channels == 4) *out++ = stored == 4 ? static_cast<uint8_t>(in[3]) : 255;
    }
  }
  return image;
}

}  // namespace ab
