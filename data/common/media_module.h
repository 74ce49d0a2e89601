// What modules/media.cc gives. Its dozen libraries take 3 ms to load, and one of them brings
// OpenMP, so they are loaded only for an image or a sound. Everything here throws
// std::runtime_error.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace anabranch::data {

struct Sound {
  int rate;
  int channels;
  std::vector<float> samples{};  // The channels take turns.

  int64_t frames() const { return std::ssize(samples) / channels; }
};

struct MediaModule {
  // EXIF's number for it, from a JPEG file or from what follows "Exif\0\0" in one. 1 is upright.
  int (*orientation)(std::string_view bytes);
  // The first frame as RGBA, in memory that it asks for. Returns the EXIF chunk.
  std::string (*decode_webp)(std::string_view bytes,
                             const std::function<uint8_t*(int height, int width)>& allocate);
  Sound (*decode_sound)(std::string_view bytes);
  Sound (*resample)(const Sound& sound, int rate);
};

const MediaModule& LoadMediaModule();

}  // namespace anabranch::data
