// Epochs of shuffled batches, with validation and checkpoints.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "train/trainer.h"

namespace ab::train {

// anabranch/training.h explains these three.

struct EpochResult {
  double loss = NAN;
  double accuracy = NAN;
  double validation_loss = NAN;
  double validation_accuracy = NAN;
};

struct Progress {
  int64_t step = 0;
  int64_t steps_per_epoch = 0;
  int64_t steps = 0;
  EpochResult current{};
  std::vector<EpochResult> history{};
};

struct FitOptions {
  int64_t epochs;
  int64_t batch_size;
  double validation_split;
  int64_t seed;
  std::string checkpoint;
  double checkpoint_seconds;
  bool resume;
  bool writes_checkpoint;
  std::function<bool(const Progress&)> on_step{};
};

// Throws ABORTED, and leaves the checkpoint alone, once the loss or a weight is not finite.
Progress Fit(const Trainer& trainer, std::span<const NamedInput> inputs, const Tensor& labels,
             const FitOptions& options);

}  // namespace ab::train
