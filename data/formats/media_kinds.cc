// What a file of an image or a sound is, and where it ends.
#include <algorithm>

#include "data/formats/media.h"

namespace anabranch::data {
namespace {

constexpr size_t kPngMarkSize = 8;
constexpr size_t kPngChunkFrame = 12;  // Its size, its type and its checksum.

uint32_t LittleEndianAt(std::string_view bytes, size_t at) {
  uint32_t number = 0;
  bytes.substr(std::min(at, bytes.size()), 4).copy(reinterpret_cast<char*>(&number), 4);
  return number;
}

uint32_t BigEndianAt(std::string_view bytes, size_t at) {
  return __builtin_bswap32(LittleEndianAt(bytes, at));
}

size_t LengthOfPng(ByteStream& bytes) {
  for (size_t at = kPngMarkSize;;) {
    const std::string_view seen = bytes.Peek(at + 8);
    if (seen.size() < at + 8) return SIZE_MAX;
    at += kPngChunkFrame + BigEndianAt(seen, at);
    if (seen.ends_with("IEND")) return at;
  }
}

size_t LengthOfJpeg(ByteStream& bytes) {
  constexpr uint8_t kFirstRestart = 0xd0;
  constexpr uint8_t kEndOfImage = 0xd9;
  for (size_t at = 2;;) {
    const std::string_view seen = bytes.Peek(at + 2);
    if (seen.size() < at + 2) return SIZE_MAX;
    const auto marker = static_cast<uint8_t>(seen[at + 1]);
    const bool is_marker = seen[at] == '\xff' && marker > 1 && marker != 0xff;
    if (is_marker && marker == kEndOfImage) return at + 2;
    // A segment may hold a thumbnail, with an end of its own.
    const bool has_length = is_marker && (marker < kFirstRestart || marker > kEndOfImage);
    at += has_length ? 2 + (BigEndianAt(bytes.Peek(at + 4), at) & 0xffff) : 1;
  }
}

}  // namespace

MediaKind KindOfMedia(std::string_view start) {
  using enum MediaKind;
  using namespace std::string_view_literals;
  const auto has = [&](size_t at, auto... marks) {
    return start.size() > at && (start.substr(at).starts_with(marks) || ...);
  };
  if (has(0, "\xff\xd8\xff")) return kJpeg;
  if (has(0, "\x89PNG")) return kPng;
  if (has(0, "GIF87a", "GIF89a")) return kGif;
  if (has(0, "RIFF") && has(8, "WEBP")) return kWebp;
  if (has(0, "RIFF", "RIFX", "RF64") && has(8, "WAVE")) return kWav;
  if (has(0, "II*\0"sv, "MM\0*"sv) || has(4, "ftyphei", "ftypmif1", "ftypavif"))
    return kUnreadImage;
  // These marks could start a text, but no text has zeros.
  if (start.find('\0') == std::string_view::npos && !has(0, "\xff")) return kNone;
  if (has(0, "BM")) return kBmp;
  const bool is_mp3 =
      has(0, "ID3", "\xff\xfb", "\xff\xfa", "\xff\xf3", "\xff\xf2", "\xff\xe3", "\xff\xe2");
  return is_mp3 || has(0, "fLaC", "OggS") || (has(0, "FORM") && has(8, "AIF")) ? kOtherSound
                                                                               : kNone;
}

size_t LengthOfMedia(ByteStream& bytes, MediaKind kind) {
  if (kind == MediaKind::kPng) return LengthOfPng(bytes);
  if (kind == MediaKind::kJpeg) return LengthOfJpeg(bytes);
  const std::string_view start = bytes.Peek(8);
  const size_t length = kind == MediaKind::kBmp     ? LittleEndianAt(start, 2)
                        : start.starts_with("RIFF") ? size_t{8} + LittleEndianAt(start, 4)
                                                    : 0;
  // A program that writes to a pipe puts a length there that is too small or very large.
  constexpr size_t kEmptyWav = 44;
  constexpr size_t kStandIn = 0x7ff00000;
  return length < (kind == MediaKind::kWav ? kEmptyWav + 1 : 20) || length >= kStandIn ? SIZE_MAX
                                                                                       : length;
}

std::string_view ChunkOfPng(std::string_view png, std::string_view type) {
  for (size_t at = kPngMarkSize; at + 8 <= png.size();
       at += kPngChunkFrame + BigEndianAt(png, at)) {
    if (png.substr(at + 4, 4) == type) return png.substr(at + 8, BigEndianAt(png, at));
  }
  return {};
}

}  // namespace anabranch::data
