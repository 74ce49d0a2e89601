#include "train/fit.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "train/rows.h"
#include "train/saved_state.h"

namespace ab::train {
namespace {

class Fitting {
 public:
  Fitting(const Trainer& trainer, const DataSet& data, const FitOptions& options)
      : trainer_(trainer), data_(data), options_(options), rows_(std::max<int64_t>(data.rows, 0)) {
    Require(options.epochs > 0 && options.batch_size > 0,
            "the epochs and the batch size must be positive");
    Require(options.validation_split >= 0 && options.validation_split < 1,
            "the validation split must be at least 0 and below 1");
    const bool has_own_validation = options.validation.rows > 0;
    Require(!has_own_validation || options.validation_split == 0,
            "give a validation set or a validation split, not both");
    Require(has_own_validation || options.validation_split > 0 ||
                (!options.keeps_best && options.patience == 0),
            "keeping the best epoch, and patience, need a validation set or a validation split");
    Require(std::ranges::all_of(options.class_weights,
                                [](float w) { return w >= 0 && std::isfinite(w); }),
            "a class's weight must be finite, and not negative");
    std::iota(rows_.begin(), rows_.end(), 0);
    rows_ = Shuffled(rows_, 0);
    const auto held =
        std::llround(std::ceil(options.validation_split * static_cast<double>(rows_.size())));
    held_out_.assign(rows_.end() - held, rows_.end());
    rows_.resize(rows_.size() - held_out_.size());
    Require(!rows_.empty(), "the validation split leaves no rows to train on");
    if (has_own_validation) {
      held_out_.resize(options.validation.rows);
      std::iota(held_out_.begin(), held_out_.end(), 0);
    }
    progress_.steps_per_epoch = (std::ssize(rows_) - 1) / options.batch_size + 1;
    progress_.steps = CheckedMultiply(progress_.steps_per_epoch, options.epochs);
    if (options.resume) Resume();
  }

