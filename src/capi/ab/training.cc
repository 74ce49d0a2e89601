// anabranch/training.h
#include "anabranch/training.h"

#include <cstring>

#include "capi/ab/types.h"
#include "train/fit.h"

using namespace ab;
using namespace ab::capi;

struct AB_Optimizer {
  explicit AB_Optimizer(std::shared_ptr<const train::Optimizer> own)
      : optimizer(std::move(own)),
        variables(Views(optimizer->weights())),
        state(Views(optimizer->state())) {}

  static std::vector<AB_Variable> Views(const std::vector<train::Weight>& weights) {
    std::vector<AB_Variable> views;
    for (const train::Weight& x : weights)
      views.push_back({Lend(*x.handle), ToC(x.dtype), x.shape.rank(), x.shape.data()});
    return views;
  }

  const std::shared_ptr<const train::Optimizer> optimizer;
  const std::vector<AB_Variable> variables;
  const std::vector<AB_Variable> state;
};

struct AB_TrainingStep {
  const train::DataParallelStep step;
};

struct AB_Trainer {
  const train::Trainer trainer;
  const AB_Optimizer optimizer{trainer.optimizer()};
};

namespace {

// A client that was built against older headers has fewer members, and gets the others' defaults.
template <class Options>
Options OptionsOver(Options defaults, const Options* given) {
  if (given == nullptr) return defaults;
  Require(given->struct_size > sizeof(size_t) && given->struct_size <= sizeof(Options),
          "the options' struct_size is {}, and this library knows {}. Start from their AB_*_INIT, "
          "with headers no newer than the library.",
          given->struct_size, sizeof(Options));
  std::memcpy(&defaults, given, given->struct_size);
  return defaults;
}

train::UpdateRule RuleOf(const AB_OptimizerOptions* given) {
  const auto o = OptionsOver<AB_OptimizerOptions>(AB_OPTIMIZER_OPTIONS_INIT, given);
  Require(o.kind >= AB_SGD && o.kind <= AB_ADAMW, "{} is no AB_OptimizerKind", o.kind);
  return {static_cast<train::UpdateRule::Kind>(o.kind),
          o.learning_rate,
          o.momentum,
          o.beta1,
          o.beta2,
          o.epsilon,
          o.weight_decay};
}

train::Group GroupOf(const AB_GroupOptions* given) {
  const auto o = OptionsOver<AB_GroupOptions>(AB_GROUP_OPTIONS_INIT, given);
  return {o.key, o.timeout_seconds, o.bucket_size, o.uses_mpi};
}

train::Trainer::Options TrainerOptionsOf(const AB_TrainerOptions* given) {
  const auto o = OptionsOver<AB_TrainerOptions>(AB_TRAINER_OPTIONS_INIT, given);
  Require(o.loss >= AB_MEAN_SQUARED_ERROR && o.loss <= AB_BINARY_CROSS_ENTROPY, "{} is no AB_Loss",
          o.loss);
  std::vector<std::string> only;
  for (const char* pattern : Items(o.only, o.num_only)) only.emplace_back(Text(pattern));
  return {static_cast<train::Loss>(o.loss),
          RuleOf(o.optimizer),
          std::string(Text(o.signature)),
          std::string(Text(o.output)),
          o.probabilities < 0 ? std::nullopt : std::optional(o.probabilities != 0),
          std::move(only),
          GroupOf(o.group)};
}

const DeviceName& TrainingDevice(const Context& context, const char* name) {
  return Text(name).empty() ? DeviceName::Host() : *context.GetDevice(DeviceName::Of(name)).name;
}

std::vector<NamedInput> InputsOf(const AB_Rows* rows) {
  return NamedInputs(NotNull(rows, "`rows`").names, rows->inputs, rows->num_inputs);
}

const train::Trainer& TrainerOf(const AB_Trainer* trainer) {
  return NotNull(trainer, "the trainer").trainer;
}

TF_Tensor* WrapResult(Tensor tensor) {
  TF_Tensor* result = nullptr;
  WrapResults({&tensor, 1}, {&result, 1});
  return result;
}

template <class T>
const T* ItemOrNull(const std::vector<T>& items, int index) {
  return index >= 0 && index < std::ssize(items) ? &items[index] : nullptr;
}

// Progress as C sees it. Histories only grow, so keeping up costs nothing a step.
class ProgressView : public AB_FitProgress {
 public:
  ProgressView() : AB_FitProgress{} {}

  void Show(const train::Progress& progress) {
    while (epochs_.size() < progress.history.size())
      addresses_.push_back(&epochs_.emplace_back(ToC(progress.history[epochs_.size()])));
    current_ = ToC(progress.current);
    static_cast<AB_FitProgress&>(*this) = {
        progress.step,     progress.steps_per_epoch, progress.steps,     &current_,
        addresses_.data(), std::ssize(addresses_),   progress.best_epoch};
  }

 private:
  static AB_EpochResult ToC(const train::EpochResult& e) {
    return {e.loss, e.accuracy, e.validation_loss, e.validation_accuracy};
  }

