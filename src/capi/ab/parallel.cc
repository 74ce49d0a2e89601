// anabranch/parallel_device.h
#include "anabranch/parallel_device.h"

#include "capi/eager/types.h"
#include "parallel/parallel_device.h"

using namespace ab;
using namespace ab::capi;

struct AB_Replicas : Replicas {
  using Replicas::Replicas;
};

struct AB_Execution {
  AB_Replicas& replicas;
  std::shared_ptr<Replicas::StartedOp> execution;
};

namespace {

std::vector<const DeviceName*> NamesOf(const char* const* devices, int count) {
  std::vector<const DeviceName*> names;
  for (const char* device : Items(devices, count)) names.push_back(&DeviceName::Of(Text(device)));
  return names;
}

// AB_AllocateParallelDevice has no status, so what was wrong is told by the device's first op.
struct DeviceInfo {
  std::unique_ptr<ParallelDevice> device;
  TF_Status mistake;
};

void Execute(const TFE_Op* op, int* num_outputs, TFE_TensorHandle** outputs, TF_Status* status,
             void* device_info) {
  Guard(status, [&] {
    const auto* info = static_cast<DeviceInfo*>(device_info);
    if (info == nullptr) throw std::bad_alloc();
    ThrowIfFailed(info->mistake);
    Give(info->device->Execute(Unwrap(op), *num_outputs), outputs, num_outputs);
  });
}

TFE_TensorHandle* RefuseCopyOnto(TFE_Context* /*context*/, TFE_TensorHandle* /*tensor*/,
                                 TF_Status* status, void* /*device_info*/) {
  TF_SetStatus(status, TF_UNIMPLEMENTED,
               "a tensor cannot be copied onto a parallel device. Pack one tensor for each "
               "component with TPUReplicatedInput.");
  return nullptr;
}

TFE_TensorHandle* RefuseCopyOff(TFE_Context* /*context*/, TFE_TensorHandle* /*tensor*/,
                                const char* /*target*/, TF_Status* status, void* /*device_info*/) {
  TF_SetStatus(status, TF_UNIMPLEMENTED,
               "a tensor cannot be copied off a parallel device, where it has a value for each "
               "component. Unpack it with TPUReplicatedOutput.");
  return nullptr;
}

// The tensors of AB_Replicas belong to no registered device.
HandlePtr HandleOf(std::unique_ptr<ParallelTensor> tensor) {
  static const DeviceName& unregistered = DeviceName::Of("/device:REPLICAS:0");
  const DType dtype = tensor->dtype();
  return Handle::OfCustom(dtype, unregistered, std::move(tensor));
}

const ParallelTensor& AsParallel(const Handle& handle) {
  const auto* tensor = dynamic_cast<const ParallelTensor*>(handle.custom());
  Require(tensor != nullptr, "the tensor on {} is not a parallel one. Pack it first.",
          handle.device().Short());
  return *tensor;
}

}  // namespace

void AB_AllocateParallelDevice(const char* name, const char* const* devices, int count,
                               TFE_CustomDevice* device, void** device_info) {
  auto* info = new (std::nothrow) DeviceInfo;
  if (info != nullptr) {
    Guard(&info->mistake, [&] {
      info->device =
          std::make_unique<ParallelDevice>(DeviceName::Of(Text(name)), NamesOf(devices, count));
    });
  }
  *device_info = info;
  *device = {.copy_tensor_to_device = RefuseCopyOnto,
             .copy_tensor_from_device = RefuseCopyOff,
             .execute = Execute,
             .delete_device = [](void* owned) { delete static_cast<DeviceInfo*>(owned); }};
}

AB_Replicas* AB_NewReplicas(const char* const* devices, int count, bool is_async,
                            TF_Status* status) {
  return Guard(status, [&] { return new AB_Replicas(NamesOf(devices, count), is_async); });
}

void AB_DeleteReplicas(AB_Replicas* replicas) { delete replicas; }

TFE_TensorHandle* AB_ReplicasPack(AB_Replicas* replicas, TFE_Context* context,
                                  TFE_TensorHandle* const* components, int count,
                                  TF_Status* status) {
  return Guard(status, [&] {
    return Wrap(HandleOf(
        NotNull(replicas, "`replicas`").Pack(Unwrap(context), UnwrapAll(components, count))));
  });
}

AB_Execution* AB_ReplicasStartExecute(AB_Replicas* replicas, const TFE_Op* op, int most_outputs,
                                      TF_Status* status) {
  return Guard(status, [&] {
    std::vector<const ParallelTensor*> inputs;
    for (const Handle* input : Unwrap(op).inputs()) inputs.push_back(&AsParallel(*input));
    auto started =
        std::make_unique<AB_Execution>(AB_Execution{NotNull(replicas, "`replicas`"), {}});
    started->execution = replicas->StartExecute(Unwrap(op), inputs, most_outputs);
    return started.release();
  });
}

void AB_ExecutionJoin(AB_Execution* execution, const int64_t* const* expected_dims,
                      const int* expected_ranks, int num_expected, TFE_TensorHandle** outputs,
                      int* num_outputs, TF_Status* status) {
  Guard(status, [&] {
    const AttrValue shapes = ShapeList(expected_dims, expected_ranks, num_expected);
    Replicas::Outputs joined =
        NotNull(execution, "the execution")
            .replicas.Join(*execution->execution, std::get<std::vector<Shape>>(shapes));
    Require(std::cmp_less_equal(joined.size(),
                                Items(outputs, NotNull(num_outputs, "`num_outputs`")).size()),
            "the op has {} outputs, but there is room for {}", joined.size(), *num_outputs);
    Handles handles;
    for (auto& tensor : joined) handles.push_back(HandleOf(std::move(tensor)));
    Give(std::move(handles), outputs, num_outputs);
  });
}

void AB_DeleteExecution(AB_Execution* execution) { delete execution; }

void AB_ReplicasAsyncWait(AB_Replicas* replicas, TF_Status* status) {
  Guard(status, [&] { NotNull(replicas, "`replicas`").AsyncWait(); });
}

int AB_ParallelTensorNumComponents(TFE_TensorHandle* tensor, TF_Status* status) {
  return Guard(status, [&] { return AsParallel(Unwrap(tensor)).components().size(); });
}

TFE_TensorHandle* AB_ParallelTensorComponent(TFE_TensorHandle* tensor, int index,
                                             TF_Status* status) {
  return Guard(status, [&] {
    const Handles& components = AsParallel(Unwrap(tensor)).components();
    Require(index >= 0 && index < components.size(),
            "a tensor of {} components has no component {}", components.size(), index);
    return Wrap(HandlePtr(components[index]));
  });
}

void AB_TensorHandleSummarize(TFE_TensorHandle* tensor, TF_Buffer* text, TF_Status* status) {
  Guard(status, [&] { Fill(text, Unwrap(tensor).Summarize()); });
}
