// Text encodings.
#pragma once

#include <bit>
#include <string>
#include <string_view>

namespace anabranch::data {

// Takes from `input` and appends it to `output` as UTF-8, up to the end or a character that is cut
// short. False if it stops earlier, at half of a surrogate pair.
bool TakeUtf16(std::string_view& input, std::endian order, std::string& output);

// Takes from `text` for as long as it is UTF-8.
std::u32string TakeCodePoints(std::string_view& text);
std::string ToUtf8(std::u32string_view points);

bool IsUtf8(std::string_view text);
std::string FromWindows1252(std::string_view bytes);

}  // namespace anabranch::data
