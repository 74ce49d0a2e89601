// Epochs of shuffled batches, with validation and checkpoints.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "train/trainer.h"

namespace ab::train {

// anabranch/training.h explains these four.

struct DataSet {
  struct Batch {
    std::vector<NamedInput> inputs;  // Their names last until the next batch is asked for.
    Tensor labels;
  };

  // It refers to the inputs.
  static DataSet Of(std::span<const NamedInput> inputs, const Tensor& labels);

  int64_t rows = 0;
  std::function<Batch(std::span<const int64_t>)> gather{};
};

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
  int64_t best_epoch = 0;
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
  DataSet validation{};
  int64_t patience = 0;
  bool keeps_best = false;
  std::vector<float> class_weights{};
  uint64_t fingerprint = 0;
};

// Throws ABORTED, and leaves the checkpoint alone, once the loss or a weight is not finite.
Progress Fit(const Trainer& trainer, const DataSet& data, const FitOptions& options);

}  // namespace ab::train
