// Models, training and checkpoints.
#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "unlocked.h"

namespace anabranch::python {
namespace {

using Names = std::vector<std::string>;
using OnEpoch = std::function<void(const EpochResult&)>;

Model Load(const std::string& path, Names tags, Names outputs, int threads, bool is_restricted,
           double timeout) {
  return WithoutGil([&] {
    return Model(path, {std::move(tags),
                        threads,
                        std::move(outputs),
                        {},
                        is_restricted,
                        timeout,
                        Unlocked::IsInterrupted});
  });
}

py::dict RunSignature(const Signature& signature, const py::dict& arrays,
                      const ParallelDevice* device) {
  const NamedTensors inputs = FromArrays(arrays);
  return ToArrays(WithoutGil(
      [&] { return device == nullptr ? signature.Run(inputs) : device->Run(signature, inputs); }));
}

std::vector<EpochResult> FitModel(const Model& model, const py::dict& arrays,
                                  const py::array& label_array, const ContextOptions& where,
                                  const TrainerOptions& how, FitOptions options,
                                  const OnEpoch& on_epoch) {
  const NamedTensors inputs = FromArrays(arrays);
  const Tensor labels = FromArray(label_array);
  options.on_step = [&](const FitProgress& progress) {
    if (on_epoch && progress.step % progress.steps_per_epoch == 0) on_epoch(progress.current);
    return !Unlocked::IsInterrupted();
  };
  return WithoutGil([&] {
    const Context context(where);
    const ParallelDevice device(context);
    const Trainer trainer(model, context, device, inputs, labels, how);
    FitProgress end = Fit(trainer, inputs, labels, options);
    trainer.Commit();
    return std::move(end.history);
  });
}

void BindTraining(py::module_& module) {
  py::class_<EpochResult>(module, "EpochResult")
      .def_readonly("loss", &EpochResult::loss)
      .def_readonly("accuracy", &EpochResult::accuracy)
      .def_readonly("validation_loss", &EpochResult::validation_loss)
      .def_readonly("validation_accuracy", &EpochResult::validation_accuracy);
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
  py::class_<FitOptions>(module, "FitOptions")
      .def(py::init([](int64_t epochs, int64_t batch_size, double split, int64_t seed,
                       std::string checkpoint, bool resume) {
        return FitOptions{.epochs = epochs,
                          .batch_size = batch_size,
                          .validation_split = split,
                          .seed = seed,
                          .checkpoint = std::move(checkpoint),
                          .resume = resume};
      }));
  module.def("fit", [](const Model& model, const py::dict& inputs, const py::array& labels,
                       int replicas, int threads, const TrainerOptions& how,
                       const FitOptions& options, const OnEpoch& on_epoch) {
    return FitModel(model, inputs, labels, {replicas, threads}, how, options, on_epoch);
  });
}

}  // namespace

void BindModels(py::module_& module) {
  py::class_<TensorSpec>(module, "TensorSpec")
      .def_readonly("name", &TensorSpec::name)
      .def_property_readonly("dtype",
                             [](const TensorSpec& spec) { return static_cast<int>(spec.dtype); })
      .def_readonly("shape", &TensorSpec::shape);
  py::class_<Signature>(module, "Signature")
      .def_property_readonly("name", &Signature::name)
      .def_property_readonly("inputs", &Signature::inputs)
      .def_property_readonly("outputs", &Signature::outputs)
      .def("run", RunSignature)
      .def("link_to", [](const Signature& signature, const Context& context) {
        return context.Link(signature);
      });
  py::class_<Model>(module, "Model")
      .def(py::init(&Load))
      .def("signature", &Model::signature)
      .def("signatures", &Model::signatures)
      .def("variables", &Model::variables)
      .def("read_variable",
           [](const Model& model, int index) { return ToArray(model.ReadVariable(index)); })
      .def("save", &Model::Save, py::call_guard<Unlocked>());
  module.def("read_checkpoint", [](const std::string& prefix) {
    return ToArrays(WithoutGil([&] { return ReadCheckpoint(prefix); }));
  });
  BindTraining(module);
}

}  // namespace anabranch::python
