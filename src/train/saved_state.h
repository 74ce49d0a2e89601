// A training that can be resumed, as a checkpoint. Format 1 holds:
//
//   fit/format    int64       1
//   fit/settings  int64[4]    rows trained on, rows held out, batch size, seed
//   fit/step      int64       steps done
//   fit/sums      double[2]   the loss and the accuracy, summed over this epoch's rows so far
//   fit/history   double[n,4] an EpochResult for each finished epoch
//   model/NAME, optimizer/N   see Trainer::named
#pragma once

#include <array>

#include "train/fit.h"

namespace ab::train {

struct SavedState {
  std::vector<int64_t> settings;  // What decides the order of the batches.
  int64_t step = 0;
  std::array<double, 2> sums{};
  std::vector<EpochResult> history{};
  State variables{};
};

void WriteSavedState(const std::string& prefix, const SavedState& saved);

// Throws FAILED_PRECONDITION unless it was made with these settings.
SavedState ReadSavedState(const std::string& prefix, const std::vector<int64_t>& settings);

}  // namespace ab::train
