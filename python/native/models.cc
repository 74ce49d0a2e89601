// Models and checkpoints.
#include "arrays.h"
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

NamedTensors RunSignature(const Signature& signature, const NamedTensors& inputs,
                          const ParallelDevice* device) {
  return WithoutGil(
      [&] { return device == nullptr ? signature.Run(inputs) : device->Run(signature, inputs); });
}

std::pair<float, int64_t> QuantizationOf(const TensorSpec& spec) {
  const auto [scale, zero_point] = spec.quantization.value_or(AB_Quantization{});
  return {scale, zero_point};
}

std::string LinkTo(const Signature& signature, const Context& context) {
  return context.Link(signature);
}

void ResetState(const Model& model) {
  WithoutGil([&] { model.ResetState(); });
}

Tensor ReadVariable(const Model& model, int index) { return model.ReadVariable(index); }

void SaveModel(const Model& model, const std::string& folder) {
  WithoutGil([&] { model.Save(folder); });
}

NamedTensors ReadWholeCheckpoint(const std::string& prefix) {
  return WithoutGil([&] { return ReadCheckpoint(prefix); });
}

}  // namespace

void BindModels(const Object& module) {
  Class<TensorSpec>()
      .Property<&TensorSpec::name>("name")
      .Property<&TensorSpec::dtype>("dtype")
      .Property<&TensorSpec::shape>("shape")
      .Property<QuantizationOf>("quantization")
      .AddTo(module, "TensorSpec");
  Class<Signature>()
      .Property<&Signature::name>("name")
      .Property<&Signature::inputs>("inputs")
      .Property<&Signature::outputs>("outputs")
      .Method<RunSignature>("run")
      .Method<LinkTo>("link_to")
      .AddTo(module, "Signature");
  Class<Model>()
      .Constructor<Load>()
      .Method<&Model::device>("device")
      .Method<data::ReplicaDevices>("replica_devices")
      .Method<&Model::signature>("signature")
      .Method<&Model::signatures>("signatures")
      .Method<&Model::has_recurrent_state>("has_recurrent_state")
      .Method<ResetState>("reset_state")
      .Method<&Model::variables>("variables")
      .Method<ReadVariable>("read_variable")
      .Method<SaveModel>("save")
      .AddTo(module, "Model");
  AddFunction<ReadWholeCheckpoint>(module, "read_checkpoint");
}

}  // namespace anabranch::python
