#include "data/common/text.h"

#include <algorithm>

#include "data/common/encoding.h"

namespace anabranch::data {

std::string_view Trimmed(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  for (size_t before = 0; before != text.size() && !text.empty() &&
                          !(is_plain(text.front()) && is_plain(text.back()));) {
    before = text.size();
    for (const std::string_view space :
         {" ", "\t", "\n", "\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string Lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string Printable(std::string_view text) {
  std::string printable;
  const auto escape = [&](std::string_view bytes) {
    for (const uint8_t byte : bytes) printable += fmt::format("\\x{:02x}", byte);
  };
  while (!text.empty()) {
    for (const char32_t c : TakeCodePoints(text)) {
      // The two sets of control characters, and those that turn the direction of writing.
      const bool acts = c < U' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
                        (c >= 0x2066 && c <= 0x2069);
      const std::string bytes = ToUtf8({&c, 1});
      acts ? escape(bytes) : void(printable += bytes);
    }
    escape(text.substr(0, 1));
    text.remove_prefix(std::min<size_t>(1, text.size()));
  }
  return printable;
}

std::string NamesOf(const std::vector<TensorSpec>& specs) {
  std::string names;
  for (const TensorSpec& spec : specs)
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", spec.name);
  return names.empty() ? "none" : names;
}

}  // namespace anabranch::data
