// PNG, through libpng.
#include <png.h>

#include <csetjmp>
#include <cstdio>

#include "base/function_ref.h"
#include "format/media/image.h"

namespace ab {
namespace {

// The state for reading or writing one file. The library's own handlers print, so it has others.
class PngCodec {
 public:
  enum class Mode : uint8_t { kRead, kWrite };

  explicit PngCodec(Mode mode) : mode_(mode) {
    const auto create = mode == Mode::kRead ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, Escape, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
  }
  PngCodec(const PngCodec&) = delete;
  PngCodec& operator=(const PngCodec&) = delete;
  ~PngCodec() {
    if (mode_ == Mode::kRead) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  // Every call of the library goes through here. It reports an error by a jump, which runs no
  // destructors, so `calls` must not have any object that needs one.
  [[gnu::noinline]] void Run(FunctionRef<void()> calls) {
    if (info == nullptr) throw ResourceExhausted("cannot start libpng");
    if (setjmp(png_jmpbuf(png)) != 0) throw InvalidArgument("PNG: {}", message_);
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void Escape(png_structp failed, png_const_charp message) {
    auto& codec = *static_cast<PngCodec*>(png_get_error_ptr(failed));
    std::snprintf(codec.message_, sizeof(codec.message_), "%s", message);
    png_longjmp(failed, 1);
  }

  Mode mode_;
  char message_[200]{};
};

void ReadBytes(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the data is cut short");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
}

bool TryToAppend(std::string& file, png_bytep bytes, size_t count) noexcept {
  try {
    file.append(reinterpret_cast<const char*>(bytes), count);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void WriteBytes(png_structp png, png_bytep bytes, size_t count) {
  if (!TryToAppend(*static_cast<std::string*>(png_get_io_ptr(png)), bytes, count)) {
    png_error(png, "out of memory");
  }
}

// Has the library convert whatever the file holds to these channels, 8 or 16 bits wide.
void RequestLayout(png_structp png, png_infop info, int channels, bool wide) {
  const int type = png_get_color_type(png, info);
  const bool has_colour = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool has_transparency = png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  if (channels == 0 && type == PNG_COLOR_TYPE_PALETTE) channels = has_transparency ? 4 : 3;
  if (channels == 0) channels = png_get_channels(png, info);

  png_set_expand(png);
  if (channels % 2 != 0) {
    png_set_strip_alpha(png);
  } else if ((type & PNG_COLOR_MASK_ALPHA) == 0 && !has_transparency) {
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  }
  if (channels < 3 && has_colour) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && !has_colour) png_set_gray_to_rgb(png);
  if (wide) {
    png_set_expand_16(png);
    png_set_swap(png);
  } else {
    png_set_strip_16(png);
  }
}

}  // namespace

Tensor DecodePng(std::string_view file, int channels, DType dtype) {
  PngCodec codec(PngCodec::Mode::kRead);
  int passes = 0;
  codec.Run([&] {
    png_set_read_fn(codec.png, &file, ReadBytes);
    png_read_info(codec.png, codec.info);
    RequestLayout(codec.png, codec.info, channels, dtype == DType::kUInt16);
    passes = png_set_interlace_handling(codec.png);
    png_read_update_info(codec.png, codec.info);
  });
  const Shape shape = {png_get_image_height(codec.png, codec.info),
                       png_get_image_width(codec.png, codec.info),
                       png_get_channels(codec.png, codec.info)};
  CheckImageSize(shape);
  Tensor image(dtype, shape);
  const size_t stride = image.byte_size() / shape[0];
  if (stride != png_get_rowbytes(codec.png, codec.info)) {
    throw Internal("libpng did not convert the rows to {}", image);
  }
  codec.Run([&] {
    for (int64_t i = 0; i < passes * shape[0]; ++i) {
      png_read_row(codec.png, reinterpret_cast<png_bytep>(image.bytes() + i % shape[0] * stride),
                   nullptr);
    }
    png_read_end(codec.png, nullptr);
  });
  return image;
}

std::string EncodePng(const Tensor& image, int compression) {
  constexpr int kTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                            PNG_COLOR_TYPE_RGB_ALPHA};
  CheckImageSize(image.shape());
  Require(image.dim(2) <= 4, "a PNG image has from 1 to 4 channels, not {}", image.dim(2));
  const size_t stride = image.byte_size() / image.dim(0);
  std::string file;
  PngCodec codec(PngCodec::Mode::kWrite);
  codec.Run([&] {
    png_set_write_fn(codec.png, &file, WriteBytes, [](png_structp) {});
    png_set_compression_level(codec.png, compression);
    png_set_IHDR(codec.png, codec.info, static_cast<png_uint_32>(image.dim(1)),
                 static_cast<png_uint_32>(image.dim(0)), image.dtype() == DType::kUInt16 ? 16 : 8,
                 kTypes[image.dim(2) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    png_set_swap(codec.png);
    for (int64_t y = 0; y < image.dim(0); ++y) {
      png_write_row(codec.png, reinterpret_cast<png_const_bytep>(image.bytes() + y * stride));
    }
    png_write_end(codec.png, nullptr);
  });
  return file;
}

}  // namespace ab
