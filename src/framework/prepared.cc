#include "framework/prepared.h"

#include <algorithm>

#include "framework/widen.h"

namespace ab {
namespace {

template <class T>
std::vector<T*> AddressesOf(std::span<T> items) {
  std::vector<T*> addresses;
  addresses.reserve(items.size());
  for (T& item : items) addresses.push_back(&item);
  return addresses;
}

bool HasNothingToCompute(const OpInstance& instance, std::span<const Fact> outputs) {
  return instance.op->effect == Effect::kNone && !instance.op->allocates_outputs &&
         std::ranges::all_of(outputs, [](const Fact& f) { return f.shape.num_elements() == 0; });
}

}  // namespace

PreparedOp::PreparedOp(InstancePtr instance, std::span<const Fact* const> inputs)
    : instance_(std::move(instance)), inferred_(Infer(*instance_, inputs)), mode_(ChooseMode()) {
  if (mode_ == Mode::kViews || mode_ == Mode::kConstants) return;
  const OpDef& op = *instance_->op;
  const Site site(*instance_, inputs, inferred_.outputs);
  try {
    for (const Fact& output : inferred_.outputs) {
      if (mode_ == Mode::kCompute && !output.shape.is_complete()) {
        throw Internal("the shape rule left an output at {}", output.shape);
      }
    }
    if (HasNothingToCompute(*instance_, inferred_.outputs)) return;
    if (!op.prepare) throw Unimplemented("this op cannot run on its own");
    kernel_ = op.computes_in_float && NeedsWidening(site) ? PrepareWidened(site) : op.prepare(site);
    if (op.flops) flops_ = op.flops(site);
  } catch (const Error& error) {
    throw error.Within(instance_->Describe());
  }
}

PreparedOp::Mode PreparedOp::ChooseMode() const {
  if (instance_->op->effect == Effect::kNone && !inferred_.outputs.empty()) {
    if (!inferred_.views.empty()) return Mode::kViews;
    if (std::ranges::all_of(inferred_.outputs, [](const Fact& f) { return bool{f.value}; })) {
      return Mode::kConstants;
    }
  }
  return instance_->op->allocates_outputs ? Mode::kAllocating : Mode::kCompute;
}

void PreparedOp::Run(std::span<Tensor* const> inputs, std::span<Tensor* const> outputs,
                     const Environment& environment, uint64_t donated) const {
  try {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Fact& fact = inferred_.outputs[i];
      if (mode_ == Mode::kCompute) {
        if (!*outputs[i]) *outputs[i] = Tensor(fact.dtype, fact.shape);
      } else if (mode_ == Mode::kViews) {
        *outputs[i] = MakeView(*inputs[inferred_.views[i].input], inferred_.views[i], fact);
      } else if (mode_ == Mode::kConstants) {
        *outputs[i] = fact.value;
      }
    }
    if (!kernel_) return;
    Call call(*instance_, inputs, outputs, environment, donated);
    kernel_(call);
    if (mode_ == Mode::kAllocating) CheckOutputs(outputs);
  } catch (const Error& error) {
    throw error.Within(instance_->Describe());
  }
}

// Later kernels were prepared for what the rule said, and would read out of bounds otherwise.
void PreparedOp::CheckOutputs(std::span<Tensor* const> outputs) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Fact& fact = inferred_.outputs[i];
    if (outputs[i]->dtype() != fact.dtype || !Compatible(outputs[i]->shape(), fact.shape)) {
      throw InvalidArgument("output {} is {}, but must be {}", i, *outputs[i], ToString(fact));
    }
  }
}

bool CanPrepare(const OpInstance& instance, std::span<const Fact* const> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]->shape.is_complete() || (instance.const_inputs[i] && !inputs[i]->value)) {
      return false;
    }
  }
  return true;
}

Tensor MakeView(const Tensor& input, const View& view, const Fact& output) {
  if (output.dtype != input.dtype()) return input.Bitcast(output.dtype, output.shape);
  return input.Part(view.offset, output.shape);
}

DynamicOp::DynamicOp(InstancePtr instance, std::vector<Tensor> constants)
    : instance_(std::move(instance)), constants_(std::move(constants)) {}

const PreparedOp& DynamicOp::PrepareFor(std::span<Tensor* const> inputs) {
  // Enough for an eager op that a model calls on each of its layers' shapes.
  constexpr size_t kMostEntries = 16;
  if (!entries_.empty() && Matches(*entries_.front(), inputs)) return entries_.front()->prepared;
  auto found = std::ranges::find_if(entries_, [&](const auto& e) { return Matches(*e, inputs); });
  if (found == entries_.end()) {
    std::unique_ptr<Entry> entry = MakeEntry(inputs);
    if (entries_.size() == kMostEntries) entries_.pop_back();
    found = entries_.insert(entries_.end(), std::move(entry));
  }
  std::rotate(entries_.begin(), found, found + 1);
  return entries_.front()->prepared;
}

bool DynamicOp::Matches(const Entry& entry, std::span<Tensor* const> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Fact& fact = entry.inputs[i];
    if (fact.shape != inputs[i]->shape()) return false;
    if (fact.value && instance_->const_inputs[i] && !Identical(fact.value, *inputs[i])) {
      return false;
    }
  }
  return true;
}

std::unique_ptr<DynamicOp::Entry> DynamicOp::MakeEntry(std::span<Tensor* const> inputs) const {
  std::vector<Fact> facts;
  facts.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Fact& fact = facts.emplace_back(Fact::OfShape(*inputs[i]));
    if (!constants_.empty() && constants_[i]) {
      fact.value = constants_[i];
    } else if (instance_->const_inputs[i]) {
      fact.value = inputs[i]->Detached();
    }
  }
  PreparedOp prepared(instance_, AddressesOf<const Fact>(facts));
  return std::make_unique<Entry>(Entry{std::move(facts), std::move(prepared)});
}

std::vector<Tensor> RunOnce(const InstancePtr& instance, std::vector<Tensor> inputs,
                            const Environment& environment) {
  const std::vector<Tensor*> operands = AddressesOf<Tensor>(inputs);
  std::vector<Tensor> outputs(instance->output_types.size());
  DynamicOp(instance).PrepareFor(operands).Run(operands, AddressesOf<Tensor>(outputs), environment);
  return outputs;
}

std::vector<Tensor> RunOnce(std::string_view op, std::vector<Tensor> inputs, Attrs attrs,
                            const Environment& environment) {
  std::vector<DType> types(inputs.size());
  std::ranges::transform(inputs, types.begin(), &Tensor::dtype);
  return RunOnce(InstantiateFor(GetOp(op), types, std::move(attrs)), std::move(inputs),
                 environment);
}

}  // namespace ab