  Progress Run() {
    std::vector<int64_t> order;
    for (bool goes_on = true; goes_on && progress_.step < progress_.steps;) {
      const int64_t first = progress_.step % progress_.steps_per_epoch * options_.batch_size;
      if (first == 0 || order.empty())
        order = Shuffled(rows_, 1 + progress_.step / progress_.steps_per_epoch);
      if (first == 0) sums_ = {0, 0};
      const std::span<const int64_t> batch = FirstBatch(std::span(order).subspan(first));
      ++progress_.step;
      Measure(data_, batch, true, sums_);
      if (!std::isfinite(sums_[0])) Diverged();
      const auto done = static_cast<double>(first + std::ssize(batch));
      progress_.current = {sums_[0] / done, sums_[1] / done};

      const bool ends_epoch = progress_.step % progress_.steps_per_epoch == 0;
      if (ends_epoch) EndEpoch(batch);
      goes_on = !options_.on_step || options_.on_step(progress_);
      const std::chrono::duration<double> unsaved = Clock::now() - saved_at_;
      if (ends_epoch || !goes_on || unsaved.count() >= options_.checkpoint_seconds) Save();
    }
    if (options_.keeps_best && progress_.step >= progress_.steps) {
      State best = best_;
      best.merge(trainer_.ReadState());
      trainer_.Restore(best);
    }
    return progress_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Sums = std::array<double, 2>;  // Of the loss and the accuracy, over rows.

  // std::shuffle differs between libraries, and a resumed run must see the same order.
  std::vector<int64_t> Shuffled(std::vector<int64_t> rows, int64_t epoch) const {
    std::seed_seq seeds = {options_.seed, options_.seed >> 32, epoch};
    std::mt19937_64 random(seeds);
    for (size_t i = rows.size(); i > 1; --i) std::swap(rows[i - 1], rows[random() % i]);
    return rows;
  }

  std::span<const int64_t> FirstBatch(std::span<const int64_t> rows) const {
    return rows.first(std::min<size_t>(rows.size(), options_.batch_size));
  }

  void Measure(const DataSet& from, std::span<const int64_t> rows, bool updates, Sums& sums) const {
    const DataSet::Batch batch = from.gather(rows);
    Require(CountRows(batch.inputs) == std::ssize(rows), "{} rows were asked for, and {} given",
            rows.size(), CountRows(batch.inputs));
    const Tensor means = trainer_.Run(batch.inputs, batch.labels, updates,
                                      updates ? options_.class_weights : std::span<const float>());
    for (const int i : {0, 1})
      sums[i] +=
          (i < means.size() ? means.data<float>()[i] : NAN) * static_cast<double>(rows.size());
  }

  void EndEpoch(std::span<const int64_t> last_batch) {
    // Weights can be finite and yet so large that no later step could be. One row shows that.
    Sums trial{};
    Measure(data_, last_batch.first(1), false, trial);
    if (!std::isfinite(trial[0])) Diverged();

    Sums sums{};
    for (std::span<const int64_t> left = held_out_; !left.empty();) {
      const std::span<const int64_t> batch = FirstBatch(left);
      Measure(options_.validation.rows > 0 ? options_.validation : data_, batch, false, sums);
      left = left.subspan(batch.size());
    }
    if (!held_out_.empty()) {
      progress_.current.validation_loss = sums[0] / static_cast<double>(held_out_.size());
      progress_.current.validation_accuracy = sums[1] / static_cast<double>(held_out_.size());
    }
    progress_.history.push_back(progress_.current);
    if (progress_.current.validation_loss < BestLoss()) {
      progress_.best_epoch = std::ssize(progress_.history);
      best_ = options_.keeps_best ? trainer_.ReadState() : State();
      std::erase_if(best_, [](const auto& entry) { return !entry.first.starts_with("model/"); });
    }
    StopIfOutOfPatience();
  }

  double BestLoss() const {
    return progress_.best_epoch == 0 ? INFINITY
                                     : progress_.history[progress_.best_epoch - 1].validation_loss;
  }

  void StopIfOutOfPatience() {
    if (options_.patience > 0 &&
        std::ssize(progress_.history) - progress_.best_epoch >= options_.patience)
      progress_.steps = std::min(progress_.steps, progress_.step);
  }

  [[noreturn]] void Diverged() const {
    throw Aborted(
        "the loss or the weights stopped being finite at step {}. Lower the learning rate, or look "
        "for NaN in the inputs. No checkpoint has been changed since.",
        progress_.step);
  }

  std::vector<int64_t> Settings() const {
    return {std::ssize(rows_), std::ssize(held_out_), options_.batch_size, options_.seed};
  }

  void Save() {
    // The last update may have spoiled weights that no loss has depended on since.
    State state = trainer_.ReadState();
    if (!trainer_.IsFinite(state)) Diverged();
    saved_at_ = Clock::now();
    if (options_.checkpoint.empty() || !options_.writes_checkpoint) return;
    WriteSavedState(options_.checkpoint, {Settings(), options_.fingerprint, progress_.step, sums_,
                                          progress_.history, std::move(state), best_});
  }

  void Resume() {
    SavedState saved = ReadSavedState(options_.checkpoint, Settings(), options_.fingerprint);
    trainer_.Restore(saved.variables);
    progress_.step = saved.step;
    progress_.history = std::move(saved.history);
    sums_ = saved.sums;
    best_ = std::move(saved.best);
    for (int64_t epoch = 1; epoch <= std::ssize(progress_.history); ++epoch) {
      if (progress_.history[epoch - 1].validation_loss < BestLoss()) progress_.best_epoch = epoch;
    }
    if (options_.keeps_best && best_.empty() && progress_.best_epoch > 0) {
      throw FailedPrecondition(
          "cannot resume from '{}' and keep the best epoch: the run that wrote it did not keep "
          "that",
          options_.checkpoint);
    }
    StopIfOutOfPatience();
  }

  const Trainer& trainer_;
  const DataSet& data_;
  const FitOptions& options_;
  std::vector<int64_t> rows_;
  std::vector<int64_t> held_out_;
  Progress progress_;
  State best_;   // The model's variables after the best epoch, if they are to be kept.
  Sums sums_{};  // Over this epoch so far.
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace

DataSet DataSet::Of(std::span<const NamedInput> inputs, const Tensor& labels) {
  const int64_t count = CountRows(inputs);
  Require(labels.rank() > 0 && labels.dim(0) == count,
          "the labels are {}, but the inputs have {} rows", labels.shape(), count);
  return {count, [inputs, labels](std::span<const int64_t> chosen) -> Batch {
            return {GatherRows(inputs, chosen), GatherRows(labels, chosen)};
          }};
}

Progress Fit(const Trainer& trainer, const DataSet& data, const FitOptions& options) {
  return Fitting(trainer, data, options).Run();
}

}  // namespace ab::train
