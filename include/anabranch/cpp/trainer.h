// Fine-tunes a SavedModel by differentiating one of its signatures.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "anabranch/cpp/data_parallel.h"
#include "anabranch/cpp/loss.h"

namespace anabranch {

struct TrainerOptions {
  Loss loss = Loss::kCrossEntropy;
  OptimizerOptions optimizer{};
  std::string signature{};
  std::string output{};  // The one that is compared with the labels, if there are several.
  std::optional<bool> probabilities{};  // Unless set: whether a Softmax or a Sigmoid makes it.
  // Shell patterns for the variables to train. None: all trainable.
  std::vector<std::string> only{};
  GroupOptions group{};
};

namespace detail {

struct Rows : AB_Rows {
  Rows(const NamedTensors& named, const Tensor& wanted) : AB_Rows{}, feeds(named) {
    static_cast<AB_Rows&>(*this) = {feeds.names.data(), feeds.tensors.data(), feeds.count,
                                    wanted.get()};
  }

  Feeds feeds;
};

}  // namespace detail

// It trains mirrored copies of the model's variables, and leaves the model alone until Commit.
// Copies are the same trainer.
class Trainer {
 public:
  // It runs the model on the first of the rows, and checks all their labels.
  Trainer(const Model& model, const Context& context, const ParallelDevice& device,
          const NamedTensors& inputs, const Tensor& labels, const TrainerOptions& options)
      : trainer_(Make(model, context, device, {inputs, labels}, options),
                 [model, context](AB_Trainer* owned) { AB_DeleteTrainer(owned); }),
        optimizer_(context, trainer_) {}

  // Both give the batch's mean loss, and its accuracy unless the loss is the squared error.
  std::vector<float> Train(const NamedTensors& inputs, const Tensor& labels) const {
    return Run({inputs, labels}, true);
  }
  std::vector<float> Evaluate(const NamedTensors& inputs, const Tensor& labels) const {
    return Run({inputs, labels}, false);
  }

  // Throws for a label that the loss does not take. The first is counted as that row, from zero.
  void CheckLabels(const Tensor& labels, int64_t first_row = 0) const {
    detail::Call(AB_TrainerCheckLabels, get(), labels.get(), first_row);
  }

  // The model's variables and the optimizer's.
  NamedTensors State() const {
    NamedTensors state;
    for (int i = 0; const char* name = AB_TrainerStateName(get(), i); ++i)
      state.emplace(name, Tensor(detail::Call(AB_TrainerReadState, get(), i)));
    return state;
  }
  void Restore(const NamedTensors& state) const {
    const detail::Feeds all(state);
    detail::Call(AB_TrainerRestore, get(), all.names.data(), all.tensors.data(), all.count);
  }

  // Gives the model the trained values.
  void Commit() const { detail::Call(AB_TrainerCommit, get()); }

  const Optimizer& optimizer() const { return optimizer_; }
  const AB_Trainer* get() const { return trainer_.get(); }

 private:
  static AB_Trainer* Make(const Model& model, const Context& context, const ParallelDevice& device,
                          const detail::Rows& rows, const TrainerOptions& o) {
    const AB_OptimizerOptions optimizer = detail::ToC(o.optimizer);
    const AB_GroupOptions group = detail::ToC(o.group);
    const std::vector<const char*> only = detail::PointersOf(o.only);
    const AB_TrainerOptions chosen = {sizeof chosen,
                                      static_cast<int>(o.loss),
                                      o.probabilities ? static_cast<int>(*o.probabilities) : -1,
                                      o.signature.c_str(),
                                      o.output.c_str(),
                                      only.data(),
                                      static_cast<int>(only.size()),
                                      &optimizer,
                                      &group};
    return detail::Call(AB_NewTrainer, model.get(), context.get(), device.name().c_str(), &rows,
                        &chosen);
  }

  std::vector<float> Run(const detail::Rows& batch, bool updates) const {
    return detail::TakeFloats(detail::Call(AB_TrainerRun, get(), &batch, updates));
  }

  std::shared_ptr<AB_Trainer> trainer_;
  Optimizer optimizer_;
};

}  // namespace anabranch
