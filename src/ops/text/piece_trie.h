#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace ab {

// Finds the keys that a text starts with. It is quick to build, as a model does so when it loads.
class PieceTrie {
 public:
  static constexpr int32_t kAbsent = -1;

  struct Entry {
    std::string_view key;
    int32_t id;
  };

  // Throws INVALID_ARGUMENT if a key comes twice.
  explicit PieceTrie(std::vector<Entry> entries);

  int32_t Find(std::string_view key) const {
    int32_t found = kAbsent;
    ForEachPrefix(key, [&](size_t size, int32_t id) { found = size == key.size() ? id : kAbsent; });
    return found;
  }

  // Calls visit(size, id) for each key that `text` starts with, the shortest first.
  template <class F>
  void ForEachPrefix(std::string_view text, F visit) const {
    size_t node = 0;
    for (size_t size = 1; size <= text.size(); ++size) {
      node = ChildOf(node, text[size - 1]);
      if (node == 0) return;
      if (nodes_[node].id != kAbsent) visit(size, nodes_[node].id);
    }
  }

 private:
  struct Node {
    uint32_t first_child;
    int32_t id;
  };

  // A busy node near the root has a child for every byte, which needs no search.
  static constexpr size_t kAllLabels = 256;
  static constexpr size_t kLabelsAtOnce = sizeof(uint64_t);

  // Zero, which is the root, if there is none. It compares eight labels at once, by the usual test
  // for a zero byte.
  size_t ChildOf(size_t node, uint8_t label) const {
    static_assert(std::endian::native == std::endian::little);
    constexpr uint64_t kOnes = 0x0101010101010101;
    const size_t end = nodes_[node + 1].first_child;
    if (end - nodes_[node].first_child == kAllLabels) return end - kAllLabels + label;
    for (size_t first = nodes_[node].first_child; first < end; first += kLabelsAtOnce) {
      uint64_t labels = 0;
      std::memcpy(&labels, &labels_[first], kLabelsAtOnce);
      labels ^= kOnes * label;
      if (const uint64_t zeros = (labels - kOnes) & ~labels & kOnes << 7; zeros != 0) {
        const size_t child = first + std::countr_zero(zeros) / 8;
        return child < end ? child : 0;
      }
    }
    return 0;
  }

  // Breadth first, so a node's children end where the next one's start. One more follows the last.
  std::vector<Node> nodes_;
  std::string labels_;  // The byte that leads to each node, and then padding.
};

}  // namespace ab
