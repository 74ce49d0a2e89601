// A trie as the library Darts-clone stores it, which is how tokenizers' models hold theirs. A node
// is an index into an array of 32-bit units:
//
//   bits 31-10 offset, 9 whether to shift it by 8, 8 whether a key ends here, 7-0 label
//
// The child for a byte is node ^ offset ^ byte, if it has that byte as its label and bit 31 clear.
// A key's value is the low 31 bits of the unit at node ^ offset.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "format/text/flat_table.h"

namespace ab {

// A view, which never reads outside its units whatever they are.
class DoubleArray {
 public:
  static constexpr uint32_t kRoot = 0;
  // Far above any real key. In a damaged array, a path may have no end.
  static constexpr size_t kLongestKey = 8192;

  explicit DoubleArray(std::span<const uint32_t> units) : units_(units) {}

  // Moves `node` along all of `bytes`, or leaves it alone and returns false.
  bool Walk(uint32_t& node, std::string_view bytes) const {
    uint32_t at = node;
    for (const uint8_t byte : bytes) {
      at = Base(at) ^ byte;
      if ((Unit(at) & 0x800000ff) != byte) return false;
    }
    node = at;
    return true;
  }

  std::optional<uint32_t> Value(uint32_t node) const {
    if ((Unit(node) & 0x100) == 0) return std::nullopt;
    return Unit(Base(node)) & 0x7fffffff;
  }

  // Calls visit(size, value) for each key that `text` starts with, the shortest first.
  template <class F>
  void ForEachPrefix(std::string_view text, F visit) const {
    uint32_t node = kRoot;
    for (size_t size = 1; size <= text.size() && Walk(node, {&text[size - 1], 1}); ++size) {
      if (size > kLongestKey) throw DamagedTokenizer("its trie has a loop");
      if (const std::optional<uint32_t> value = Value(node)) visit(size, *value);
    }
  }

 private:
  static constexpr uint32_t kNoUnit = 0x80000000;

  uint32_t Unit(uint32_t node) const { return node < units_.size() ? units_[node] : kNoUnit; }
  uint32_t Base(uint32_t node) const {
    const uint32_t unit = Unit(node);
    return node ^ unit >> 10 << ((unit & 0x200) >> 6);
  }

  std::span<const uint32_t> units_;
};

// SentencePiece's normalization rules: a trie whose values are places in a run of C strings.
struct Replacements {
  struct Match {
    size_t size = 0;  // Of what is replaced. Zero if no rule applies.
    std::string_view replacement{};
  };

  Match LongestAtStartOf(std::string_view text) const {
    Match match;
    uint32_t start = 0;
    rules.ForEachPrefix(text, [&](size_t size, uint32_t value) {
      match.size = size;
      start = value;
    });
    if (match.size == 0) return match;
    const size_t end = strings.find('\0', start);
    if (end == std::string_view::npos) throw DamagedTokenizer("a rule has no replacement");
    match.replacement = strings.substr(start, end - start);
    return match;
  }

  DoubleArray rules;
  std::string_view strings;
};

}  // namespace ab
