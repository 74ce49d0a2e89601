// tf.train.Example: a map from names to lists of floats, integers or strings.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace ab {

struct FeatureSpec {
  std::string_view name;
  DType dtype;  // float, int64 or string.
};

// One feature across a batch.
struct FeatureColumn {
  Tensor values;                // Every example's, end to end.
  std::vector<int64_t> splits;  // Example i has the values [splits[i], splits[i + 1]).
  std::vector<bool> present;    // A feature may be there and have no values.

  int64_t count(int64_t example) const { return splits[example + 1] - splits[example]; }
};

// One column for each spec; other features are skipped unread. Throws INVALID_ARGUMENT for a
// malformed example, or a feature of another dtype.
std::vector<FeatureColumn> ReadFeatures(std::span<const String> examples,
                                        std::span<const FeatureSpec> specs);

}  // namespace ab
