#include "parallel/parallel_device.h"

#include <algorithm>
#include <typeinfo>

#include "framework/op.h"

namespace ab {
namespace {

Op DefineForParallelDevice(std::string definition) {
  return Define(std::move(definition))
      .Shape([](Inference& c) {
        Shape shape = c.partial_shape(0);
        for (int i = 1; i < c.num_inputs(); ++i) shape = Either(shape, c.partial_shape(i));
        for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, shape);
      })
      .AllocatesOutputs()
      .NeedsCustomDevice()
      .Kernel([](Call&) {
        throw InvalidArgument(
            "this op packs or unpacks the tensors of a parallel device, and runs only on one");
      });
}

const Op kPack = DefineForParallelDevice(
                     "TPUReplicatedInput(inputs: N*T) -> (output: T) where N: int >= 1; T: type; "
                     "is_mirrored_variable: bool = false; index: int = -1; is_packed: bool = false")
                     .Gradient([](const Backward& b) {
                       return EmitAll("TPUReplicatedOutput", {b.dy()},
                                      {{"num_replicas", int64_t{b.num_inputs()}}});
                     });

const Op kUnpack = DefineForParallelDevice(
                       "TPUReplicatedOutput(input: T) -> (outputs: num_replicas*T) "
                       "where num_replicas: int >= 1; T: type")
                       .Gradient([](const Backward& b) -> Symbols {
                         return {Emit("TPUReplicatedInput", b.all_dy())};
                       });

}  // namespace

ParallelDevice::ParallelDevice(const DeviceName& name, std::vector<const DeviceName*> components)
    : name_(name), replicas_(components) {
  Require(std::ranges::find(components, &name) == components.end(),
          "the parallel device {} cannot be one of its own components", name.text());
}

Handles ParallelDevice::Execute(const Operation& operation, int most_outputs) {
  static const OpDef* const pack = FindOp("TPUReplicatedInput");
  static const OpDef* const unpack = FindOp("TPUReplicatedOutput");
  if (operation.op() == pack) return Pack(operation, most_outputs);
  if (operation.op() == unpack) return Unpack(operation, most_outputs);

  SmallVector<const ParallelTensor*, 4> inputs;
  for (const Handle* input : operation.inputs()) {
    inputs.push_back(AsParallel(*input));
    if (inputs.back() == nullptr) {
      throw InvalidArgument(
          "{}: input {} is on {}, not on the parallel device {}. Pack one tensor for each "
          "component with TPUReplicatedInput.",
          operation.name(), inputs.size() - 1, input->device().Short(), name_.Short());
    }
  }
  Handles outputs;
  for (auto& output : replicas_.Execute(operation, inputs, most_outputs)) {
    outputs.push_back(Wrap(std::move(output)));
  }
  return outputs;
}

Handles ParallelDevice::Pack(const Operation& operation, int most_outputs) const {
  for (const Handle* input : operation.inputs()) {
    Require(AsParallel(*input) == nullptr,
            "TPUReplicatedInput: an input is on the parallel device already. Unpack it first.");
  }
  Require(most_outputs >= 1, "TPUReplicatedInput has one output, but there is room for none");
  Handles outputs;
  outputs.push_back(Wrap(replicas_.Pack(operation.context(), operation.inputs())));
  return outputs;
}

Handles ParallelDevice::Unpack(const Operation& operation, int most_outputs) const {
  const Attrs& attrs = operation.attrs();
  const int64_t asked = attrs.Has("num_replicas") ? attrs.GetInt("num_replicas") : most_outputs;
  Require(asked == replicas_.size() && most_outputs >= asked,
          "TPUReplicatedOutput: the parallel device has {} components, but {} were asked for",
          replicas_.size(), std::min<int64_t>(asked, most_outputs));
  const ParallelTensor* input =
      operation.inputs().size() == 1 ? AsParallel(operation.inputs()[0]) : nullptr;
  Require(input != nullptr, "TPUReplicatedOutput takes one tensor that is on the parallel device");
  return input->components();
}

const ParallelTensor* ParallelDevice::AsParallel(const Handle& handle) const {
  const CustomTensor* tensor = handle.custom();
  // A tenth of the cost of a dynamic_cast, and the same for a final class.
  const bool is_ours =
      &handle.device() == &name_ && tensor != nullptr && typeid(*tensor) == typeid(ParallelTensor);
  return is_ours ? static_cast<const ParallelTensor*>(tensor) : nullptr;
}

HandlePtr ParallelDevice::Wrap(std::unique_ptr<ParallelTensor> tensor) const {
  const DType dtype = tensor->dtype();
  return Handle::OfCustom(dtype, name_, std::move(tensor));
}

}  // namespace ab
