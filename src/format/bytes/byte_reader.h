#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace ab {

// Reads little-endian fields from a media file. Throws INVALID_ARGUMENT at its end.
class ByteReader {
 public:
  // `format` names the kind of file in messages.
  ByteReader(std::string_view bytes, std::string_view format) : rest_(bytes), format_(format) {}

  size_t remaining() const { return rest_.size(); }

  std::string_view Take(size_t count) {
    Require(count <= rest_.size(), "the {} data is cut short: {} bytes are needed, but {} are left",
            format_, count, rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint8_t U8() { return static_cast<uint8_t>(Take(1)[0]); }
  uint16_t U16() {
    const uint8_t low = U8();
    return static_cast<uint16_t>(U8() << 8 | low);
  }
  uint32_t U32() {
    const uint16_t low = U16();
    return uint32_t{U16()} << 16 | low;
  }

 private:
  std::string_view rest_;
  std::string_view format_;
};

}  // namespace ab
