#include "data/common/batch.h"

#include <algorithm>

#include "data/common/text.h"

namespace anabranch::data {

Sidecar Sidecar::Slice(int64_t begin, int64_t end) const {
  const auto slice = [&]<class T>(const std::vector<T>& list) {
    return list.empty() ? list : std::vector<T>(list.begin() + begin, list.begin() + end);
  };
  Sidecar part{{}, slice(files), slice(classes), origin, slice(places)};
  for (const Kept& column : kept)
    part.kept.push_back({column.name, column.dtype, slice(column.cells)});
  if (labels) part.labels = SliceRows(*labels, begin, end);
  return part;
}

std::string Sidecar::PlaceOf(int64_t row) const {
  if (!files.empty()) return files[row];
  return places.empty() ? "a row" : fmt::format("{} {}", origin, places[row]);
}

bool Batch::has_rows() const {
  return std::ranges::any_of(tensors,
                             [](const auto& entry) { return !entry.second.shape().empty(); });
}

Batch Batch::Slice(int64_t begin, int64_t end) const {
  return {SliceRows(tensors, begin, end), sidecar.Slice(begin, end)};
}

}  // namespace anabranch::data