  AB_EpochResult current_{};
  std::deque<AB_EpochResult> epochs_;
  std::vector<const AB_EpochResult*> addresses_;
};

train::DataSet DataSetOf(const AB_DataSet& given) {
  Require(given.gather != nullptr && given.num_rows > 0, "a data set needs rows, and `gather`");
  return {given.num_rows, [given](std::span<const int64_t> chosen) -> train::DataSet::Batch {
            TF_Status outcome;
            const AB_Rows* rows =
                given.gather(given.argument, chosen.data(), std::ssize(chosen), &outcome);
            ThrowIfFailed(outcome);
            return {InputsOf(rows), Unwrap(rows->labels)};
          }};
}

AB_FitProgress* FitFor(const AB_Trainer* trainer, const train::DataSet& data,
                       const AB_FitOptions* options) {
  const auto o = OptionsOver<AB_FitOptions>(AB_FIT_OPTIONS_INIT, options);
  const auto weights = Items(o.class_weights, o.num_class_weights);
  train::FitOptions chosen{.epochs = o.epochs,
                           .batch_size = o.batch_size,
                           .validation_split = o.validation_split,
                           .seed = o.seed,
                           .checkpoint = std::string(Text(o.checkpoint)),
                           .checkpoint_seconds = o.checkpoint_seconds,
                           .resume = o.resume,
                           .writes_checkpoint = o.writes_checkpoint,
                           .patience = o.patience,
                           .keeps_best = o.keeps_best,
                           .class_weights = {weights.begin(), weights.end()},
                           .fingerprint = o.fingerprint};
  if (o.validation != nullptr) chosen.validation = DataSetOf(*o.validation);
  auto view = std::make_unique<ProgressView>();
  if (o.on_step != nullptr) {
    chosen.on_step = [&](const train::Progress& progress) {
      view->Show(progress);
      TF_Status outcome;
      const bool goes_on = o.on_step(o.argument, view.get(), &outcome);
      ThrowIfFailed(outcome);
      return goes_on;
    };
  }
  view->Show(train::Fit(TrainerOf(trainer), data, chosen));
  return view.release();
}

}  // namespace

AB_Optimizer* AB_NewOptimizer(TFE_Context* context, const AB_Variable* variables, int count,
                              const AB_OptimizerOptions* options, TF_Status* status) {
  return Guard(status, [&] {
    std::vector<train::Weight> weights;
    for (const AB_Variable& x : Items(variables, count)) {
      const Shape shape = ToShape(x.dims, x.num_dims);
      Require(Unwrap(x.handle).dtype() == DType::kResource && shape.is_complete(),
              "variable {} needs a resource handle and a known shape", weights.size());
      weights.push_back({HandlePtr(Unwrap(x.handle)), ToDType(x.dtype), shape});
    }
    return new AB_Optimizer(std::make_shared<const train::Optimizer>(
        train::EagerOps(Unwrap(context)), std::move(weights), RuleOf(options)));
  });
}

void AB_DeleteOptimizer(AB_Optimizer* optimizer) { delete optimizer; }

void AB_OptimizerApply(const AB_Optimizer* optimizer, TFE_TensorHandle* const* values,
                       TFE_TensorHandle* const* indices, int count, TF_Status* status) {
  Guard(status, [&] {
    std::vector<Tape::Gradient> gradients(Items(values, count).size());
    for (int i = 0; i < count; ++i) {
      if (values[i] != nullptr) gradients[i].values = HandlePtr(Unwrap(values[i]));
      if (indices != nullptr && indices[i] != nullptr)
        gradients[i].indices = HandlePtr(Unwrap(indices[i]));
    }
    NotNull(optimizer, "the optimizer").optimizer->Apply(gradients);
  });
}

const AB_Variable* AB_OptimizerVariable(const AB_Optimizer* optimizer, int index) {
  return ItemOrNull(optimizer->variables, index);
}

const AB_Variable* AB_OptimizerState(const AB_Optimizer* optimizer, int index) {
  return ItemOrNull(optimizer->state, index);
}

AB_TrainingStep* AB_NewTrainingStep(const AB_Optimizer* optimizer, const char* device,
                                    const TF_DataType* input_types, int num_inputs,
                                    AB_Measure measure, void* argument,
                                    const AB_GroupOptions* group, TF_Status* status) {
  return Guard(status, [&] {
    const train::Optimizer& own = *NotNull(optimizer, "the optimizer").optimizer;
    Require(measure != nullptr, "the measure is null");
    std::vector<DType> types;
    for (const TF_DataType type : Items(input_types, num_inputs)) types.push_back(ToDType(type));
    const auto call_client = [&](const train::ValueList& inputs) {
      std::vector<TFE_TensorHandle*> lent;
      for (const HandlePtr& input : inputs) lent.push_back(Lend(*input));
      TF_Status outcome;
      int count = 0;
      TFE_TensorHandle* const* outputs =
          measure(argument, lent.data(), num_inputs, &count, &outcome);
      ThrowIfFailed(outcome);
      return train::ToValues(UnwrapAll(outputs, count));
    };
    return new AB_TrainingStep{{TrainingDevice(own.ops().context(), device), own, std::move(types),
                                call_client, GroupOf(group)}};
  });
}

