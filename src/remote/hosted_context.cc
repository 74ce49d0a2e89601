#include "remote/hosted_context.h"

#include <algorithm>

#include "base/limits.h"
#include "parallel/rendezvous.h"

namespace ab::remote {

const DeviceName& HostedContext::LocalDevice(const std::string& name) const {
  const DeviceName& asked = DeviceName::Of(name);
  const int index = asked.index().value_or(0);
  Require(asked.Matches(DeviceName::Of(fmt::format("{}/device:CPU:{}", task_, index))),
          "'{}' is no CPU of {}", name, task_);
  return *context_.GetDevice(DeviceName::LocalCpu(index)).name;
}

HandlePtr HostedContext::InputOf(const wire::Operation::Input& input) {
  if (!input.has_handle()) return Handle::Of(ParseTensorProto(input.tensor()));
  const std::lock_guard lock(mutex_);
  const auto found = tensors_.find({input.handle().op_id(), input.handle().output_num()});
  if (found == tensors_.end()) {
    throw NotFound("this task has no output {} of op {}, which is said to be on '{}'",
                   input.handle().output_num(), input.handle().op_id(), input.handle().device());
  }
  return found->second;
}

void HostedContext::StoreTensor(const HandleId& id, HandlePtr tensor) {
  const std::lock_guard lock(mutex_);
  tensors_[id] = std::move(tensor);
}

Handles HostedContext::Run(Operation& operation, const Cancelled& is_cancelled) {
  operation.set_cancellation(
      std::make_shared<Cancellation>([&] { return is_closed_ || is_cancelled(); }));
  struct Running {
    Running(HostedContext& owner, const Cancellation* own) : host(owner), cancellation(own) {
      const std::lock_guard lock(host.mutex_);
      host.running_.insert(cancellation);
    }
    ~Running() {
      const std::lock_guard lock(host.mutex_);
      host.running_.erase(cancellation);
      host.ended_.notify_all();
    }
    HostedContext& host;
    const Cancellation* cancellation;
  } const running(*this, operation.cancellation().get());
  return context_.ExecuteNow(operation, kMaxArity);
}

void HostedContext::AwaitCancelled() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return std::ranges::none_of(running_, &Cancellation::requested); });
}

wire::Outputs HostedContext::Execute(const wire::Operation& message, std::span<const int> numbers,
                                     const Cancelled& is_cancelled) {
  Operation operation(context_, message.name());
  operation.set_device(&LocalDevice(message.device()));
  if (message.is_component_function()) operation.set_step_id(message.func_step_id());
  for (const auto& attr : message.attrs())
    operation.attrs().Set(attr.key(), ParseAttrValue(attr.value()));
  for (const auto& input : message.inputs()) operation.AddInput(*InputOf(input));
  const Handles outputs = Run(operation, is_cancelled);
  wire::Outputs response;
  for (int i = 0; i < outputs.size(); ++i) {
    if (message.id() == kReturnOutputs) {
      response.add_tensors(EncodeTensor(outputs[i].tensor()));
      continue;
    }
    response.add_shapes(SerializeShapeProto(outputs[i].tensor().shape()));
    if (message.is_function() && numbers.empty())
      response.add_devices(task_ + "/device:" + outputs[i].device().Short());
    StoreTensor({message.id(), i < std::ssize(numbers) ? numbers[i] : i}, HandlePtr(outputs[i]));
  }
  return response;
}

void HostedContext::Register(const std::string& function_def) {
  const auto function = std::make_shared<const Function>(ParseFunctionDef(function_def));
  FunctionTable& table = context_.functions();
  const FunctionPtr known = table.library().Find(function->name());
  if (known && known->bytes() == function->bytes()) return;
  if (known) table.Remove(function->name());
  table.Add(function);
}

wire::EnqueueResponse HostedContext::Enqueue(const wire::EnqueueRequest& request,
                                             const Cancelled& is_cancelled) {
  wire::EnqueueResponse response;
  for (const wire::QueueItem& item : request.queue()) {
    wire::Outputs& outputs = *response.add_responses();
    if (item.has_operation()) {
      outputs = Execute(item.operation(), {}, is_cancelled);
    } else if (item.has_drop()) {
      const std::lock_guard lock(mutex_);
      tensors_.erase({item.drop().op_id(), item.drop().output_num()});
    } else if (item.has_send_tensor()) {
      const auto& send = item.send_tensor();
      for (int i = 0; i < send.tensors_size(); ++i)
        StoreTensor({send.op_id(), i},
                    Handle::Of(ParseTensorProto(send.tensors(i)), LocalDevice(send.device_name())));
    } else if (item.has_register_function()) {
      for (const std::string& function : item.register_function().library().function())
        Register(function);
      Register(item.register_function().function_def());
    } else if (item.has_remove_function()) {
      if (context_.functions().library().Find(item.remove_function().name()))
        context_.functions().Remove(item.remove_function().name());
    } else if (item.has_cleanup_function()) {
      Rendezvous::Of(shared_resources())->EndStep(item.cleanup_function().step_id());
    } else if (!item.has_sync()) {  // All that came before is done already.
      throw Unimplemented(
          "a worker does not take packed handles. Send each task its own component.");
    }
  }
  return response;
}

}  // namespace ab::remote
