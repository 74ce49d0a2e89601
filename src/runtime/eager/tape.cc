#include "runtime/eager/tape.h"

#include <algorithm>

namespace ab {

using autodiff::Id;
using autodiff::Ids;

// Runs the backward ops as they are asked for. Its tensors are the tape's, then its own.
class Tape::Replay final : public autodiff::Builder {
 public:
  Replay(Tape& tape, Context& context) : tape_(tape), context_(context), tensors_(tape.tensors_) {
    tape_.is_replaying_ = true;
  }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() override { tape_.is_replaying_ = false; }

  Id Recall(Id forward) override { return forward; }
  Tensor ValueOf(Id forward) override {
    const Tensor* tensor = tensors_[forward]->ready_tensor();
    return tensor != nullptr ? *tensor : Tensor();
  }
  DType TypeOf(Id backward) override { return tensors_[backward]->dtype(); }
  Id Constant(const Tensor& value) override {
    if (custom_ == nullptr) return Add(Handle::Of(value));
    return Apply(Instantiate(GetOp("Const"), {{"value", value}, {"dtype", value.dtype()}}), {})
        .front();
  }
  Ids Apply(const InstancePtr& instance, const Ids& inputs) override {
    Operation operation(context_, instance->op->name());
    operation.attrs() = instance->attrs;
    // Other ops follow their inputs.
    if (inputs.empty() || instance->op->needs_custom_device) operation.set_device(custom_);
    return Run(std::move(operation), inputs, instance->output_types.size());
  }

  Id Add(HandlePtr tensor) {
    tensors_.push_back(std::move(tensor));
    return static_cast<Id>(tensors_.size()) - 1;
  }
  HandlePtr TensorOf(Id id) const { return id == autodiff::kNone ? HandlePtr() : tensors_[id]; }

  // New tensors go to the custom device that these are on, if any.
  void PlaceBeside(const Ids& ids) {
    custom_ = nullptr;
    for (const Id id : ids) {
      if (context_.FindCustomDevice(tensors_[id]->device()) != nullptr)
        custom_ = &tensors_[id]->device();
    }
  }

  void Backpropagate(const Entry& entry) {
    if (!adjoints.HasAny(entry.outputs)) return;
    if (entry.error) throw Error(*entry.error);
    PlaceBeside(entry.outputs);
    if (custom_ == nullptr) PlaceBeside(entry.inputs);
    if (entry.instance)
      return adjoints.Backpropagate(*entry.instance, entry.inputs, entry.outputs, entry.wanted);
    // A gradient of a gradient also reaches the saved values, which the first halves do not seed.
    const Callable::Halves& halves = *entry.halves;
    if (adjoints.HasAny(std::span(entry.outputs).last(halves.layout.num_saved))) {
      throw Unimplemented(
          "a second derivative through '{}' needs a tape that was started before that of the first",
          halves.forward->signature().name);
    }
    Ids arguments(entry.outputs.end() - halves.layout.num_saved, entry.outputs.end());
    for (size_t i = 0; i < halves.layout.seeded.size(); ++i) {
      if (halves.layout.seeded[i]) arguments.push_back(adjoints.DenseSumOrZeros(entry.outputs[i]));
    }
    Operation call(context_, halves.backward);
    call.set_device(custom_);
    const Ids gradients =
        Run(std::move(call), arguments, halves.backward->signature().outputs.size());
    for (size_t i = 0, next = 0; i < entry.inputs.size(); ++i) {
      const Differentiated::Form form = halves.layout.forms[i];
      autodiff::Gradient gradient;
      if (form != Differentiated::Form::kNone) gradient.values = gradients[next++];
      if (form == Differentiated::Form::kSparse) gradient.indices = gradients[next++];
      adjoints.Add(entry.inputs[i], gradient);
    }
  }

  autodiff::Adjoints adjoints{*this};

 private:
  Ids Run(Operation operation, const Ids& inputs, size_t count) {
    for (const Id input : inputs) operation.AddInput(*tensors_[input]);
    Ids outputs;
    for (Handle* output : Execute(operation, static_cast<int>(count)))
      outputs.push_back(Add(HandlePtr(*output)));
    return outputs;
  }

