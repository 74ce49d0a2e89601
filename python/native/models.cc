// Models and checkpoints.
#include <pybind11/stl.h>

#include "data/run/replica_devices.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

Model Load(const std::string& path, Names tags, Names outputs, int threads, bool is_restricted,
           double timeout, Names inputs, bool keeps_state, std::string precision,
           std::string device) {
  return WithoutGil([&] {
    return Model(path, {std::move(tags),
                        threads,
                        std::move(outputs),
                        {},
                        is_restricted,
                        timeout,
                        Unlocked::IsInterrupted,
                        std::move(inputs),
                        keeps_state,
                        std::move(precision),
                        std::move(device)});
  });
}

py::dict RunSignature(const Signature& signature, const py::dict& arrays,
                      const ParallelDevice* device) {
  const NamedTensors inputs = FromArrays(arrays);
  return ToArrays(WithoutGil(
      [&] { return device == nullptr ? signature.Run(inputs) : device->Run(signature, inputs); }));
}

}  // namespace

void BindModels(py::module_& module) {
  py::class_<TensorSpec>(module, "TensorSpec")
      .def_readonly("name", &TensorSpec::name)
      .def_property_readonly("dtype",
                             [](const TensorSpec& spec) { return static_cast<int>(spec.dtype); })
      .def_readonly("shape", &TensorSpec::shape)
      .def_property_readonly("quantization", [](const TensorSpec& spec) {
        const auto [scale, zero_point] = spec.quantization.value_or(AB_Quantization{});
        return std::pair(scale, zero_point);
      });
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
      .def("device", &Model::device)
      .def("replica_devices", data::ReplicaDevices)
      .def("signature", &Model::signature)
      .def("signatures", &Model::signatures)
      .def("has_recurrent_state", &Model::has_recurrent_state)
      .def("reset_state", &Model::ResetState, py::call_guard<Unlocked>())
      .def("variables", &Model::variables)
      .def("read_variable",
           [](const Model& model, int index) { return ToArray(model.ReadVariable(index)); })
      .def("save", &Model::Save, py::call_guard<Unlocked>());
  module.def("read_checkpoint", [](const std::string& prefix) {
    return ToArrays(WithoutGil([&] { return ReadCheckpoint(prefix); }));
  });
}

}  // namespace anabranch::python
