// JPEG, through libjpeg-turbo.
#include <csetjmp>
#include <cstdio>  // jpeglib.h needs it first.

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/function_ref.h"
#include "format/media/image.h"

namespace ab {
namespace {

// The library's own handler prints and exits, and a handler must not return. This one jumps out.
class ErrorTrap : public jpeg_error_mgr {
 public:
  explicit ErrorTrap(bool allow_truncation = false) : allow_truncation_(allow_truncation) {
    jpeg_std_error(this);
    error_exit = Escape;
    emit_message = [](j_common_ptr codec, int /*level*/) {
      if (codec->err->msg_code == JWRN_JPEG_EOF && !Of(codec).allow_truncation_) Escape(codec);
    };
  }

  // Every call of the library goes through here. A jump runs no destructors, so `calls` must not
  // have any object that needs one.
  [[gnu::noinline]] void Run(FunctionRef<void()> calls) {
    if (setjmp(jump_) != 0) throw InvalidArgument("JPEG: {}", message_);
    calls();
  }

  [[noreturn]] static void Fail(j_common_ptr codec, const char* message) {
    std::snprintf(Of(codec).message_, JMSG_LENGTH_MAX, "%s", message);
    std::longjmp(Of(codec).jump_, 1);
  }

 private:
  static ErrorTrap& Of(j_common_ptr codec) { return *static_cast<ErrorTrap*>(codec->err); }

  [[noreturn]] static void Escape(j_common_ptr codec) {
    codec->err->format_message(codec, Of(codec).message_);
    std::longjmp(Of(codec).jump_, 1);
  }

  bool allow_truncation_;
  std::jmp_buf jump_{};
  char message_[JMSG_LENGTH_MAX]{};
};

// A jpeg_compress_struct or a jpeg_decompress_struct that frees its memory.
template <class Struct>
struct JpegCodec : Struct {
  explicit JpegCodec(ErrorTrap& trap) : Struct{} { this->err = &trap; }
  JpegCodec(const JpegCodec&) = delete;
  JpegCodec& operator=(const JpegCodec&) = delete;
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Struct*>(this))); }
};

void ReadHeader(std::string_view file, j_decompress_ptr decoder) {
  jpeg_create_decompress(decoder);
  jpeg_mem_src(decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(decoder, TRUE);
}

// Each scan takes a few bytes, and a pass over the whole image. Real files have about ten.
void LimitScans(j_common_ptr codec) {
  constexpr int kMostScans = 500;
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMostScans) {
    ErrorTrap::Fail(codec, "the file has too many progressive scans");
  }
}

// Adobe's programs, which write most such files, store each ink inverted.
Tensor RgbOfCmyk(const Tensor& cmyk, bool inverted) {
  Tensor rgb(DType::kUInt8, {cmyk.dim(0), cmyk.dim(1), 3});
  const auto light = [&](int64_t at) { return cmyk.data<uint8_t>()[at] ^ (inverted ? 0 : 255); };
  for (int64_t pixel = 0; pixel < rgb.size() / 3; ++pixel) {
    for (int c = 0; c < 3; ++c) {
      rgb.data<uint8_t>()[3 * pixel + c] = light(4 * pixel + c) * light(4 * pixel + 3) / 255;
    }
  }
  return rgb;
}

// Collects what an encoder writes.
class Destination : public jpeg_destination_mgr {
 public:
  Destination() : jpeg_destination_mgr{} {
    init_destination = Grow;
    empty_output_buffer = [](j_compress_ptr encoder) -> boolean {
      Grow(encoder);
      return TRUE;
    };
    term_destination = [](j_compress_ptr) {};
  }

  std::string Take() {
    bytes_.resize(bytes_.size() - free_in_buffer);
    return std::move(bytes_);
  }

 private:
  static void Grow(j_compress_ptr encoder) {
    if (!static_cast<Destination*>(encoder->dest)->TryToGrow()) {
      ErrorTrap::Fail(reinterpret_cast<j_common_ptr>(encoder), "out of memory");
    }
  }

  bool TryToGrow() noexcept {
    const size_t used = bytes_.size();
    try {
      bytes_.resize(2 * used + 4096);
    } catch (const std::exception&) {
      return false;
    }
    next_output_byte = reinterpret_cast<JOCTET*>(&bytes_[used]);
    free_in_buffer = bytes_.size() - used;
    return true;
  }

  std::string bytes_;
};

