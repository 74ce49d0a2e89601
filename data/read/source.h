// People's files as batches of a signature's inputs.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/common/batch.h"
#include "data/read/options.h"

namespace anabranch::data {

inline constexpr int64_t kAllRows = INT64_MAX;

class Source {
 public:
  virtual ~Source() = default;

  // At most this many rows, and fewer where the rows' shapes change. Nothing at the end.
  virtual std::optional<Batch> Next(int64_t rows) = 0;
  // From 0 to 1.
  virtual double progress() const = 0;

  // Whether it is arrays, which may have no rows at all and are run whole unless the user says not.
  virtual bool is_arrays() const { return false; }
  // Whether the model takes one row at a time, without a dimension for the batch.
  virtual bool is_unbatched() const { return false; }
};

using SourcePtr = std::unique_ptr<Source>;

// As Next, but if the options say so, it notes each bad row and goes on.
std::optional<Batch> NextGood(Source& source, int64_t rows, const SourceOptions& options);

// The rows of several sources, side by side. A row that is bad in one is left out of all.
SourcePtr Zip(std::vector<std::pair<std::string, SourcePtr>> named);

// The rows of one file after those of another.
SourcePtr Chain(std::vector<std::string> paths, std::function<SourcePtr(const std::string&)> open);

}  // namespace anabranch::data
