// Epochs of shuffled batches, with validation and checkpoints.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Programs written for the first release may rely on getting these here.
#include <chrono>
#include <numeric>
#include <random>

#include "anabranch/cpp/checkpoint.h"
#include "anabranch/cpp/trainer.h"

namespace anabranch {

// A signature's inputs, and labels with as many rows.
struct Examples {
  NamedTensors inputs;
  Tensor labels;
};

// Rows that need not be in memory.
struct DataSet {
  int64_t rows = 0;
  std::function<Examples(std::span<const int64_t>)> gather{};  // These rows, in this order.
};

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
  int64_t best_epoch = 0;  // The one of the least validation loss, from 1. Zero if there is none.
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
  DataSet validation{};     // In place of a split.
  int64_t patience = 0;     // Unless zero, it ends after this many epochs without a new best.
  bool keeps_best = false;  // At the end, the trainer has the variables of the best epoch.
  std::vector<float> class_weights{};  // Each multiplies the training loss of its class's rows.
  uint64_t fingerprint = 0;            // Of the rows. Unless it is zero, resuming refuses another.
};

namespace detail {

struct Gathering {
  static const AB_Rows* Gather(void* argument, const int64_t* rows, int64_t count,
                               TF_Status* status) {
    Gathering& self = *static_cast<Gathering*>(argument);
    return self.relay.Catch(status, [&]() -> const AB_Rows* {
      const Examples& given =
          self.examples.emplace(self.data.gather({rows, static_cast<size_t>(count)}));
      return &self.view.emplace(given.inputs, given.labels);
    });
  }

  const DataSet& data;
  Relay& relay;
  std::optional<Examples> examples{};
  std::optional<Rows> view{};
  const AB_DataSet set{data.rows, &Gather, this};
};

struct Fitting {
  // `fit` is AB_Fit or AB_FitDataSet.
  template <class F, class Data>
  FitProgress Run(F fit, const Trainer& trainer, const Data* data) {
    Gathering validation{options.validation, relay};
    const AB_FitOptions chosen = {sizeof chosen,
                                  options.epochs,
                                  options.batch_size,
                                  options.validation_split,
                                  options.seed,
                                  options.checkpoint.c_str(),
                                  options.checkpoint_seconds,
                                  options.resume,
                                  options.writes_checkpoint,
                                  options.on_step ? &OnStep : nullptr,
                                  this,
                                  options.validation.gather ? &validation.set : nullptr,
                                  options.patience,
                                  options.keeps_best,
                                  options.class_weights.data(),
                                  static_cast<int>(options.class_weights.size()),
                                  options.fingerprint};
    const Owned<AB_FitProgress, AB_DeleteFitProgress> end(
        relay.Call(fit, trainer.get(), data, &chosen));
    return Follow(*end);
  }

  static bool OnStep(void* argument, const AB_FitProgress* now, TF_Status* status) {
    Fitting& self = *static_cast<Fitting*>(argument);
    return self.relay.Catch(status, [&] { return self.options.on_step(self.Follow(*now)); });
  }

  const FitProgress& Follow(const AB_FitProgress& now) {
    const auto copy = [](const AB_EpochResult& e) {
      return EpochResult{e.loss, e.accuracy, e.validation_loss, e.validation_accuracy};
    };
    progress = {now.step,           now.steps_per_epoch,         now.steps,
                copy(*now.current), std::move(progress.history), now.best_epoch};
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
  const detail::Rows rows(inputs, labels);
  return detail::Fitting{options}.Run(AB_Fit, trainer, &rows);
}

inline FitProgress Fit(const Trainer& trainer, const DataSet& data,
                       const FitOptions& options = {}) {
  detail::Fitting fitting{options};
  detail::Gathering gathering{data, fitting.relay};
  return fitting.Run(AB_FitDataSet, trainer, &gathering.set);
}

}  // namespace anabranch
