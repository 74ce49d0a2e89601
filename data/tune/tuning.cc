#include "data/tune/tuning.h"

#include <algorithm>

#include "data/formats/open.h"
#include "data/read/columns.h"
#include "data/run/batcher.h"
#include "data/tune/classes.h"

namespace anabranch::data {
namespace {

constexpr int64_t kFirstRow[] = {0};
constexpr char kLabelKey[] = "";  // No input has this name.

// So that labels can be zipped with the inputs, whatever their names.
class UnderLabelKey final : public Source {
 public:
  explicit UnderLabelKey(SourcePtr labels) : labels_(std::move(labels)) {}

  std::optional<Batch> Next(int64_t rows) override {
    std::optional<Batch> batch = labels_->Next(rows);
    if (batch) batch->tensors = {{kLabelKey, batch->tensors.begin()->second}};
    return batch;
  }
  double progress() const override { return labels_->progress(); }
  bool is_arrays() const override { return labels_->is_arrays(); }

 private:
  SourcePtr labels_;
};

void MoveLabelsToSidecar(Batch& batch) {
  const auto labels = batch.tensors.extract(kLabelKey);
  if (labels.empty()) return;
  const int64_t rows = CountRows(batch.tensors);
  const Shape shape = labels.mapped().shape();
  if (shape.empty() || shape[0] != rows)
    throw BadInput("the labels are {}, but the inputs have {} rows", ToString(shape), rows);
  batch.sidecar.labels = labels.mapped();
}

}  // namespace

SourcePtr OpenLabels(const std::string& path, const std::vector<std::string>& columns,
                     const SourceOptions& reading) {
  SourceOptions options{.skips = reading.skips, .notes = reading.notes};
  if (!columns.empty()) options.columns["label"] = columns;
  const TF_DataType dtype = columns.size() == 1 ? TF_STRING : TF_DOUBLE;
  return OpenSource(path, {TensorSpec(AB_TensorSpec{"label", "", dtype, -1, nullptr})}, options);
}

Tuning::Tuning(const Model& model, const Context& context, const ParallelDevice& device,
               Material training, Material validation, TuneOptions options)
    : options_(std::move(options)),
      model_(model),
      training_{.labels = Labels(LabelReading())},
      validation_{.labels = Labels(LabelReading())} {
  TrainerOptions& how = options_.trainer;
  if (options_.has_new_head)
    features_ = WithNewHead(model, {how.signature, how.output, AB_FEATURES_ONLY});
  Read(std::move(training), training_);
  if (validation.rows) Read(std::move(validation), validation_);
  options_.on_read = {};

  const bool needs_count = !options_.class_weights.empty() || !options_.own_classes.empty() ||
                           !training_.labels.names().empty() || !validation_.labels.names().empty();
  int64_t count = features_ || !needs_count ? 0 : CountClasses();
  classes_ = NumberClasses(training_.labels, validation_.labels,
                           {count, options_.own_classes, options_.resumed_classes},
                           options_.reading.notes);
  const Model trained = features_ ? AddHead() : model_;
  const Examples first = training_.view().gather(kFirstRow);
  trainer_.emplace(trained, context, device, first.inputs, first.labels, how);
  for (const Set* set : {&training_, &validation_})
    set->labels.ForEachPart(
        [&](const Tensor& part, int64_t row) { trainer_->CheckLabels(part, row); });
  if (options_.class_weights.empty()) return;
  if (features_) count = std::max<int64_t>(2, model_.signature().outputs()[0].shape->back());
  class_weights_ = ClassWeights(options_.class_weights, count, classes_, training_.labels);
}

Labels::Reading Tuning::LabelReading() const {
  const Loss loss = options_.trainer.loss;
  return loss == Loss::kMeanSquaredError                        ? Labels::Reading::kNumbers
         : loss == Loss::kCrossEntropy && options_.has_new_head ? Labels::Reading::kNames
                                                                : Labels::Reading::kEither;
}

void Tuning::Read(Material material, Set& set) const {
  std::vector<std::pair<std::string, SourcePtr>> parts;
  parts.emplace_back(material.name, std::move(material.rows));
  if (material.labels)
    parts.emplace_back(material.name_of_labels,
                       std::make_unique<UnderLabelKey>(std::move(material.labels)));
  const SourcePtr source = Zip(std::move(parts));
  const bool keeps_features = features_ && options_.trainer.only.empty();
  const Signature signature =
      features_ ? features_->signature() : model_.signature(options_.trainer.signature);
  Batcher batcher(signature, *source, options_.reading, {.streams_arrays = true});
  const int64_t usual = batcher.rows();
  const bool is_whole = material.is_borrowed && !keeps_features;
  while (std::optional<Batch> batch =
             NextGood(*source, is_whole ? kAllRows : usual, options_.reading)) {
    MoveLabelsToSidecar(*batch);
    if (!batch->sidecar.labels)
      RequireKept(batch->sidecar, options_.reading.keep, "--label-column");
    if (keeps_features) {
      batcher.Run(*batch, [&](const Results& results) {
        set.labels.Add(results.sidecar, false);
        const Tensor& features = results.outputs[0].value;
        set.inputs.Add(
            {{"features",
              Reshaped(features,
                       {results.rows, features.size() / std::max<int64_t>(results.rows, 1)})}});
      });
    } else {
      const NamedTensors& inputs = batch->tensors;
      if (set.inputs.rows() == 0) {
        signature.Check(inputs.size() == signature.inputs().size()
                            ? SliceRows(inputs, 0, std::min<int64_t>(1, CountRows(inputs)))
                            : inputs);
      }
      set.labels.Add(batch->sidecar, is_whole);
      set.inputs.Add(inputs, is_whole);
    }
    if (options_.on_read) options_.on_read(source->progress(), set.inputs.rows());
  }
  if (set.inputs.rows() == 0) throw BadInput("there are no rows to train on in {}", material.name);
}

int64_t Tuning::CountClasses() const {
  const std::string& name = options_.trainer.output;
  const NamedTensors outputs =
      model_.signature(options_.trainer.signature).Run(training_.inputs.Gather(kFirstRow));
  // If that is no single one, the trainer says so.
  int64_t count = 2;
  for (const auto& [own, value] : outputs) {
    const bool is_chosen =
        name.empty() ? value.dtype() == TF_FLOAT || outputs.size() == 1 : own == name;
    if (is_chosen && value.shape().size() > 1) count = std::max(count, value.shape().back());
  }
  return count;
}

// Returns the model to train.
Model Tuning::AddHead() {
  TrainerOptions& how = options_.trainer;
  const bool keeps_features = how.only.empty();
  const NamedTensors first = training_.inputs.Gather(kFirstRow);
  const int64_t features =
      (keeps_features ? first : features_->signature().Run(first)).begin()->second.size();
  if (const std::string name = features_->signature().outputs()[0].name; name != "features")
    options_.reading.notes.Say(fmt::format(
        "the output '{}' comes from no dense layer, so the new head goes on top of it", name));

  const bool is_binary = how.loss == Loss::kBinaryCrossEntropy;
  if (is_binary && classes_.size() > 2)
    throw BadInput(
        "there are {} classes, and binary cross-entropy tells two apart. Use --loss cross-entropy.",
        classes_.size());
  if (classes_.size() == 1)
    throw BadInput("all the rows are of the class {}. A classifier needs two or more.",
                   Quoted(classes_[0]));
  const int64_t units = classes_.empty() || is_binary ? training_.labels.Gather(kFirstRow).size()
                                                      : std::ssize(classes_);
  const AB_Activation activation = is_binary                         ? AB_SIGMOID
                                   : how.loss == Loss::kCrossEntropy ? AB_SOFTMAX
                                                                     : AB_LINEAR;
  const Model base = model_;
  model_ =
      WithNewHead(base, {how.signature, how.output, AB_WHOLE_MODEL, activation, features, units});
  // Logits keep their precision where probabilities have become 0 or 1.
  if (keeps_features)
    head_ =
        WithNewHead(base, {how.signature, how.output, AB_HEAD_ONLY, AB_LINEAR, features, units});
  how.signature = how.output = "";
  how.probabilities.reset();
  if (!keeps_features) how.only.emplace_back("new_head*/*");
  return head_.value_or(model_);
}

DataSet Tuning::Set::view() const {
  if (inputs.rows() == 0) return {};
  return {inputs.rows(), [this](std::span<const int64_t> rows) {
            return Examples{inputs.Gather(rows), labels.Gather(rows)};
          }};
}

FitProgress Tuning::Fit(FitOptions options) const {
  options.validation = validation_.view();
  options.class_weights = class_weights_;
  // Not of the inputs, which may rightly be augmented anew for each epoch.
  if (!options.checkpoint.empty() && options_.trainer.loss != Loss::kMeanSquaredError)
    options.fingerprint = FingerprintOf(training_.labels, classes_);
  return anabranch::Fit(*trainer_, training_.view(), options);
}

Model Tuning::Commit() const {
  trainer_->Commit();
  const Specs all = model_.variables();
  for (int i = 0; const TensorSpec& variable : head_ ? head_->variables() : Specs()) {
    const auto index = std::ranges::find(all, variable.name, &TensorSpec::name) - all.begin();
    model_.WriteVariable(static_cast<int>(index), head_->ReadVariable(i++));
  }
  return model_;
}

}  // namespace anabranch::data
