// Fine-tuning, on arrays or on files.
#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "data/formats/open.h"
#include "data/run/replica_devices.h"
#include "data/run/scores.h"
#include "data/tune/history.h"
#include "data/tune/tuning.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

using OnEpoch = std::function<void(const EpochResult&)>;

// Each of the two is a path, as bytes, or arrays. The labels may also be None.
data::Material ToMaterial(const Signature& signature, const py::object& inputs,
                          const py::object& labels, data::SourceOptions reading) {
  data::Material material{.name_of_labels = "the labels", .is_borrowed = true};
  if (py::isinstance<py::bytes>(labels)) {
    material.name_of_labels = labels.cast<std::string>();
    material.labels =
        data::OpenLabels(material.name_of_labels, std::exchange(reading.keep, {}), reading);
    material.is_borrowed = false;
  } else if (!labels.is_none()) {
    material.labels = data::OpenArrays({{"label", FromArray(labels)}}, "the labels");
  }
  if (py::isinstance<py::bytes>(inputs)) {
    material.name = inputs.cast<std::string>();
    material.rows = data::OpenSource(material.name, signature.inputs(), reading);
    material.is_borrowed = false;
  } else {
    material.rows = data::OpenArrays(FromArrays(inputs), material.name);
  }
  return material;
}

struct Tuned {
  Model model;
  std::vector<EpochResult> history;
  Names classes;
};

using Examples = std::pair<py::object, py::object>;

Tuned FitModel(const Model& model, const Examples& training,
               const std::optional<Examples>& validation, int replicas, int threads,
               data::TuneOptions how, FitOptions options, const OnEpoch& on_epoch,
               const std::function<void(py::bytes)>& on_note) {
  how.reading.notes = data::Notes([&](const std::string& note) {
    const py::gil_scoped_acquire locked;
    on_note(py::bytes(note));
  });
  how.on_read = [](double /*done*/, int64_t /*rows*/) {
    if (Unlocked::IsInterrupted()) throw Error(TF_CANCELLED, "interrupted");
  };
  options.on_step = [&](const FitProgress& progress) {
    if (on_epoch && progress.step % progress.steps_per_epoch == 0) on_epoch(progress.current);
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

void BindOptions(py::module_& module) {
  py::class_<TrainerOptions>(module, "TrainerOptions")
      .def(py::init([](int loss, int optimizer, double rate, double momentum, double decay,
                       std::string signature, std::string output, std::optional<bool> probabilities,
                       Names only) {
        const OptimizerOptions rule{.kind = static_cast<OptimizerOptions::Kind>(optimizer),
                                    .learning_rate = rate,
                                    .momentum = momentum,
                                    .weight_decay = decay};
        return TrainerOptions{static_cast<Loss>(loss), rule,          std::move(signature),
                              std::move(output),       probabilities, std::move(only)};
      }));
  using data::SourceOptions;
  py::class_<SourceOptions>(module, "SourceOptions")
      .def(py::init())
      .def_readwrite("has_header", &SourceOptions::has_header)
      .def_readwrite("keep", &SourceOptions::keep)
      .def_readwrite("columns", &SourceOptions::columns)
      .def_readwrite("missing", &SourceOptions::missing)
      .def_readwrite("mean", &SourceOptions::mean)
      .def_readwrite("scale", &SourceOptions::scale)
      .def_readwrite("sample_rate", &SourceOptions::sample_rate)
      .def_readwrite("skips", &SourceOptions::skips);
  py::class_<data::TuneOptions>(module, "TuneOptions")
      .def(py::init([](TrainerOptions trainer, bool has_new_head, Names weights, Names classes,
                       SourceOptions reading) {
        return data::TuneOptions{std::move(trainer), has_new_head, std::move(weights),
                                 std::move(classes), {},           std::move(reading)};
      }));
  py::class_<FitOptions>(module, "FitOptions")
      .def(py::init([](int64_t epochs, int64_t batch_size, double split, int64_t seed,
                       std::string checkpoint, bool resume, int64_t patience, bool keeps_best) {
        return FitOptions{.epochs = epochs,
                          .batch_size = batch_size,
                          .validation_split = split,
                          .seed = seed,
                          .checkpoint = std::move(checkpoint),
                          .resume = resume,
                          .patience = patience,
                          .keeps_best = keeps_best};
      }));
}

}  // namespace

void BindTraining(py::module_& module) {
  BindOptions(module);
  py::class_<EpochResult>(module, "EpochResult")
      .def_readonly("loss", &EpochResult::loss)
      .def_readonly("accuracy", &EpochResult::accuracy)
      .def_readonly("validation_loss", &EpochResult::validation_loss)
      .def_readonly("validation_accuracy", &EpochResult::validation_accuracy);
  py::class_<Tuned>(module, "Tuned")
      .def_readonly("model", &Tuned::model)
      .def_readonly("history", &Tuned::history)
      .def_property_readonly("classes", [](const Tuned& tuned) {
        return std::vector<py::bytes>(tuned.classes.begin(), tuned.classes.end());
      });
  module.def("fit", FitModel);
  module.def("write_loss_curve", data::WriteLossCurve);
  module.def("write_class_names", data::WriteClassNames);
  module.def("own_classes", [](const Model& model) {
    const std::string path = data::FindOwnLabels(model);
    return path.empty() ? Names() : data::ReadClassNames(path);
  });
}

}  // namespace anabranch::python
