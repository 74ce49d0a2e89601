#pragma once

#include <cstdint>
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
      const uint32_t first = nodes_[node].first_child;
      const std::string_view children(labels_.data() + first, nodes_[node + 1].first_child - first);
      const size_t child = children.find(text[size - 1]);
      if (child == std::string_view::npos) return;
      node = first + child;
      if (nodes_[node].id != kAbsent) visit(size, nodes_[node].id);
    }
  }

 private:
  struct Node {
    uint32_t first_child;
    int32_t id;
  };

  // Breadth first, so a node's children end where the next one's start. One more follows the last.
  std::vector<Node> nodes_;
  std::string labels_;  // The byte that leads to each node.
};

}  // namespace ab
