#include "parallel/replicas.h"

#include <algorithm>
#include <condition_variable>

#include "base/cpu.h"
#include "base/threads.h"
#include "compiler/lower.h"

namespace ab {
namespace {

// An elementwise op on this many elements takes about as long as waking a thread and joining it.
constexpr int64_t kSmallElements = 16'384;

Error OnComponent(const Error& error, int index, const DeviceName& device) {
  return error.Within(fmt::format("on component {} ({})", index,
                                  device.SameTask(DeviceName::Host()) || !device.is_complete()
                                      ? device.Short()
                                      : device.text()));
}

// Turns each component's outputs, one list after another, into each output's components. It
// takes them out of `outputs`.
Replicas::Outputs Gather(Context& context, Handles& outputs, int components,
                         std::span<const Shape> shapes = {}) {
  const int count = outputs.size() / components;
  Require(count * components == outputs.size(), "the components gave different numbers of outputs");
  Replicas::Outputs gathered(count);
  for (int i = 0; i < count; ++i) {
    Handles parts;
    for (int j = i; j < outputs.size(); j += count) parts.push_back(outputs.Take(j));
    std::optional<Shape> shape;
    if (i < std::ssize(shapes) && shapes[i].is_complete()) shape = shapes[i];
    gathered[i] = std::make_unique<ParallelTensor>(context, std::move(parts), std::move(shape));
  }
  return gathered;
}

Replicas::Outputs Gather(Context& context, std::span<const Handles> outputs,
                         std::span<const Shape> shapes = {}) {
  Handles all;
  for (const Handles& of_component : outputs) {
    Require(of_component.size() == outputs[0].size(), "the components gave {} and {} outputs",
            outputs[0].size(), of_component.size());
    for (Handle* output : of_component) all.push_back(HandlePtr(*output));
  }
  return Gather(context, all, static_cast<int>(outputs.size()), shapes);
}

}  // namespace

class Replicas::StartedOp {
 public:
  StartedOp(const Operation& whole, std::vector<Operation> parts, int most)
      : context(whole.context()),
        operations(std::move(parts)),
        most_outputs(most),
        outputs(operations.size()),
        callers_cancellation_(whole.cancellation()),
        forward_(callers_cancellation_.get(), [own = cancellation_] { own->Cancel(); }),
        remaining_(static_cast<int>(operations.size())) {
    const ScopedThreadLimit limit(context.thread_limit());
    threads_each = std::max(1, ThreadLimit() / remaining_.load());
    for (Operation& operation : operations) operation.set_cancellation(cancellation_);
  }

  // Keeps the first error that is no mere consequence of another, and stops the other components.
  void Fail(const Error& error) {
    {
      const std::lock_guard lock(mutex_);
      const bool is_cause = error.code() != Code::kCancelled;
      if (!error_ || (error_->code() == Code::kCancelled && is_cause)) error_ = error;
    }
    cancellation_->Cancel();
  }

  std::optional<Error> error() {
    const std::lock_guard lock(mutex_);
    return error_;
  }

  void FinishComponent() {
    const std::lock_guard lock(mutex_);
    if (--remaining_ == 0) finished_.notify_all();
  }

  void Wait(bool spin) {
    const auto is_finished = [&] { return remaining_.load() == 0; };
    if (spin && SpinUntil(is_finished)) return;
    std::unique_lock lock(mutex_);
    finished_.wait(lock, is_finished);
  }

  Context& context;
  std::vector<Operation> operations;
  const int most_outputs;
  int threads_each = 1;
  std::vector<Handles> outputs;
  bool outputs_are_promised = false;  // They are pending handles, made before the op runs.
  bool caller_helped = false;

