#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>

#include "data/formats/media.h"
#include "data/read/quantizer.h"

namespace anabranch::data {
namespace {

constexpr size_t kMostSamples = size_t{1} << 28;

struct Sound {
  int rate;
  int channels;
  std::vector<float> samples{};  // The channels take turns.

  int64_t frames() const { return std::ssize(samples) / channels; }
};

Error TooLong() { return BadInput("a sound may have at most {} samples. Cut it.", kMostSamples); }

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

// Some programs that write to a pipe leave the length of the samples at zero.
std::string WithOpenLength(std::string wav) {
  if (const size_t at = wav.find(std::string_view("data\0\0\0\0", 8)); at != std::string::npos)
    wav.replace(at + 4, 4, 4, '\xff');
  return wav;
}

Sound ReadSound(std::string_view bytes) {
  SF_VIRTUAL_IO io{BytesAsFile::Size, BytesAsFile::Seek, BytesAsFile::Read, nullptr,
                   BytesAsFile::Tell};
  BytesAsFile source{bytes};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
      sf_open_virtual(&io, SFM_READ, &info, &source), sf_close);
  if (!file) throw BadInput("the sound cannot be read: {}", sf_strerror(nullptr));
  Sound sound{info.samplerate, info.channels};
  std::vector<float> chunk(size_t{4096} * info.channels);
  for (sf_count_t got = 0;
       (got = sf_read_float(file.get(), chunk.data(), std::ssize(chunk))) > 0;) {
    if (sound.samples.size() > kMostSamples) throw TooLong();
    sound.samples.insert(sound.samples.end(), chunk.begin(), chunk.begin() + got);
  }
  if (sf_error(file.get()) != 0)
    throw BadInput("the sound is damaged: {}", sf_strerror(file.get()));
  return sound;
}

Sound Mixed(const Sound& sound) {
  Sound mono{sound.rate, 1, std::vector<float>(sound.frames())};
  for (int64_t i = 0; const float sample : sound.samples)
    mono.samples[i++ / sound.channels] += sample / static_cast<float>(sound.channels);
  return mono;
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
    throw BadInput("the sound cannot be resampled: {}", error);
  return made;
}

}  // namespace

Tensor DecodeSound(const std::string& bytes, const std::string& name, const TensorSpec& input,
                   const SourceOptions& options, int& rate) {
  Shape row = input.shape.value_or(Shape{-1, -1});
  if (row.size() > 1) row.erase(row.begin());
  if (row.empty() || row.size() > 2 || (!IsFloating(input.dtype) && !input.quantization))
    throw BadInput("'{}' is {}, which cannot hold a sound", input.name, ToString(input));
  Sound sound = ReadSound(bytes);
  if (sound.samples.empty() && bytes.starts_with("RIFF")) sound = ReadSound(WithOpenLength(bytes));
  const auto count = [&](std::string_view what) {
    options.notes.Count(what, [&] { return name; });
  };

  if (row.size() == 2 && row[1] < 0) row[1] = sound.channels;
  const int64_t depth = row.size() == 2 ? row[1] : 1;
  if (depth == 1 && sound.channels > 1) {
    sound = Mixed(sound);
    count("mixed the channels of # sound(s)");
  }
  if (options.sample_rate > 0 && sound.rate != options.sample_rate) {
    sound = Resampled(sound, options.sample_rate);
    count(fmt::format("resampled # sound(s) to {} Hz", sound.rate));
  }
  if (rate == 0) rate = sound.rate;
  if (rate != sound.rate)
    count(fmt::format(
        "fed # sound(s) at another rate than the first one's {} Hz, for want of --sample-rate",
        rate));
  if (row[0] < 0) row[0] = sound.frames();
  if (sound.frames() > row[0] || depth != sound.channels) {
    throw BadInput(
        "its {} samples at {} Hz in {} channels do not fit '{}' ({}). Cut it, or give the "
        "model's rate with --sample-rate.",
        sound.frames(), sound.rate, sound.channels, input.name, ToString(input));
  }
  if (sound.frames() < row[0]) count("padded # sound(s) with silence");
  const Tensor padded = Tensor::Zeros(TF_FLOAT, row);
  std::ranges::copy(sound.samples, padded.values<float>().begin());
  return input.quantization ? Quantize(padded, input, options.notes)
                            : Converted(padded, input.dtype);
}

}  // namespace anabranch::data
