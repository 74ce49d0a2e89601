#pragma once

#include "remote/remote_tensor.h"
#include "runtime/eager/custom_device.h"

namespace ab::remote {

// The functions that workers need in order to run an op. Any thread may use it.
class Shipments {
 public:
  // The name to call, and functions of which the worker may have some already.
  std::pair<std::string, std::vector<FunctionPtr>> For(const Operation& operation,
                                                       const Attrs& attrs);

 private:
  struct Exported {
    std::weak_ptr<Callable> callable;
    uint64_t version;
    std::vector<FunctionPtr> functions;
  };

  std::mutex mutex_;
  std::vector<Exported> exported_;
  int64_t count_ = 0;
};

// One device of a worker. Ops that nobody waits for share a flow, and so run in order. Each of the
// others has one to itself, so that it neither waits for nor fails with another thread's.
class WorkerDevice final : public RemoteDevice {
 public:
  WorkerDevice(std::shared_ptr<Worker> worker, const DeviceName& name,
               std::shared_ptr<Shipments> shipments)
      : worker_(std::move(worker)), name_(name), shipments_(std::move(shipments)) {}

  Handles Execute(const Operation& operation, int most_outputs) override;
  HandlePtr CopyOnto(Context& context, Handle& tensor) override;
  HandlePtr CopyOff(Context& context, Handle& tensor, const DeviceName& target) override;
  HandlePtr Pack(Context& context, const Handles& tensors) override;
  bool Pins(const Operation& /*operation*/) override { return false; }

  Handles Promise(const Operation& operation, int most_outputs) override;
  void RunPromised(const Operation& operation, const Handles& outputs, bool waits) override;
  void Wait() override;

 private:
  struct Unreported {
    std::mutex mutex;
    std::optional<Error> error;
  };
  struct Request;

  Request Describe(const Operation& operation, const RemoteOp& op, Tenancy& tenancy,
                   const Flow& flow) const;
  void Send(const Operation& operation, const std::shared_ptr<RemoteOp>& op, bool waits);
  std::shared_ptr<Flow> Lane(bool opens);

  const std::shared_ptr<Worker> worker_;
  const DeviceName& name_;
  const std::shared_ptr<Shipments> shipments_;
  const std::shared_ptr<Unreported> unreported_ = std::make_shared<Unreported>();
  std::mutex mutex_;
  std::shared_ptr<Flow> lane_;
};

}  // namespace ab::remote
