// Epochs of shuffled batches, with validation and checkpoints.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

// Programs written for the first release may rely on getting these here.
#include <chrono>
#include <numeric>
#include <random>

#include "anabranch/cpp/checkpoint.h"
#include "anabranch/cpp/trainer.h"

namespace anabranch {

// Means over an epoch's rows. What was not measured is NaN.
struct EpochResult {
  double loss = NAN;
  double accuracy = NAN;
  double validation_loss = NAN;
  double validation_accuracy = NAN;
};

struct FitProgress {
  int64_t step = 0;  // Done so far, over all epochs.
  int64_t steps_per_epoch = 0;
  int64_t steps = 0;
  EpochResult current{};  // Of this epoch so far.
  std::vector<EpochResult> history{};
};

struct FitOptions {
  int64_t epochs = 1;
  int64_t batch_size = 32;      // Over all replicas.
  double validation_split = 0;  // This share of the rows, chosen by the seed, is held out.
  int64_t seed = 0;
  // A prefix. It is written after each epoch, on stopping, and in between this often.
  std::string checkpoint{};
  double checkpoint_seconds = 60;
  bool resume = false;            // From the checkpoint, which must exist.
  bool writes_checkpoint = true;  // Of several processes that share it, only one should.
  // Called after each step. If it returns false, training stops.
  std::function<bool(const FitProgress&)> on_step{};
};

namespace detail {

struct Fitting {
  static bool OnStep(void* argument, const AB_FitProgress* now, TF_Status* status) {
    Fitting& self = *static_cast<Fitting*>(argument);
    return self.relay.Catch(status, [&] { return self.options.on_step(self.Follow(*now)); });
  }

  const FitProgress& Follow(const AB_FitProgress& now) {
    const auto copy = [](const AB_EpochResult& e) {
      return EpochResult{e.loss, e.accuracy, e.validation_loss, e.validation_accuracy};
    };
    progress = {now.step, now.steps_per_epoch, now.steps, copy(*now.current),
                std::move(progress.history)};
    while (std::ssize(progress.history) < now.num_epochs)
      progress.history.push_back(copy(*now.history[progress.history.size()]));
    return progress;
  }

  const FitOptions& options;
  Relay relay{};
  FitProgress progress{};
};

}  // namespace detail

// A run that is stopped and resumed ends with the same weights as an unbroken one. Throws ABORTED,
// and leaves the checkpoint as it was, once the loss or a weight is not finite.
inline FitProgress Fit(const Trainer& trainer, const NamedTensors& inputs, const Tensor& labels,
                       const FitOptions& options = {}) {
  detail::Fitting fitting{options};
  const detail::Rows rows(inputs, labels);
  const AB_FitOptions chosen = {sizeof chosen,
                                options.epochs,
                                options.batch_size,
                                options.validation_split,
                                options.seed,
                                options.checkpoint.c_str(),
                                options.checkpoint_seconds,
                                options.resume,
                                options.writes_checkpoint,
                                options.on_step ? &detail::Fitting::OnStep : nullptr,
                                &fitting};
  const detail::Owned<AB_FitProgress, AB_DeleteFitProgress> end(
      fitting.relay.Call(AB_Fit, trainer.get(), &rows, &chosen));
  return fitting.Follow(*end);
}

}  // namespace anabranch
