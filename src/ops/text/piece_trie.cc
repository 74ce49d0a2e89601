#include "ops/text/piece_trie.h"

#include <algorithm>

#include "format/text/flat_table.h"
#include "ops/string/strings.h"

namespace ab {

PieceTrie::PieceTrie(std::vector<Entry> entries) : labels_(1, '\0') {
  std::ranges::sort(entries, {}, &Entry::key);
  if (const auto twin = std::ranges::adjacent_find(entries, {}, &Entry::key); twin != entries.end())
    throw DamagedTokenizer(fmt::format("it has the piece {} twice", Quoted(twin->key)));
  // The entries below each node of one depth.
  std::vector<std::span<const Entry>> level = {entries};
  for (size_t depth = 0; !level.empty(); ++depth) {
    for (std::span<const Entry> rest : std::exchange(level, {})) {
      const bool ends_here = !rest.empty() && rest[0].key.size() == depth;
      nodes_.push_back({static_cast<uint32_t>(labels_.size()), ends_here ? rest[0].id : kAbsent});
      if (ends_here) rest = rest.subspan(1);
      while (!rest.empty()) {
        const char label = rest[0].key[depth];
        size_t count = 1;
        while (count < rest.size() && rest[count].key[depth] == label) ++count;
        labels_ += label;
        level.push_back(rest.first(count));
        rest = rest.subspan(count);
      }
    }
  }
  nodes_.push_back({static_cast<uint32_t>(labels_.size()), kAbsent});
}

}  // namespace ab
