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
  Fitting(const Trainer& trainer, std::span<const NamedInput> inputs, const Tensor& labels,
          const FitOptions& options)
      : trainer_(trainer),
        inputs_(inputs),
        labels_(labels),
        options_(options),
        rows_(CountRows(inputs)) {
    Require(options.epochs > 0 && options.batch_size > 0,
            "the epochs and the batch size must be positive");
    Require(options.validation_split >= 0 && options.validation_split < 1,
            "the validation split must be at least 0 and below 1");
    Require(labels.rank() > 0 && labels.dim(0) == std::ssize(rows_),
            "the labels are {}, but the inputs have {} rows", labels.shape(), rows_.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    rows_ = Shuffled(rows_, 0);
    const auto held =
        std::llround(std::ceil(options.validation_split * static_cast<double>(rows_.size())));
    held_out_.assign(rows_.end() - held, rows_.end());
    rows_.resize(rows_.size() - held_out_.size());
    Require(!rows_.empty(), "the validation split leaves no rows to train on");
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
      Measure(batch, true, sums_);
      if (!std::isfinite(sums_[0])) Diverged();
      const auto done = static_cast<double>(first + std::ssize(batch));
      progress_.current = {sums_[0] / done, sums_[1] / done};

      const bool ends_epoch = progress_.step % progress_.steps_per_epoch == 0;
      if (ends_epoch) EndEpoch(batch);
      goes_on = !options_.on_step || options_.on_step(progress_);
      const std::chrono::duration<double> unsaved = Clock::now() - saved_at_;
      if (ends_epoch || !goes_on || unsaved.count() >= options_.checkpoint_seconds) Save();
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

  void Measure(std::span<const int64_t> rows, bool updates, Sums& sums) const {
    const Tensor means =
        trainer_.Run(GatherRows(inputs_, rows), GatherRows(labels_, rows), updates);
    for (const int i : {0, 1})
      sums[i] +=
          (i < means.size() ? means.data<float>()[i] : NAN) * static_cast<double>(rows.size());
  }

  void EndEpoch(std::span<const int64_t> last_batch) {
    // Weights can be finite and yet so large that no later step could be. One row shows that.
    Sums trial{};
    Measure(last_batch.first(1), false, trial);
    if (!std::isfinite(trial[0])) Diverged();

    Sums sums{};
    for (std::span<const int64_t> left = held_out_; !left.empty();) {
      const std::span<const int64_t> batch = FirstBatch(left);
      Measure(batch, false, sums);
      left = left.subspan(batch.size());
    }
    if (!held_out_.empty()) {
      progress_.current.validation_loss = sums[0] / static_cast<double>(held_out_.size());
      progress_.current.validation_accuracy = sums[1] / static_cast<double>(held_out_.size());
    }
    progress_.history.push_back(progress_.current);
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
    WriteSavedState(options_.checkpoint,
                    {Settings(), progress_.step, sums_, progress_.history, std::move(state)});
  }

  void Resume() {
    SavedState saved = ReadSavedState(options_.checkpoint, Settings());
    trainer_.Restore(saved.variables);
    progress_.step = saved.step;
    progress_.history = std::move(saved.history);
    sums_ = saved.sums;
  }

  const Trainer& trainer_;
  const std::span<const NamedInput> inputs_;
  const Tensor& labels_;
  const FitOptions& options_;
  std::vector<int64_t> rows_;
  std::vector<int64_t> held_out_;
  Progress progress_;
  Sums sums_{};  // Over this epoch so far.
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace

Progress Fit(const Trainer& trainer, std::span<const NamedInput> inputs, const Tensor& labels,
             const FitOptions& options) {
  return Fitting(trainer, inputs, labels, options).Run();
}

}  // namespace ab::train