void Configure(const Tensor& image, const JpegEncoding& options, j_compress_ptr encoder) {
  encoder->image_height = static_cast<JDIMENSION>(image.dim(0));
  encoder->image_width = static_cast<JDIMENSION>(image.dim(1));
  encoder->input_components = static_cast<int>(image.dim(2));
  encoder->in_color_space = image.dim(2) == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(encoder);
  encoder->optimize_coding = options.optimize_size ? TRUE : FALSE;
  encoder->density_unit = options.density_in_inches ? 1 : 2;
  encoder->X_density = options.x_density;
  encoder->Y_density = options.y_density;
  jpeg_set_quality(encoder, options.quality, TRUE);
  if (options.progressive) jpeg_simple_progression(encoder);
  if (!options.halve_chroma) {
    encoder->comp_info[0].h_samp_factor = 1;
    encoder->comp_info[0].v_samp_factor = 1;
  }
}

}  // namespace

Shape ReadJpegShape(std::string_view file) {
  ErrorTrap trap;
  JpegCodec<jpeg_decompress_struct> decoder(trap);
  trap.Run([&] { ReadHeader(file, &decoder); });
  return {decoder.image_height, decoder.image_width, decoder.num_components};
}

Tensor DecodeJpeg(std::string_view file, const JpegDecoding& options) {
  ErrorTrap trap(options.allow_truncation);
  jpeg_progress_mgr progress{};
  progress.progress_monitor = LimitScans;
  JpegCodec<jpeg_decompress_struct> decoder(trap);
  trap.Run([&] { ReadHeader(file, &decoder); });
  CheckImageSize({decoder.image_height, decoder.image_width, decoder.num_components});

  const int channels =
      options.channels == 0 ? std::min(decoder.num_components, 3) : options.channels;
  Require(channels == 1 || channels == 3, "a JPEG image has 1 or 3 channels, not {}", channels);
  if (channels == 1) {
    decoder.out_color_space = JCS_GRAYSCALE;
  } else if (decoder.out_color_space != JCS_CMYK) {
    decoder.out_color_space = JCS_RGB;
  }
  decoder.progress = &progress;
  decoder.scale_num = 1;
  decoder.scale_denom = options.ratio;
  decoder.do_fancy_upsampling = options.smooth_chroma ? TRUE : FALSE;
  decoder.dct_method = options.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
  trap.Run([&] { jpeg_start_decompress(&decoder); });

  Tensor image(DType::kUInt8,
               {decoder.output_height, decoder.output_width, decoder.output_components});
  trap.Run([&] {
    while (decoder.output_scanline < decoder.output_height) {
      JSAMPROW row = image.data<uint8_t>() + decoder.output_scanline * image.dim(1) * image.dim(2);
      jpeg_read_scanlines(&decoder, &row, 1);
    }
  });
  if (decoder.out_color_space == JCS_CMYK) return RgbOfCmyk(image, decoder.saw_Adobe_marker != 0);
  return image;
}

std::string EncodeJpeg(const Tensor& image, const JpegEncoding& options) {
  constexpr char kXmpNamespace[] = "http://ns.adobe.com/xap/1.0/";
  constexpr size_t kLargestMarker = 65533;
  CheckImageSize(image.shape());
  Require(image.dim(2) == 1 || image.dim(2) == 3, "a JPEG image has 1 or 3 channels, not {}",
          image.dim(2));
  const std::string xmp = std::string(kXmpNamespace, sizeof(kXmpNamespace)) + options.xmp_metadata;
  Require(xmp.size() <= kLargestMarker, "{} bytes of XMP metadata are too many for a JPEG file",
          options.xmp_metadata.size());
  ErrorTrap trap;
  Destination destination;
  JpegCodec<jpeg_compress_struct> encoder(trap);
  trap.Run([&] {
    jpeg_create_compress(&encoder);
    encoder.dest = &destination;
    Configure(image, options, &encoder);
    jpeg_start_compress(&encoder, TRUE);
    if (!options.xmp_metadata.empty()) {
      jpeg_write_marker(&encoder, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(xmp.data()),
                        static_cast<unsigned>(xmp.size()));
    }
    while (encoder.next_scanline < encoder.image_height) {
      auto* row = const_cast<JSAMPROW>(image.data<uint8_t>()) +
                  encoder.next_scanline * image.dim(1) * image.dim(2);
      jpeg_write_scanlines(&encoder, &row, 1);
    }
    jpeg_finish_compress(&encoder);
  });
  return destination.Take();
}

}  // namespace ab
