// data/common/media_module.h on libexif, libwebp, libsndfile and libsoxr.
#include <libexif/exif-data.h>
#include <sndfile.h>
#include <soxr.h>
#include <webp/demux.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "base/os/export.h"
#include "data/common/media_module.h"

namespace anabranch::data {
namespace {

constexpr size_t kMostSamples = size_t{1} << 28;

int OrientationIn(std::string_view jpeg_or_exif) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(jpeg_or_exif.data()),
                              jpeg_or_exif.size()),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

std::string DecodeWebp(std::string_view bytes, const std::function<uint8_t*(int, int)>& allocate) {
  const WebPData data{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const auto require = [](bool is_sound) {
    if (!is_sound) throw std::runtime_error("the WebP image is damaged or cut short");
  };
  WebPBitstreamFeatures features;
  require(WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK);
  // Before the decoder's own canvas, so that a limit on memory holds.
  uint8_t* pixels = allocate(features.height, features.width);
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info;
  uint8_t* frame = nullptr;
  int time = 0;
  require(decoder && WebPAnimDecoderGetInfo(decoder.get(), &info) != 0 &&
          info.canvas_width == features.width && info.canvas_height == features.height &&
          WebPAnimDecoderGetNext(decoder.get(), &frame, &time) != 0);
  std::copy_n(frame, size_t{4} * features.width * features.height, pixels);
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder.get()), "EXIF", 1, &exif) == 0) return "";
  return {reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size};
}

std::runtime_error TooLong() {
  return std::runtime_error("a sound may have at most " + std::to_string(kMostSamples) +
                            " samples. Cut it.");
}

// For libsndfile, which otherwise reads only files.
struct BytesAsFile {
  static BytesAsFile& Of(void* self) { return *static_cast<BytesAsFile*>(self); }
  static sf_count_t Size(void* self) { return std::ssize(Of(self).bytes); }
  static sf_count_t Tell(void* self) { return Of(self).at; }
  static sf_count_t Seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? Tell(self) : Size(self);
    return Of(self).at = base + std::clamp(offset, -base, Size(self) - base);
  }
  static sf_count_t Read(void* to, sf_count_t count, void* self) {
    const auto got =
        static_cast<sf_count_t>(Of(self).bytes.copy(static_cast<char*>(to), count, Tell(self)));
    Of(self).at += got;
    return got;
  }

  std::string_view bytes;
  sf_count_t at = 0;
};

Sound ReadSound(std::string_view bytes) {
  SF_VIRTUAL_IO io{BytesAsFile::Size, BytesAsFile::Seek, BytesAsFile::Read, nullptr,
                   BytesAsFile::Tell};
  BytesAsFile source{bytes};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
      sf_open_virtual(&io, SFM_READ, &info, &source), sf_close);
  if (!file)
    throw std::runtime_error(std::string("the sound cannot be read: ") + sf_strerror(nullptr));
  Sound sound{info.samplerate, info.channels};
  std::vector<float> chunk(size_t{4096} * info.channels);
  for (sf_count_t got = 0;
       (got = sf_read_float(file.get(), chunk.data(), std::ssize(chunk))) > 0;) {
    if (sound.samples.size() > kMostSamples) throw TooLong();
    sound.samples.insert(sound.samples.end(), chunk.begin(), chunk.begin() + got);
  }
  if (sf_error(file.get()) != 0)
    throw std::runtime_error(std::string("the sound is damaged: ") + sf_strerror(file.get()));
  if (sound.samples.size() % sound.channels != 0)
    throw std::runtime_error("the sound is cut short: its channels do not end together");
  return sound;
}

Sound Resampled(const Sound& sound, int rate) {
  const double frames = std::round(static_cast<double>(sound.frames()) * rate / sound.rate);
  if (frames * sound.channels > kMostSamples) throw TooLong();
  Sound made{rate, sound.channels,
             std::vector<float>(static_cast<size_t>(frames) * sound.channels)};
  if (made.samples.empty()) return made;
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  size_t done = 0;
  if (const soxr_error_t error = soxr_oneshot(
          sound.rate, rate, sound.channels, sound.samples.data(), sound.frames(), nullptr,
          made.samples.data(), made.frames(), &done, nullptr, &quality, nullptr))
    throw std::runtime_error(std::string("the sound cannot be resampled: ") + error);
  return made;
}

}  // namespace

extern "C" AB_EXPORT const MediaModule anabranch_media_1 = {OrientationIn, DecodeWebp, ReadSound,
                                                            Resampled};

}  // namespace anabranch::data
