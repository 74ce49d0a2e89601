// Images and sounds, one a row.
#pragma once

#include <string>
#include <string_view>

#include "data/read/options.h"
#include "data/read/stream.h"

namespace anabranch::data {

enum class MediaKind : uint8_t {
  kNone,
  kJpeg,
  kPng,
  kGif,
  kBmp,
  kWebp,
  kUnreadImage,
  kWav,
  kOtherSound
};

MediaKind KindOfMedia(std::string_view start);
inline bool IsSound(MediaKind kind) { return kind >= MediaKind::kWav; }

// How long the file at the stream's start is. SIZE_MAX if its format does not say.
size_t LengthOfMedia(ByteStream& bytes, MediaKind kind);
// The first chunk of this type, or nothing.
std::string_view ChunkOfPng(std::string_view png, std::string_view type);

// Each gives one row, without a dimension for the batch, and throws a bare message.
Tensor DecodeImage(const std::string& bytes, const std::string& name, const TensorSpec& input,
                   const SourceOptions& options);
bool TakesOneImage(const TensorSpec& input);

// `rate` is that of the sounds before it, or zero.
Tensor DecodeSound(const std::string& bytes, const std::string& name, const TensorSpec& input,
                   const SourceOptions& options, int& rate);

}  // namespace anabranch::data
