#include "data/common/text.h"

#include <algorithm>
#include <cstring>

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

void ReplaceAll(std::string& text, std::string_view from, std::string_view to) {
  if (text.find(from) == std::string::npos) return;
  std::string replaced;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size())
    replaced.append(text, done, at - done).append(to);
  text = replaced.append(text, done);
}

bool IsNaturallyBefore(const std::string& a, const std::string& b) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t at = std::ranges::mismatch(a, b).in1 - a.begin();
  const size_t start = std::string_view(a).substr(0, at).find_last_not_of(kDigits) + 1;
  const auto end_of_number = [&](const std::string& text) {
    return std::min(text.find_first_not_of(kDigits, at), text.size());
  };
  const size_t a_end = end_of_number(a);
  const size_t b_end = end_of_number(b);
  if (a_end == b_end || a_end == start || b_end == start) return a < b;
  if (a[start] != '0' && b[start] != '0') return a_end < b_end;
  // With a zero in front it is a fraction, and more zeros make it smaller.
  const bool has_only_zeros = start < at && a.find_first_not_of('0', start) >= at;
  return has_only_zeros && std::min(a_end, b_end) == at ? a_end > b_end : a < b;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t at = 0; at <= text.size(); at += pieces.back().size() + 1)
    pieces.emplace_back(text.substr(at, text.find(separator, at) - at));
  return pieces;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 100;
  return fmt::format("'{}{}'", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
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

std::string Listed(const std::vector<std::string>& names) {
  constexpr size_t kMost = 20;
  std::string list;
  for (size_t i = 0; i < std::min(kMost, names.size()); ++i)
    list += (i == 0 ? "" : ", ") + Quoted(names[i]);
  if (names.size() > kMost) list += fmt::format(" and {} more", names.size() - kMost);
  return names.empty() ? "none" : list;
}

std::string NamesOf(const std::vector<TensorSpec>& specs) {
  std::vector<std::string> names;
  names.reserve(specs.size());
  for (const TensorSpec& spec : specs) names.push_back(spec.name);
  return Listed(names);
}

}  // namespace anabranch::data
