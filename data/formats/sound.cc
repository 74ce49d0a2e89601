#include <algorithm>

#include "data/common/media_module.h"
#include "data/formats/media.h"
#include "data/read/quantizer.h"

namespace anabranch::data {
namespace {

// Some programs that write to a pipe leave the length of the samples at zero.
std::string WithOpenLength(std::string wav) {
  if (const size_t at = wav.find(std::string_view("data\0\0\0\0", 8)); at != std::string::npos)
    wav.replace(at + 4, 4, 4, '\xff');
  return wav;
}

Sound Mixed(const Sound& sound) {
  Sound mono{sound.rate, 1, std::vector<float>(sound.frames())};
  for (int64_t i = 0; const float sample : sound.samples)
    mono.samples[i++ / sound.channels] += sample / static_cast<float>(sound.channels);
  return mono;
}

}  // namespace

Tensor DecodeSound(const std::string& bytes, const std::string& name, const TensorSpec& input,
                   const SourceOptions& options, int& rate) {
  Shape row = input.shape.value_or(Shape{-1, -1});
  if (row.size() > 1) row.erase(row.begin());
  if (row.empty() || row.size() > 2 || (!IsFloating(input.dtype) && !input.quantization))
    throw BadInput("'{}' is {}, which cannot hold a sound", input.name, ToString(input));
  Sound sound = LoadMediaModule().decode_sound(bytes);
  if (sound.samples.empty() && bytes.starts_with("RIFF"))
    sound = LoadMediaModule().decode_sound(WithOpenLength(bytes));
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
    sound = LoadMediaModule().resample(sound, options.sample_rate);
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
