#include "data/common/encoding.h"

#include <utf8.h>

#include <array>
#include <cstdint>
#include <iterator>

namespace anabranch::data {

bool TakeUtf16(std::string_view& input, std::endian order, std::string& output) {
  const size_t high = order == std::endian::big ? 0 : 1;
  const auto unit_at = [&](size_t at) {
    return static_cast<char16_t>(static_cast<uint8_t>(input[at + high]) << 8 |
                                 static_cast<uint8_t>(input[at + 1 - high]));
  };
  while (input.size() >= 2) {
    const size_t count = unit_at(0) >> 10 == 0xd800 >> 10 ? 2 : 1;
    if (input.size() < 2 * count) break;
    const std::array<char16_t, 2> units = {unit_at(0), unit_at(2 * count - 2)};
    if ((units[1] >> 10 == 0xdc00 >> 10) != (count == 2)) return false;
    utf8::unchecked::utf16to8(units.begin(), units.begin() + count, std::back_inserter(output));
    input.remove_prefix(2 * count);
  }
  return true;
}

std::u32string TakeCodePoints(std::string_view& text) {
  const auto end = utf8::find_invalid(text.begin(), text.end());  // NOLINT(*-qualified-auto)
  std::u32string points;
  utf8::unchecked::utf8to32(text.begin(), end, std::back_inserter(points));
  text.remove_prefix(end - text.begin());
  return points;
}

std::string ToUtf8(std::u32string_view points) {
  std::string text;
  utf8::unchecked::utf32to8(points.begin(), points.end(), std::back_inserter(text));
  return text;
}

bool IsUtf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string FromWindows1252(std::string_view bytes) {
  // From 0x80. Windows reads the five bytes that stand for nothing as the controls of those
  // numbers.
  constexpr std::u32string_view kUnlikeLatin1 = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
  std::u32string points;
  for (const uint8_t byte : bytes) points += byte / 32 == 4 ? kUnlikeLatin1[byte % 32] : byte;
  return ToUtf8(points);
}

}  // namespace anabranch::data