  Tape& tape_;
  Context& context_;
  std::vector<HandlePtr> tensors_;
  const DeviceName* custom_ = nullptr;
};

Id Tape::IdOf(Handle& tensor) {
  const auto [found, is_new] = ids_.try_emplace(&tensor, std::ssize(tensors_));
  if (is_new) {
    tensors_.emplace_back(tensor);
    is_watched_.push_back(false);
  }
  return found->second;
}

bool Tape::IsWatched(const Handle& tensor) const {
  const auto found = ids_.find(&tensor);
  return found != ids_.end() && is_watched_[found->second];
}

void Tape::Watch(Handle& tensor) {
  Require(autodiff::IsDifferentiable(tensor.dtype()),
          "a tensor of {} has no gradient. Cast it to float first.", tensor.dtype());
  const Id id = IdOf(tensor);
  is_watched_[id] = true;
}

Handles Tape::Record(const Operation& operation, int most_outputs) {
  Entry entry{};
  for (const Handle* input : operation.inputs()) entry.wanted.push_back(IsWatched(*input));
  if (is_replaying_ || std::ranges::count(entry.wanted, true) == 0)
    return Execute(operation, most_outputs);
  for (Handle* input : operation.inputs()) entry.inputs.push_back(IdOf(*input));

  Handles outputs;
  if (const std::shared_ptr<Callable> function = operation.AsFunction()) {
    outputs = RecordCall(operation, *function, most_outputs, entry);
  } else {
    outputs = Execute(operation, most_outputs);
    Operation complete = operation;
    // A custom device may let its caller leave out how many outputs there are.
    const std::vector<Parameter>& results = operation.signature().outputs;
    if (operation.op()->needs_custom_device && results.size() == 1 &&
        !results[0].number_attr.empty())
      complete.attrs().Set(results[0].number_attr, int64_t{outputs.size()});
    entry.instance = Instantiate(*operation.op(), complete.CompleteAttrs());
  }
  const int count =
      outputs.size() - (entry.halves ? static_cast<int>(entry.halves->layout.num_saved) : 0);
  Handles given;
  for (int i = 0; i < outputs.size(); ++i) {
    // Unpacking gives the very handles that were packed, but the tape must tell them apart.
    const bool is_known = ids_.contains(&outputs[i]) && outputs[i].custom() == nullptr;
    const HandlePtr output =
        is_known ? Handle::Of(outputs[i].tensor(), outputs[i].device()) : HandlePtr(outputs[i]);
    entry.outputs.push_back(IdOf(*output));
    if (autodiff::IsDifferentiable(output->dtype())) Watch(*output);
    if (i < count) given.push_back(output);
  }
  entries_.push_back(std::move(entry));
  return given;
}

Handles Tape::RecordCall(const Operation& operation, Callable& function, int most_outputs,
                         Entry& entry) {
  const Attrs attrs = operation.CompleteAttrs();
  try {
    entry.halves = function.Differentiate(attrs, entry.wanted);
  } catch (const Error& error) {
    entry.error = error;  // It matters only if a gradient comes this way.
    return Execute(operation, most_outputs);
  }
  Operation call(operation.context(), entry.halves->forward);
  call.set_device(operation.device());
  call.set_cancellation(operation.cancellation());
  for (Handle* input : operation.inputs()) call.AddInput(*input);
  return Execute(call, most_outputs + static_cast<int>(entry.halves->layout.num_saved));
}

std::vector<Tape::Gradient> Tape::Differentiate(Context& context, const Handles& targets,
                                                const Handles& seeds, const Handles& sources,
                                                bool keeps_sparse) {
  for (int i = 0; i < sources.size(); ++i) {
    Require(IsWatched(sources[i]), "source {} is not watched. Watch it before it is used.", i);
  }
  Replay replay(*this, context);
  for (int i = 0; i < targets.size(); ++i) {
    if (!IsWatched(targets[i])) continue;
    const Id target = IdOf(targets[i]);
    const auto ones = [](const Symbols& x) { return Emit("OnesLike", x); };
    replay.adjoints.Add(target, {seeds.size() == 0 ? replay.adjoints.Build({target}, ones)
                                                   : replay.Add(HandlePtr(seeds[i]))});
  }
  for (size_t i = entries_.size(); i-- > 0;) replay.Backpropagate(entries_[i]);

  std::vector<Gradient> gradients;
  for (Handle* source : sources) {
    const Id id = IdOf(*source);
    replay.PlaceBeside({id});
    const autodiff::Gradient sum =
        keeps_sparse ? replay.adjoints.Sum(id) : autodiff::Gradient{replay.adjoints.DenseSum(id)};
    gradients.push_back({replay.TensorOf(sum.values), replay.TensorOf(sum.indices)});
  }
  return gradients;
}

}  // namespace ab
