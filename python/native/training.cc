// Fine-tuning, on arrays or on files.
#include "arrays.h"
#include "data/formats/open.h"
#include "data/run/replica_devices.h"
#include "data/run/scores.h"
#include "data/tune/history.h"
#include "data/tune/tuning.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

// Each of the two is a path, as bytes, or arrays. The labels may also be None.
data::Material ToMaterial(const Signature& signature, const Object& inputs, const Object& labels,
                          data::SourceOptions reading) {
  data::Material material{.name_of_labels = "the labels", .is_borrowed = true};
  if (labels.is_bytes()) {
    material.name_of_labels = labels.as<std::string>();
    material.labels =
        data::OpenLabels(material.name_of_labels, std::exchange(reading.keep, {}), reading);
    material.is_borrowed = false;
  } else if (!labels.is_none()) {
    material.labels = data::OpenArrays({{"label", FromArray(labels)}}, "the labels");
  }
  if (inputs.is_bytes()) {
    material.name = inputs.as<std::string>();
    material.rows = data::OpenSource(material.name, signature.inputs(), reading);
    material.is_borrowed = false;
  } else {
    material.rows = data::OpenArrays(inputs.as<NamedTensors>(), material.name);
  }
  return material;
}

struct Tuned {
  Model model;
  std::vector<EpochResult> history;
  Names classes;
};

using Examples = std::pair<Object, Object>;

Tuned FitModel(const Model& model, const Examples& training,
               const std::optional<Examples>& validation, int replicas, int threads,
               data::TuneOptions how, FitOptions options, const Object& on_epoch,
               const Object& on_note) {
  how.reading.notes = data::Notes([&](const std::string& note) {
    const Locked locked;
    on_note(Bytes{note});
  });
  how.on_read = [](double /*done*/, int64_t /*rows*/) {
    if (Unlocked::IsInterrupted()) throw Error(TF_CANCELLED, "interrupted");
  };
  options.on_step = [&](const FitProgress& progress) {
    if (!on_epoch.is_none() && progress.step % progress.steps_per_epoch == 0) {
      const Locked locked;
      on_epoch(progress.current);
    }
    return !Unlocked::IsInterrupted();
  };
  const Signature signature = model.signature(how.trainer.signature);
  data::Material rows = ToMaterial(signature, training.first, training.second, how.reading);
  data::Material held_out;
  if (validation)
    held_out = ToMaterial(signature, validation->first, validation->second, how.reading);
  return WithoutGil([&] {
    const Context context({replicas, threads});
    const ParallelDevice device(context, data::ReplicaDevices(model, context));
    const data::Tuning tuning(model, context, device, std::move(rows), std::move(held_out), how);
    how.reading.notes.Finish();
    FitProgress end = tuning.Fit(options);
    return Tuned{tuning.Commit(), std::move(end.history), tuning.classes()};
  });
}

TrainerOptions NewTrainerOptions(Loss loss, OptimizerOptions::Kind optimizer, double rate,
                                 double momentum, double decay, std::string signature,
                                 std::string output, std::optional<bool> probabilities,
                                 Names only) {
  const OptimizerOptions rule{
      .kind = optimizer, .learning_rate = rate, .momentum = momentum, .weight_decay = decay};
  return {loss, rule, std::move(signature), std::move(output), probabilities, std::move(only)};
}

data::SourceOptions NewSourceOptions() { return {}; }

data::TuneOptions NewTuneOptions(TrainerOptions trainer, bool has_new_head, Names weights,
                                 Names classes, data::SourceOptions reading) {
  return {std::move(trainer), has_new_head, std::move(weights),
          std::move(classes), {},           std::move(reading)};
}

FitOptions NewFitOptions(int64_t epochs, int64_t batch_size, double split, int64_t seed,
                         std::string checkpoint, bool resume, int64_t patience, bool keeps_best) {
  return {.epochs = epochs,
          .batch_size = batch_size,
          .validation_split = split,
          .seed = seed,
          .checkpoint = std::move(checkpoint),
          .resume = resume,
          .patience = patience,
          .keeps_best = keeps_best};
}

std::vector<Bytes> ClassesOf(const Tuned& tuned) {
  std::vector<Bytes> classes;
  classes.reserve(tuned.classes.size());
  for (const std::string& name : tuned.classes) classes.push_back({name});
  return classes;
}

Names OwnClasses(const Model& model) {
  const std::string path = data::FindOwnLabels(model);
  return path.empty() ? Names() : data::ReadClassNames(path);
}

}  // namespace

void BindTraining(const Object& module) {
  using data::SourceOptions;
  Class<TrainerOptions>().Constructor<NewTrainerOptions>().AddTo(module, "TrainerOptions");
  Class<SourceOptions>()
      .Constructor<NewSourceOptions>()
      .Field<&SourceOptions::has_header>("has_header")
      .Field<&SourceOptions::keep>("keep")
      .Field<&SourceOptions::columns>("columns")
      .Field<&SourceOptions::missing>("missing")
      .Field<&SourceOptions::mean>("mean")
      .Field<&SourceOptions::scale>("scale")
      .Field<&SourceOptions::sample_rate>("sample_rate")
      .Field<&SourceOptions::skips>("skips")
      .AddTo(module, "SourceOptions");
  Class<data::TuneOptions>().Constructor<NewTuneOptions>().AddTo(module, "TuneOptions");
  Class<FitOptions>().Constructor<NewFitOptions>().AddTo(module, "FitOptions");
  Class<EpochResult>()
      .Property<&EpochResult::loss>("loss")
      .Property<&EpochResult::accuracy>("accuracy")
      .Property<&EpochResult::validation_loss>("validation_loss")
      .Property<&EpochResult::validation_accuracy>("validation_accuracy")
      .AddTo(module, "EpochResult");
  Class<Tuned>()
      .Property<&Tuned::model>("model")
      .Property<&Tuned::history>("history")
      .Property<ClassesOf>("classes")
      .AddTo(module, "Tuned");
  AddFunction<FitModel>(module, "fit");
  AddFunction<data::WriteLossCurve>(module, "write_loss_curve");
  AddFunction<data::WriteClassNames>(module, "write_class_names");
  AddFunction<OwnClasses>(module, "own_classes");
}

}  // namespace anabranch::python
