#include "remote/worker_device.h"

#include <algorithm>

#include "compiler/export.h"
#include "compiler/variables.h"
#include "runtime/eager/context.h"
#include "runtime/eager/packed.h"

namespace ab::remote {
namespace {

const RemoteTensor* AsRemote(const Handle& tensor) {
  return dynamic_cast<const RemoteTensor*>(tensor.custom());
}

int64_t NewOpId() {
  static std::atomic<int64_t> next{1};
  return next++;
}

Operation IdentityOf(Context& context, Handle& tensor) {
  Operation identity(context, "Identity");
  identity.AddInput(tensor);
  return identity;
}

}  // namespace

std::pair<std::string, std::vector<FunctionPtr>> Shipments::For(const Operation& operation,
                                                                const Attrs& attrs) {
  const std::shared_ptr<Callable> callable = operation.AsFunction();
  if (!callable) return {operation.name(), {}};
  FunctionTable& table = operation.context().functions();
  if (operation.op() != nullptr ||
      (table.library().Find(operation.name()) && table.Find(operation.name()) == callable)) {
    return {operation.name(), table.library().All()};
  }
  const uint64_t version = callable->Version();
  const std::lock_guard lock(mutex_);
  std::erase_if(exported_, [&](const Exported& each) {
    return each.callable.expired() || (each.version < version && each.callable.lock() == callable);
  });
  auto found = std::ranges::find_if(
      exported_, [&](const Exported& each) { return each.callable.lock() == callable; });
  if (found == exported_.end()) {
    // A model's own variables travel as constants.
    Program program = callable->Lower(attrs);
    Resources none;
    if (std::ranges::any_of(program.values, [](const Fact& fact) {
          return fact.value.dtype() == DType::kResource;
        })) {
      BindVariables(program, Environment::Sealed(&none), {}, true);
    }
    found = exported_.insert(
        found, {callable, version,
                ExportProgram(program, fmt::format("{}{}", kExportedPrefix, count_++))});
  }
  return {found->functions.back()->name(), found->functions};
}

struct WorkerDevice::Request {
  wire::EnqueueRequest message;
  // None of these may be freed before it has run.
  std::vector<FunctionPtr> functions;
  std::vector<std::shared_ptr<RemoteOp>> inputs;
};

WorkerDevice::Request WorkerDevice::Describe(const Operation& operation, const RemoteOp& op,
                                             Tenancy& tenancy, const Flow& flow) const {
  Request request;
  const Attrs attrs = operation.CompleteAttrs();
  auto [name, functions] = shipments_->For(operation, attrs);
  wire::Operation call;
  call.set_id(op.id);
  call.set_name(name);
  call.set_device(name_.text());
  call.set_is_function(operation.op() == nullptr);
  for (const auto& [key, value] : attrs) {
    wire::Operation::Attr& attr = *call.add_attrs();
    attr.set_key(key);
    attr.set_value(SerializeAttrValue(value));
  }
  for (Handle* input : operation.inputs()) {
    const RemoteTensor* there = AsRemote(*input);
    if (there == nullptr || there->op->worker != worker_) {
      call.add_inputs()->set_tensor(EncodeTensor(Resolve(*input)));
      continue;
    }
    there->op->AwaitUseIn(tenancy, &flow);
    request.inputs.push_back(there->op);
    wire::Handle& handle = *call.add_inputs()->mutable_handle();
    handle.set_op_id(there->op->id);
    handle.set_output_num(there->output);
    handle.set_device(input->device().text());
    handle.set_op_device(input->device().text());
    handle.set_dtype(static_cast<int>(input->dtype()));
  }

  request.message.set_context_id(worker_->context_id());
  tenancy.MoveDropsTo(request.message);
  const std::lock_guard lock(tenancy.mutex);
  for (const FunctionPtr& function : functions) {
    const auto known = tenancy.registered.find(function->name());
    if (known != tenancy.registered.end() && known->second.lock() == function) continue;
    request.message.add_queue()->mutable_register_function()->set_function_def(function->bytes());
  }
  request.functions = std::move(functions);
  request.message.add_queue()->mutable_operation()->Swap(&call);
  return request;
}

std::shared_ptr<Flow> WorkerDevice::Lane(bool opens) {
  const std::lock_guard lock(mutex_);
  if (lane_ && lane_->is_broken()) std::exchange(lane_, nullptr)->AwaitAll();
  if (!lane_ && opens) lane_ = worker_->TakeFlow();
  return lane_;
}

void WorkerDevice::Send(const Operation& operation, const std::shared_ptr<RemoteOp>& op,
                        bool waits) {
  if (operation.cancellation()) operation.cancellation()->ThrowIfRequested();
  const std::shared_ptr<Tenancy> tenancy = worker_->tenancy();
  std::shared_ptr<Flow> flow = Lane(!waits);
  if (waits && flow) flow->AwaitAll();
  if (waits) flow = worker_->TakeFlow();
  Request request = Describe(operation, *op, *tenancy, *flow);
  const auto settle =
      [op, tenancy, functions = std::move(request.functions), inputs = std::move(request.inputs),
       unreported = waits ? nullptr : unreported_](const std::string* reply, const Error* error) {
        op->Settle(reply, error);
        if (error == nullptr) {
          const std::lock_guard lock(tenancy->mutex);
          for (const FunctionPtr& function : functions)
            tenancy->registered[function->name()] = function;
          return;
        }
        op->worker->NoteFailure();
        if (!unreported) return;
        const std::lock_guard lock(unreported->mutex);
        if (!unreported->error) unreported->error = *error;
      };
  {
    const OnCancel stop(waits ? operation.cancellation().get() : nullptr,
                        [&] { flow->Break(ab::Cancelled("the operation was cancelled")); });
    op->SetSent(tenancy, flow, flow->Send(Encode(request.message), settle));
    if (!waits) return;
    flow->AwaitAll();
  }
  // A collective that was given up must be gone before its keys are used again.
  if (operation.cancellation() && operation.cancellation()->requested()) worker_->AwaitCancelled();
  worker_->ReturnFlow(flow);
  op->Await();
}

Handles WorkerDevice::Promise(const Operation& operation, int most_outputs) {
  const Handles pending = Context::PendingOutputs(operation, name_, most_outputs);
  const auto op = std::make_shared<RemoteOp>(worker_, NewOpId(), pending.size());
  Handles outputs;
  for (int i = 0; i < pending.size(); ++i) {
    outputs.push_back(Handle::OfCustom(pending[i].dtype(), name_,
                                       std::make_unique<RemoteTensor>(operation.context(), op, i)));
  }
  return outputs;
}

void WorkerDevice::RunPromised(const Operation& operation, const Handles& outputs, bool waits) {
  Send(operation,
       outputs.size() > 0 ? AsRemote(outputs[0])->op
                          : std::make_shared<RemoteOp>(worker_, NewOpId(), 0),
       waits);
}

Handles WorkerDevice::Execute(const Operation& operation, int most_outputs) {
  Handles outputs = Promise(operation, most_outputs);
  RunPromised(operation, outputs, true);
  return outputs;
}

HandlePtr WorkerDevice::CopyOnto(Context& context, Handle& tensor) {
  if (&tensor.device() == &name_) return HandlePtr(tensor);
  return HandlePtr(Execute(IdentityOf(context, tensor), 1)[0]);
}

HandlePtr WorkerDevice::CopyOff(Context& context, Handle& tensor, const DeviceName& target) {
  const RemoteTensor* there = AsRemote(tensor);
  if (there == nullptr || there->op->worker != worker_)
    throw Aborted("the tensor on {} is from before the cluster was set anew", name_.text());
  const auto fetch = std::make_shared<RemoteOp>(worker_, kReturnOutputs, 1);
  Send(IdentityOf(context, tensor), fetch, true);
  return Handle::Of(ParseTensorProto(fetch->Await().tensors(0)), target);
}

HandlePtr WorkerDevice::Pack(Context& context, const Handles& tensors) {
  return PackHandles(context, tensors);
}

void WorkerDevice::Wait() {
  if (const std::shared_ptr<Flow> lane = Lane(false)) lane->AwaitAll();
  const std::lock_guard lock(unreported_->mutex);
  if (unreported_->error) throw Error(*std::exchange(unreported_->error, std::nullopt));
}

}  // namespace ab::remote
