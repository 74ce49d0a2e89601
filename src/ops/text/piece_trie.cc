#include "ops/text/piece_trie.h"

#include <algorithm>

#include "format/text/flat_table.h"
#include "ops/string/strings.h"

namespace ab {

PieceTrie::PieceTrie(std::vector<Entry> entries) : labels_(1, '\0') {
  std::ranges::sort(entries, {}, &Entry::key);
  if (const auto twin = std::ranges::adjacent_find(entries, {}, &Entry::key); twin != entries.end())
    throw DamagedTokenizer(fmt::format("it has the piece {} twice", Quoted(twin->key)));
  constexpr size_t kDeepestBusy = 6;  // An escaped space and two letters.
  constexpr size_t kFewestKeysOfBusy = 256;
  // The entries below each node of one depth.
  std::vector<std::span<const Entry>> level = {entries};
  for (size_t depth = 0; !level.empty(); ++depth) {
    for (std::span<const Entry> rest : std::exchange(level, {})) {
      const bool ends_here = !rest.empty() && rest[0].key.size() == depth;
      nodes_.push_back({static_cast<uint32_t>(labels_.size()), ends_here ? rest[0].id : kAbsent});
      if (ends_here) rest = rest.subspan(1);
      const bool is_busy = depth < kDeepestBusy && rest.size() >= kFewestKeysOfBusy;
      for (size_t next = 0; is_busy ? next < kAllLabels : !rest.empty(); ++next) {
        const char label = is_busy ? static_cast<char>(next) : rest[0].key[depth];
        size_t count = 0;
        while (count < rest.size() && rest[count].key[depth] == label) ++count;
        labels_ += label;
        level.push_back(rest.first(count));
        rest = rest.subspan(count);
      }
    }
  }
  nodes_.push_back({static_cast<uint32_t>(labels_.size()), kAbsent});
  labels_.append(kLabelsAtOnce, '\0');
}

}  // namespace ab
