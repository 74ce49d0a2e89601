// The eager runtime.
#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <vector>

#include "base/fork.h"
#include "base/per_thread.h"
#include "format/proto/config.h"
#include "framework/resources.h"
#include "runtime/eager/custom_device.h"
#include "runtime/eager/function_table.h"
#include "runtime/eager/op_queue.h"
#include "runtime/eager/operation.h"
#include "runtime/eager/partition.h"

namespace ab {

// Devices, functions and queues. Any thread may call anything.
class Context {
 public:
  // A logical CPU or an accelerator, which have their own variables, a custom device, or a remote
  // one.
  struct Device {
    const DeviceName* name;
    std::shared_ptr<Resources> resources{};
    CustomDevice* custom = nullptr;
    RemoteDevice* remote = nullptr;
  };

  // Its ops may use these files.
  Context(const Config& config, bool is_async, FileAccess files);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  // Waits for the ops that are queued.
  ~Context();

  // Runs the op where it belongs, now or on this thread's queue. Throws INVALID_ARGUMENT if it
  // has more than `most_outputs` outputs.
  Handles Execute(const Operation& operation, int most_outputs);
  // The same, but finished on return whatever the queue.
  Handles ExecuteNow(const Operation& operation, int most_outputs);
  // The core of that, for a caller that has placed a primitive op on a local CPU and has set the
  // float mode and the thread limit. `inputs` stand for the operation's, and have their dtypes.
  // It appends to `outputs`.
  void RunKernel(const Operation& operation, std::span<Handle* const> inputs, const Device& device,
                 int most_outputs, Handles& outputs);
  // Handles for the outputs that the op will have. Throws if its attributes or types are wrong.
  static Handles PendingOutputs(const Operation& operation, const DeviceName& device,
                                int most_outputs);

  // Where Execute would run it.
  const DeviceName& DeviceFor(const Operation& operation) const;

  HandlePtr CopyToDevice(Handle& tensor, const DeviceName& target);
  // A tensor that stands, on each of the devices that `tensors` are on, for the one that is there.
  // If one is a custom device's, that device packs them.
  HandlePtr Pack(const Handles& tensors);

  const std::vector<Device>& devices() const { return *devices_.load(std::memory_order_acquire); }
  // The first device that the name or pattern matches. Throws INVALID_ARGUMENT.
  const Device& GetDevice(const DeviceName& name) const;
  // Null unless a custom device has this very name.
  CustomDevice* FindCustomDevice(const DeviceName& name) const;
  // Throws ALREADY_EXISTS, or INVALID_ARGUMENT unless the name is complete.
  void AddCustomDevice(const DeviceName& name, std::unique_ptr<CustomDevice> device);
  // Replaces all remote devices. `own_task` is what their cluster calls this process.
  using Remotes = std::vector<std::pair<const DeviceName*, std::shared_ptr<RemoteDevice>>>;
  void SetRemoteDevices(const Remotes& remotes, const std::string& own_task);
  // Adds logical CPUs until there are `count`.
  void AddCpus(int count);
  // Adds the devices of the PJRT plugins that have been loaded since.
  void AddAccelerators() const;
  // Whether an op placed on a device that is not there runs on CPU:0.
  void set_soft_placement(bool enabled) { soft_placement_ = enabled; }

  FunctionTable& functions() { return functions_; }
  int thread_limit() const { return thread_limit_; }
  Resources& shared_resources() { return shared_resources_; }

  std::shared_ptr<OpQueue> QueueForThread();
  void SetQueueForThread(const std::shared_ptr<OpQueue>& queue);
  // Waits for every queue, clears their errors and throws the first.
  void WaitForAll();

 private:
  const Device& Place(const Operation& operation) const;
  CustomDevice* PlaceOnCustomDevice(const Operation& operation) const;
  Operation WithInputsCopiedOff(const Operation& operation);
  Handles Dispatch(const Operation& operation, int most_outputs, OpQueue* queue);
  Handles DispatchAmongDevices(const Operation& operation, int most_outputs, OpQueue* queue);
  Handles DispatchHere(const Operation& operation, int most_outputs, OpQueue* queue);
  Handles Enqueue(const Operation& operation, int most_outputs, OpQueue& queue);
  Environment EnvironmentFor(const Operation& operation, const Device& device);
  Handles Run(const Operation& operation, const Device& device, int most_outputs);
  void Publish(std::vector<Device> list) const;

  const int thread_limit_;
  const FileAccess files_;
  const bool allows_gpus_;
  std::atomic<bool> soft_placement_{false};
  Resources shared_resources_;
  FunctionTable functions_;

  mutable Mutex mutex_;
  // Readers take no lock: a change makes a new list, and the old ones stay until the end.
  mutable std::vector<std::unique_ptr<const std::vector<Device>>> device_lists_;
  mutable std::atomic<const std::vector<Device>*> devices_{nullptr};
  mutable std::atomic<bool> has_accelerators_{false};
  std::vector<std::shared_ptr<CustomDevice>> custom_devices_;
  std::atomic<const DeviceName*> own_task_{nullptr};
  // Whether there have ever been remote devices or packed tensors.
  std::atomic<bool> spans_devices_{false};
  Partitions partitions_;

  std::shared_ptr<OpQueue> default_queue_;
  PerThread<std::shared_ptr<OpQueue>> thread_queues_;
  // Each that a thread has had, and that someone still holds.
  std::set<std::weak_ptr<OpQueue>, std::owner_less<>> queues_;
  std::atomic<bool> may_be_async_;
};

// The tensor itself, copied off a custom device if it is on one.
Tensor Resolve(Handle& tensor);

}  // namespace ab
