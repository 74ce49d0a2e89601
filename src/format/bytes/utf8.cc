#include "format/bytes/utf8.h"

namespace ab {

int32_t detail::TakeUtf8Rest(uint8_t lead, std::string_view& text) {
  if (lead < 0xc2 || lead > 0xf4) return kMalformed;
  const int following = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  int32_t point = lead & (0x3f >> following);
  for (int i = 0; i < following; ++i, low = 0x80, high = 0xbf) {
    const int byte = text.empty() ? 0 : static_cast<uint8_t>(text.front());
    if (byte < low || byte > high) return kMalformed;
    point = point << 6 | (byte & 0x3f);
    text.remove_prefix(1);
  }
  return point;
}

void AppendUtf8(std::string& out, int32_t point) {
  if (point < 0x80) {
    out += static_cast<char>(point);
    return;
  }
  const int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xff80 >> following | point >> (6 * following));
  for (int i = following - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
  }
}

}  // namespace ab
