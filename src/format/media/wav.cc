// All numbers are little-endian.
//
//   file    "RIFF", u32 size of the rest, "WAVE", chunks
//   chunk   4-letter name, u32 size, that many bytes, padding to an even size
//   "fmt "  u16 encoding, u16 channels, u32 frames a second, u32 bytes a second,
//           u16 bytes a frame, u16 bits a sample
//   "data"  frames, each with one sample for every channel
#include "format/media/wav.h"

#include <algorithm>
#include <cmath>

#include "format/bytes/byte_reader.h"

namespace ab {
namespace {

constexpr uint16_t kPcm = 1;
constexpr float kFullScale = 32768;

struct Layout {
  int64_t channels = 0;
  int32_t sample_rate = 0;
};

Layout ReadLayout(ByteReader chunk) {
  const uint16_t encoding = chunk.U16();
  const uint16_t channels = chunk.U16();
  const auto sample_rate = static_cast<int32_t>(chunk.U32());
  chunk.U32();
  const uint16_t frame_size = chunk.U16();
  const uint16_t bits = chunk.U16();
  Require(encoding == kPcm && bits == 16,
          "the WAV data has {}-bit samples in encoding {}. Convert it to 16-bit PCM.", bits,
          encoding);
  Require(channels > 0 && frame_size == 2 * channels,
          "the WAV header gives {} channels, and {} bytes for a frame", channels, frame_size);
  return {channels, sample_rate};
}

Tensor ReadSamples(ByteReader chunk, int64_t channels) {
  Tensor samples(DType::kFloat, {static_cast<int64_t>(chunk.remaining()) / 2 / channels, channels});
  for (float& sample : samples.values<float>()) {
    sample = static_cast<float>(static_cast<int16_t>(chunk.U16())) / kFullScale;
  }
  return samples;
}

void Append(int64_t value, int bytes, std::string& file) {
  for (int i = 0; i < bytes; ++i) file.push_back(static_cast<char>(value >> 8 * i));
}

int64_t Quantize(float sample) {
  if (std::isnan(sample)) return 0;
  return std::lround(std::clamp(sample * kFullScale, -kFullScale, kFullScale - 1));
}

}  // namespace

Audio DecodeWav(std::string_view file) {
  Require(file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WAVE",
          "the data is not a WAV file");
  ByteReader reader(file.substr(12), "WAV");
  Layout layout;
  while (true) {
    Require(reader.remaining() > 0, "the WAV data has no 'data' chunk");
    const std::string_view name = reader.Take(4);
    const ByteReader chunk(reader.Take(reader.U32()), "WAV");
    if (name == "data") {
      Require(layout.channels > 0, "the WAV data has no 'fmt ' chunk before its samples");
      return {ReadSamples(chunk, layout.channels), layout.sample_rate};
    }
    if (name == "fmt ") layout = ReadLayout(chunk);
    // Some writers leave the padding out. No name starts with a zero.
    if (chunk.remaining() % 2 != 0 && ByteReader(reader).U8() == 0) reader.U8();
  }
}

std::string EncodeWav(const Audio& audio) {
  constexpr int64_t kHeaderSize = 44;
  const int64_t channels = audio.samples.dim(1);
  const int64_t data_size = 2 * audio.samples.size();
  Require(channels > 0 && channels <= INT16_MAX, "a WAV file cannot have {} channels", channels);
  Require(audio.sample_rate > 0, "the sample rate must be positive, not {}", audio.sample_rate);
  Require(kHeaderSize + data_size <= UINT32_MAX, "{} is too much for a WAV file", audio.samples);
  std::string file = "RIFF";
  file.reserve(kHeaderSize + data_size);
  Append(kHeaderSize - 8 + data_size, 4, file);
  file += "WAVEfmt ";
  Append(16, 4, file);
  Append(kPcm, 2, file);
  Append(channels, 2, file);
  Append(audio.sample_rate, 4, file);
  Append(2 * channels * audio.sample_rate, 4, file);
  Append(2 * channels, 2, file);
  Append(16, 2, file);
  file += "data";
  Append(data_size, 4, file);
  for (const float sample : audio.samples.values<float>()) Append(Quantize(sample), 2, file);
  return file;
}

}  // namespace ab
