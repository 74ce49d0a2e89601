// A training that can be resumed, as a checkpoint. Format 2 holds:
//
//   fit/format    int64       2
//   fit/settings  int64[4]    rows trained on, rows held out, batch size, seed
//   fit/step      int64       steps done
//   fit/sums      double[2]   the loss and the accuracy, summed over this epoch's rows so far
//   fit/history   double[n,4] an EpochResult for each finished epoch
//   model/NAME, optimizer/N   see Trainer::named
//   fit/rows      int64       the caller's fingerprint of the rows, or zero
//   best/model/NAME           the variables after the best epoch, if they are kept
//
// Format 1 lacks the last two.
#pragma once

#include <array>

#include "train/fit.h"

namespace ab::train {

struct SavedState {
  std::vector<int64_t> settings;  // What decides the order of the batches.
  uint64_t fingerprint = 0;
  int64_t step = 0;
  std::array<double, 2> sums{};
  std::vector<EpochResult> history{};
  State variables{};
  State best{};
};

void WriteSavedState(const std::string& prefix, const SavedState& saved);

// Throws FAILED_PRECONDITION unless it was made with these settings and, where both are known, this
// fingerprint.
SavedState ReadSavedState(const std::string& prefix, const std::vector<int64_t>& settings,
                          uint64_t fingerprint);

}  // namespace ab::train
