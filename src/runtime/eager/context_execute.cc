// Placing and running eager ops.
#include <algorithm>

#include "base/cpu.h"
#include "base/threads.h"
#include "compiler/lower.h"
#include "pjrt/device/client.h"
#include "pjrt/device/single_op.h"
#include "runtime/eager/context.h"
#include "runtime/eager/op_cache.h"
#include "runtime/eager/packed.h"

namespace ab {
namespace {

bool HasCustomInput(const Operation& operation) {
  return std::ranges::any_of(operation.inputs(), [](const Handle* h) { return h->custom(); });
}

void RequireRoom(const Operation& operation, size_t outputs, int most_outputs) {
  if (std::cmp_greater(outputs, most_outputs)) {
    throw InvalidArgument("{} has {} outputs, but there is room for {}", operation.name(), outputs,
                          most_outputs);
  }
}

// Whether the op runs through a plan, as functions and the ops that call them do.
bool NeedsPlan(const Operation& operation) {
  return operation.op() == nullptr || CallsFunctions(*operation.op());
}

[[gnu::noinline]] Handles RunPlan(const Operation& operation, const Environment& environment,
                                  const DeviceName& device, int most_outputs) {
  const Attrs attrs = operation.CompleteAttrs();
  RequireRoom(operation, TypesOf(operation.signature().outputs, attrs).size(), most_outputs);
  std::vector<Tensor> inputs;
  inputs.reserve(operation.inputs().size());
  for (const Handle* input : operation.inputs()) inputs.push_back(input->tensor());
  std::vector<Tensor> outputs = operation.AsFunction()->Run(attrs, inputs, environment);
  Handles handles;
  for (Tensor& output : outputs) handles.push_back(Handle::Of(std::move(output), device));
  return handles;
}

}  // namespace

Handles Context::Execute(const Operation& operation, int most_outputs) {
  if (!may_be_async_.load(std::memory_order_relaxed)) return ExecuteNow(operation, most_outputs);
  const std::shared_ptr<OpQueue> queue = QueueForThread();
  return Dispatch(operation, most_outputs, queue->is_async() ? queue.get() : nullptr);
}

Handles Context::ExecuteNow(const Operation& operation, int most_outputs) {
  return Dispatch(operation, most_outputs, nullptr);
}

Handles Context::Dispatch(const Operation& operation, int most_outputs, OpQueue* queue) {
  // Most ops have only plain, local tensors, and need no more thought.
  if (queue == nullptr && !spans_devices_.load(std::memory_order_relaxed) &&
      !has_accelerators_.load(std::memory_order_relaxed) &&
      std::ranges::all_of(operation.inputs(), &Handle::goes_anywhere)) {
    const Device& device = operation.device() ? GetDevice(*operation.device()) : devices().front();
    if (device.custom == nullptr) return Run(operation, device, most_outputs);
  }
  if (CustomDevice* custom = PlaceOnCustomDevice(operation)) {
    // The device need not use the queue, and must not overtake queued writes to a variable.
    const auto is_resource = [](const Handle* h) { return h->dtype() == DType::kResource; };
    if (queue && std::ranges::any_of(operation.inputs(), is_resource)) queue->Wait();
    return custom->Execute(operation, most_outputs);
  }
  if (spans_devices_.load(std::memory_order_relaxed)) [[unlikely]]
    return DispatchAmongDevices(operation, most_outputs, queue);
  return DispatchHere(operation, most_outputs, queue);
}

Handles Context::DispatchAmongDevices(const Operation& operation, int most_outputs,
                                      OpQueue* queue) {
  const Device& device = Place(operation);
  if (const std::shared_ptr<const Partition> partition =
          partitions_.Find(operation, *device.name)) {
    RequireRoom(operation, partition->num_outputs(), most_outputs);
    // The parts go on their way together, since they may wait for each other.
    OpQueue at_once(false);
    Handles outputs = partition->Run(operation, [&](const Operation& part, int count) {
      return DispatchAmongDevices(part, count, queue ? queue : &at_once);
    });
    if (queue == nullptr) partition->Wait(*this);
    return outputs;
  }
  const Operation unpacked = Unpacked(operation, *device.name);
  if (device.remote == nullptr)
    return DispatchHere(unpacked, most_outputs, queue && queue->is_async() ? queue : nullptr);
  Handles outputs = device.remote->Promise(unpacked, most_outputs);
  device.remote->RunPromised(unpacked, outputs, queue == nullptr);
  return outputs;
}

inline Handles Context::DispatchHere(const Operation& operation, int most_outputs, OpQueue* queue) {
  if (HasCustomInput(operation)) [[unlikely]] {
    return Dispatch(WithInputsCopiedOff(operation), most_outputs, queue);
  }
  if (queue != nullptr) return Enqueue(operation, most_outputs, *queue);
  return Run(operation, Place(operation), most_outputs);
}

Handles Context::Enqueue(const Operation& operation, int most_outputs, OpQueue& queue) {
  const Device& device = Place(operation);
  Handles outputs = PendingOutputs(operation, *device.name, most_outputs);
  auto run = [this, operation, &device, most_outputs] {
    std::vector<Tensor> results;
    for (const Handle* h : Run(operation, device, most_outputs)) results.push_back(h->tensor());
    return results;
  };
  queue.Enqueue(std::move(run), outputs);
  return outputs;
}

Handles Context::PendingOutputs(const Operation& operation, const DeviceName& device,
                                int most_outputs) {
  const std::vector<DType> types =
      NeedsPlan(operation) ? TypesOf(operation.signature().outputs, operation.CompleteAttrs())
                           : CachedOp(operation).instance()->output_types;
  RequireRoom(operation, types.size(), most_outputs);
  Handles outputs;
  for (const DType type : types) outputs.push_back(Handle::Pending(type, device));
  return outputs;
}

inline Environment Context::EnvironmentFor(const Operation& operation, const Device& device) {
  const Environment environment{files_,
                                device.resources.get(),
                                &shared_resources_,
                                device.name->text(),
                                operation.cancellation().get(),
                                Environment::Clock::time_point::max(),
                                operation.step_id()};
  if (environment.cancellation != nullptr) environment.CheckAlive();
  return environment;
}

Handles Context::Run(const Operation& operation, const Device& device, int most_outputs) {
  const ScopedThreadLimit limit(thread_limit_);
  const ScopedFloatMode float_mode;
  Handles outputs;
  if (NeedsPlan(operation)) {
    outputs = RunPlan(operation, EnvironmentFor(operation, device), *device.name, most_outputs);
  } else {
    RunKernel(operation, {operation.inputs().begin(), operation.inputs().end()}, device,
              most_outputs, outputs);
  }
  return outputs;
}

void Context::RunKernel(const Operation& operation, std::span<Handle* const> inputs,
                        const Device& device, int most_outputs, Handles& outputs) {
  const Environment environment = EnvironmentFor(operation, device);
  SmallVector<Tensor*, 4> operands;
  // Nothing is donated, so the kernel only reads them.
  for (const Handle* input : inputs) operands.push_back(const_cast<Tensor*>(&input->tensor()));
  const PreparedOp& prepared = CachedOp(operation).PrepareFor(operands);
  RequireRoom(operation, prepared.inferred().outputs.size(), most_outputs);

  SmallVector<Tensor*, 4> results;
  for (const Fact& fact : prepared.inferred().outputs) {
    results.push_back(nullptr);
    outputs.push_back(Handle::Blank(fact.dtype, *device.name, results.back()));
  }
  if (const pjrt::Device* accelerator = device.resources->accelerator) [[unlikely]] {
    if (pjrt::TryRun(*accelerator, prepared.instance(), operands, results)) return;
  }
  prepared.Run(operands, results, environment);
}

// An op goes where its resources are, whatever was asked for. One that was not placed stays on its
// inputs' accelerator.
const Context::Device& Context::Place(const Operation& operation) const {
  const DeviceName* name = operation.device();
  for (const Handle* input : operation.inputs()) {
    if (input->dtype() == DType::kResource && !IsPacked(*input)) return GetDevice(input->device());
  }
  if (name != nullptr) return GetDevice(*name);
  for (const Handle* input : operation.inputs()) {
    if (!has_accelerators_.load(std::memory_order_relaxed)) break;
    const std::vector<Device>& all = devices();
    const auto holder = std::ranges::find(all, &input->device(), &Device::name);
    if (holder != all.end() && holder->resources && holder->resources->accelerator != nullptr)
      return *holder;
  }
  return devices().front();
}

CustomDevice* Context::PlaceOnCustomDevice(const Operation& operation) const {
  if (operation.device() != nullptr) {
    if (CustomDevice* asked = GetDevice(*operation.device()).custom) return asked;
  }
  const DeviceName* holder = nullptr;
  for (const Handle* input : operation.inputs()) {
    if (input->custom() == nullptr) continue;
    Require(&input->device() != &DeviceName::Traced(),
            "{} is given a tensor of a trace that is over or on another thread", operation.name());
    if (spans_devices_.load(std::memory_order_relaxed) &&
        (IsPacked(*input) || GetDevice(input->device()).remote != nullptr))
      continue;
    if (holder != nullptr && holder != &input->device()) {
      throw InvalidArgument(
          "{} has inputs on two custom devices, {} and {}. Place it on one of them.",
          operation.name(), holder->text(), input->device().text());
    }
    holder = &input->device();
  }
  CustomDevice* custom = holder == nullptr ? nullptr : GetDevice(*holder).custom;
  return custom != nullptr && custom->Pins(operation) ? custom : nullptr;
}

Operation Context::WithInputsCopiedOff(const Operation& operation) {
  Operation copy = operation.WithoutInputs();
  copy.set_device(operation.device());
  const bool is_named =
      operation.device() != nullptr && GetDevice(*operation.device()).remote == nullptr;
  const DeviceName& target = is_named ? *operation.device() : DeviceName::Host();
  for (Handle* input : operation.inputs()) {
    if (input->custom() == nullptr) {
      copy.AddInput(*input);
      continue;
    }
    const HandlePtr plain = CopyToDevice(*input, target);
    plain->tensor();  // Throws if the device gave another custom tensor.
    copy.AddInput(*plain);
  }
  return copy;
}

HandlePtr Context::CopyToDevice(Handle& tensor, const DeviceName& target) {
  const Device& device = GetDevice(target);
  if (device.custom != nullptr) return device.custom->CopyOnto(*this, tensor);
  if (IsPacked(tensor)) return CopyToDevice(ComponentOn(tensor, *device.name), target);
  if (device.remote != nullptr) return device.remote->CopyOnto(*this, tensor);
  if (tensor.custom() == nullptr) {
    const pjrt::Device* accelerator = device.resources->accelerator;
    return Handle::Of(accelerator ? accelerator->Hold(tensor.tensor()) : tensor.tensor(),
                      *device.name);
  }
  Require(&tensor.device() != &DeviceName::Traced(),
          "a traced tensor has no value. Return it from the function, and call that.");
  CustomDevice* source = FindCustomDevice(tensor.device());
  if (source == nullptr && spans_devices_) source = GetDevice(tensor.device()).remote;
  Require(source != nullptr, "the tensor's device {} belongs to another context",
          tensor.device().text());
  return source->CopyOff(*this, tensor, *device.name);
}

HandlePtr Context::Pack(const Handles& tensors) {
  for (const Handle* tensor : tensors) {
    if (CustomDevice* custom = FindCustomDevice(tensor->device())) {
      return custom->Pack(*this, tensors);
    }
  }
  spans_devices_ = true;
  return PackHandles(*this, tensors);
}

Tensor Resolve(Handle& tensor) {
  if (tensor.custom() == nullptr) return tensor.tensor();
  return tensor.custom()->context().CopyToDevice(tensor, DeviceName::Host())->tensor();
}

}  // namespace ab