void AB_DeleteTrainingStep(AB_TrainingStep* step) { delete step; }

TF_Tensor* AB_TrainingStepRun(const AB_TrainingStep* step, TF_Tensor* const* batch, int num_inputs,
                              bool updates, TF_Status* status) {
  return Guard(status, [&] {
    std::vector<Tensor> tensors;
    for (const TF_Tensor* input : Items(batch, num_inputs)) tensors.push_back(Unwrap(input));
    return WrapResult(NotNull(step, "the step").step.Run(tensors, updates));
  });
}

AB_Trainer* AB_NewTrainer(const AB_Model* model, TFE_Context* context, const char* device,
                          const AB_Rows* rows, const AB_TrainerOptions* options,
                          TF_Status* status) {
  return Guard(status, [&] {
    return new AB_Trainer{{NotNull(model, "the model").shared->Get(), Unwrap(context),
                           TrainingDevice(Unwrap(context), device), InputsOf(rows),
                           Unwrap(rows->labels), TrainerOptionsOf(options)}};
  });
}

void AB_DeleteTrainer(AB_Trainer* trainer) { delete trainer; }

TF_Tensor* AB_TrainerRun(const AB_Trainer* trainer, const AB_Rows* batch, bool updates,
                         TF_Status* status) {
  return Guard(status, [&] {
    const std::vector<NamedInput> inputs = InputsOf(batch);
    return WrapResult(TrainerOf(trainer).Run(inputs, Unwrap(batch->labels), updates));
  });
}

void AB_TrainerCheckLabels(const AB_Trainer* trainer, const TF_Tensor* labels, int64_t first_row,
                           TF_Status* status) {
  Guard(status, [&] { TrainerOf(trainer).CheckLabels(Unwrap(labels), first_row); });
}

void AB_TrainerCommit(const AB_Trainer* trainer, TF_Status* status) {
  Guard(status, [&] { TrainerOf(trainer).Commit(); });
}

const AB_Optimizer* AB_TrainerOptimizer(const AB_Trainer* trainer) { return &trainer->optimizer; }

const char* AB_TrainerStateName(const AB_Trainer* trainer, int index) {
  const auto* named = ItemOrNull(trainer->trainer.named(), index);
  return named == nullptr ? nullptr : named->first.c_str();
}

TF_Tensor* AB_TrainerReadState(const AB_Trainer* trainer, int index, TF_Status* status) {
  return Guard(status, [&] {
    const auto* named = ItemOrNull(TrainerOf(trainer).named(), index);
    if (named == nullptr) throw OutOfRange("the trainer's state has no tensor {}", index);
    return WrapResult(trainer->trainer.ValueOf(named->second));
  });
}

void AB_TrainerRestore(const AB_Trainer* trainer, const char* const* names,
                       TF_Tensor* const* values, int count, TF_Status* status) {
  Guard(status, [&] {
    train::State state;
    for (const auto& [name, value] : NamedInputs(names, values, count)) state.emplace(name, value);
    TrainerOf(trainer).Restore(state);
  });
}

AB_FitProgress* AB_Fit(const AB_Trainer* trainer, const AB_Rows* rows, const AB_FitOptions* options,
                       TF_Status* status) {
  return Guard(status, [&] {
    const std::vector<NamedInput> inputs = InputsOf(rows);
    return FitFor(trainer, train::DataSet::Of(inputs, Unwrap(rows->labels)), options);
  });
}

AB_FitProgress* AB_FitDataSet(const AB_Trainer* trainer, const AB_DataSet* data,
                              const AB_FitOptions* options, TF_Status* status) {
  return Guard(status,
               [&] { return FitFor(trainer, DataSetOf(NotNull(data, "`data`")), options); });
}

AB_Model* AB_NewModelWithHead(const AB_Model* base, const AB_HeadOptions* options,
                              TF_Status* status) {
  return Guard(status, [&] {
    const auto o = OptionsOver<AB_HeadOptions>(AB_HEAD_OPTIONS_INIT, options);
    Require(o.part >= AB_WHOLE_MODEL && o.part <= AB_HEAD_ONLY, "{} is no AB_HeadPart", o.part);
    Require(o.activation >= AB_LINEAR && o.activation <= AB_SIGMOID, "{} is no AB_Activation",
            o.activation);
    const HeadOptions head{std::string(Text(o.signature)),
                           std::string(Text(o.output)),
                           static_cast<HeadOptions::Part>(o.part),
                           o.features,
                           o.units,
                           static_cast<HeadOptions::Activation>(o.activation)};
    return new AB_Model(std::make_shared<SharedModel>(
        std::make_shared<const Model>(NotNull(base, "the model").model, head)));
  });
}

void AB_DeleteFitProgress(AB_FitProgress* progress) { delete static_cast<ProgressView*>(progress); }
