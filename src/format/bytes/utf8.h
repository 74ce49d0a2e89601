#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ab {

inline constexpr int32_t kMalformed = -1;
inline constexpr int32_t kReplacementCharacter = 0xfffd;

// Whether Unicode lets this code point be encoded: it is in range and no surrogate.
constexpr bool IsScalarValue(int64_t point) {
  return (point >= 0 && point < 0xd800) || (point >= 0xe000 && point <= 0x10ffff);
}

constexpr bool IsContinuationByte(char byte) { return (byte & 0xc0) == 0x80; }

namespace detail {
// What follows a byte that is not ASCII.
int32_t TakeUtf8Rest(uint8_t lead, std::string_view& text);
}  // namespace detail

// Removes the first character of `text`, which must not be empty, and returns its code point. If it
// is malformed, removes the longest run that could have begun one and returns kMalformed.
inline int32_t TakeUtf8(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  return lead < 0x80 ? lead : detail::TakeUtf8Rest(lead, text);
}

// `point` must be a scalar value.
void AppendUtf8(std::string& out, int32_t point);

}  // namespace ab
