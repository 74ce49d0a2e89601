// Fine-tunes a SavedModel by differentiating one of its signatures.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/model.h"
#include "train/loss.h"
#include "train/step.h"

namespace ab::train {

using State = std::map<std::string, Tensor, std::less<>>;

// It trains copies of the model's variables, and leaves the model alone until Commit.
class Trainer {
 public:
  // anabranch/training.h explains each.
  struct Options {
    Loss loss;
    UpdateRule rule;
    std::string signature;
    std::string output;
    std::optional<bool> probabilities;
    std::vector<std::string> only;
    Group group;
  };

  // It runs the model on the first of the rows, and checks all their labels.
  Trainer(std::shared_ptr<const Model> model, Context& context, const DeviceName& device,
          std::span<const NamedInput> inputs, const Tensor& labels, const Options& options);

  // The batch's mean loss, and its accuracy unless the loss is the squared error.
  Tensor Run(std::span<const NamedInput> inputs, const Tensor& labels, bool updates,
             std::span<const float> class_weights = {}) const;
  void CheckLabels(const Tensor& labels, int64_t first_row) const;

  // The model's variables and the optimizer's, by their names in a checkpoint.
  const std::vector<std::pair<std::string, Weight>>& named() const { return named_; }
  Tensor ValueOf(const Weight& weight) const { return FirstComponent(weight.Read(ops_)); }
  State ReadState() const;
  // Changes nothing unless all of it fits.
  void Restore(const State& state) const;
  // Whether training has left no infinity or NaN in it. The model may have had some of its own.
  bool IsFinite(const State& state) const;

  // Gives the model the trained values.
  void Commit() const;

  const std::shared_ptr<const Optimizer>& optimizer() const { return optimizer_; }

 private:
  Shape RowOfOutput(std::span<const NamedInput> inputs, int output) const;
  std::vector<Weight> Chosen(const std::vector<std::string>& patterns) const;

  const std::shared_ptr<const Model> model_;
  const ModelSignature& signature_;
  const EagerOps ops_;
  std::vector<Weight> weights_;                        // In the model's order.
  std::vector<std::pair<std::string, Weight>> named_;  // Those, and then the optimizer's.
  std::optional<Objective> objective_;
  std::shared_ptr<const Optimizer> optimizer_;
  std::optional<DataParallelStep> step_;
};

}  // namespace ab::train