 private:
  std::shared_ptr<Cancellation> cancellation_ = std::make_shared<Cancellation>();
  std::shared_ptr<Cancellation> callers_cancellation_;
  OnCancel forward_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::atomic<int> remaining_;
  std::optional<Error> error_;
};

Replicas::Replicas(std::vector<const DeviceName*> devices, bool is_async)
    : devices_(std::move(devices)), is_async_(is_async), queues_(devices_.size()) {
  Require(!devices_.empty(), "a parallel device needs at least one component");
}

std::unique_ptr<ParallelTensor> Replicas::Pack(Context& context, const Handles& components) const {
  Require(components.size() == size(),
          "a parallel device of {} components packs {} tensors, but {} were given", size(), size(),
          components.size());
  Handles placed;
  for (int i = 0; i < size(); ++i) {
    Handle& component = components[i];
    // A variable stays where it is, and a custom device's tensor is that device's business.
    const bool stays = &component.device() == context.GetDevice(*devices_[i]).name ||
                       component.dtype() == DType::kResource || component.custom() != nullptr;
    placed.push_back(stays ? HandlePtr(component) : context.CopyToDevice(component, *devices_[i]));
  }
  return std::make_unique<ParallelTensor>(context, std::move(placed));
}

Replicas::Outputs Replicas::Execute(const Operation& operation, Inputs inputs, int most_outputs) {
  if (IsSmall(operation, inputs)) {
    if (operation.op()->effect == Effect::kNone) {
      return ExecuteInTurn(operation, inputs, most_outputs);
    }
    // Mirrored variables stay equal only if every component sees their updates in one order.
    const std::lock_guard lock(order_);
    if (unfinished_ == 0) return ExecuteInTurn(operation, inputs, most_outputs);
  }
  const auto started =
      std::make_shared<StartedOp>(operation, Split(operation, inputs), most_outputs);
  Launch(started, true);
  return Join(*started);
}

std::shared_ptr<Replicas::StartedOp> Replicas::StartExecute(const Operation& operation,
                                                            Inputs inputs, int most_outputs) {
  Context& context = operation.context();
  auto started = std::make_shared<StartedOp>(operation, Split(operation, inputs), most_outputs);
  const auto can_promise = [&](const DeviceName* name) { return !context.GetDevice(*name).custom; };
  if (is_async_ && std::ranges::all_of(devices_, can_promise)) {
    for (int i = 0; i < size(); ++i) {
      const Context::Device& device = context.GetDevice(*devices_[i]);
      const Operation& part = started->operations[i];
      started->outputs[i] = device.remote
                                ? device.remote->Promise(part, most_outputs)
                                : Context::PendingOutputs(part, *device.name, most_outputs);
    }
    started->outputs_are_promised = true;
  }
  Launch(started, false);
  return started;
}

Replicas::Outputs Replicas::Join(StartedOp& started, std::span<const Shape> expected_shapes) {
  if (started.outputs_are_promised &&
      std::ssize(expected_shapes) == started.outputs.front().size() &&
      std::ranges::all_of(expected_shapes, &Shape::is_complete)) {
    return Gather(started.context, started.outputs, expected_shapes);
  }
  // A caller that ran no component has no core of its own to spin on.
  started.Wait(started.caller_helped);
  if (const std::optional<Error> error = started.error()) {
    const std::lock_guard lock(failures_mutex_);
    std::erase_if(unreported_failures_, [&](const auto& e) { return e.get() == &started; });
    throw Error(*error);
  }
  return Gather(started.context, started.outputs);
}

void Replicas::AsyncWait() {
  for (TaskQueue& queue : queues_) queue.Drain();
  const std::lock_guard lock(failures_mutex_);
  const auto failures = std::exchange(unreported_failures_, {});
  if (!failures.empty()) throw Error(*failures.front()->error());
}

std::vector<Operation> Replicas::Split(const Operation& operation, Inputs inputs) const {
  RequireAllComponents(operation, inputs);
  std::vector<Operation> parts;
  parts.reserve(size());
  for (int i = 0; i < size(); ++i) parts.push_back(PartOf(operation, inputs, i));
  return parts;
}

Operation Replicas::PartOf(const Operation& operation, Inputs inputs, int component) const {
  Operation part = operation.WithoutInputs();
  part.set_device(devices_[component]);
  for (const ParallelTensor* input : inputs) part.AddInput(input->components()[component]);
  return part;
}

void Replicas::RequireAllComponents(const Operation& operation, Inputs inputs) const {
  for (const ParallelTensor* input : inputs) {
    if (input->components().size() == size()) continue;
    throw InvalidArgument("{}: an input has {} components, but the device has {}", operation.name(),
                          input->components().size(), size());
  }
}

bool Replicas::IsSmall(const Operation& operation, Inputs inputs) const {
  const OpDef* op = operation.op();
  if (op == nullptr || op->may_block || CallsFunctions(*op)) return false;
  int64_t elements = 0;
  for (const ParallelTensor* input : inputs) {
    for (const Handle* component : input->components()) {
      const Tensor* tensor = component->ready_tensor();
      if (tensor == nullptr) return false;
      elements += tensor->size();
    }
  }
  return elements <= kSmallElements * size();
}

Replicas::Outputs Replicas::ExecuteInTurn(const Operation& operation, Inputs inputs,
                                          int most_outputs) const {
  RequireAllComponents(operation, inputs);
  Context& context = operation.context();
  const ScopedThreadLimit limit(context.thread_limit());
  const ScopedFloatMode float_mode;
  Handles outputs;  // One component's after another's.
  std::optional<Error> first_error;
  // The others run even if one fails, as they would on their own threads.
  for (int i = 0; i < size(); ++i) {
    try {
      const Context::Device& device = context.GetDevice(*devices_[i]);
      bool is_plain = device.custom == nullptr && device.remote == nullptr;
      SmallVector<Handle*, 4> operands;
      for (const ParallelTensor* input : inputs) {
        Handle& operand = input->components()[i];
        is_plain = is_plain && operand.goes_anywhere();
        operands.push_back(&operand);
      }
      if (is_plain) {
        context.RunKernel(operation, operands, device, most_outputs, outputs);
      } else {
        Handles results = context.ExecuteNow(PartOf(operation, inputs, i), most_outputs);
        for (int j = 0; j < results.size(); ++j) outputs.push_back(results.Take(j));
      }
    } catch (const Error& error) {
      if (!first_error) first_error = OnComponent(error, i, *devices_[i]);
    }
  }
  if (first_error) throw Error(*first_error);
  return Gather(context, outputs, size());
}

void Replicas::Launch(const std::shared_ptr<StartedOp>& started, bool caller_helps) {
  {
    const std::lock_guard lock(order_);
    unfinished_ += size();
    started->caller_helped = caller_helps && queues_[0].TryTakeTurn();
    for (int i = started->caller_helped ? 1 : 0; i < size(); ++i) {
      try {
        queues_[i].Add([this, started, i] { RunComponent(started, i); });
      } catch (...) {
        // Cancelled now, the component ends at once, and no other waits for it.
        started->Fail(OnComponent(CurrentError(), i, *devices_[i]));
        RunComponent(started, i);
      }
    }
  }
  if (started->caller_helped) {
    RunComponent(started, 0);
    queues_[0].EndTurn();
  }
}

void Replicas::RunComponent(const std::shared_ptr<StartedOp>& started, int index) {
  Handles& outputs = started->outputs[index];
  try {
    const ScopedThreadLimit limit(started->threads_each);
    const Operation& operation = started->operations[index];
    if (!started->outputs_are_promised) {
      outputs = started->context.ExecuteNow(operation, started->most_outputs);
    } else if (RemoteDevice* remote = started->context.GetDevice(*devices_[index]).remote) {
      remote->RunPromised(operation, outputs, true);
    } else {
      const Handles results = started->context.ExecuteNow(operation, started->most_outputs);
      for (int i = 0; i < outputs.size(); ++i) outputs[i].Fulfil(results[i].tensor());
    }
  } catch (...) {
    started->Fail(OnComponent(CurrentError(), index, *devices_[index]));
    for (Handle* promised : outputs) promised->Fail(*started->error());
    const std::lock_guard lock(failures_mutex_);
    if (std::ranges::find(unreported_failures_, started) == unreported_failures_.end()) {
      unreported_failures_.push_back(started);
    }
  }
  started->operations[index].ClearInputs();
  --unfinished_;
  started->FinishComponent();
}

}  // namespace ab
