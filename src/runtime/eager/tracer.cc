#include "runtime/eager/tracer.h"

#include "compiler/prune.h"

namespace ab {
namespace {

class TracedTensor final : public CustomTensor {
 public:
  TracedTensor(Context& context, Shape shape) : CustomTensor(context), shape_(std::move(shape)) {}

  int Rank() const override { return shape_.rank(); }
  int64_t Dim(int axis) const override { return shape_[axis]; }
  std::string Summarize() const override { return fmt::format("<traced {}>", shape_); }

 private:
  Shape shape_;
};

}  // namespace

HandlePtr Tracer::StandIn(ValueId value, Fact fact) {
  HandlePtr handle = Handle::OfCustom(fact.dtype, DeviceName::Traced(),
                                      std::make_unique<TracedTensor>(context_, fact.shape));
  known_.push_back(handle);
  values_[&*handle] = value;
  facts_[value] = std::move(fact);
  return handle;
}

HandlePtr Tracer::AddInput(DType dtype, const Shape& shape) {
  Require(!is_finished_ && SizeOf(dtype) != 0, "the trace is finished, or {} is no type", dtype);
  return StandIn(program_.AddInput(dtype), {dtype, shape});
}

ValueId Tracer::ValueOf(Handle& tensor) {
  if (const auto found = values_.find(&tensor); found != values_.end()) return found->second;
  const bool is_captured = tensor.custom() != nullptr || tensor.dtype() == DType::kResource;
  const ValueId value = is_captured ? program_.Add({tensor.dtype()})
                                    : program_.AddConstant(tensor.tensor().Detached());
  if (is_captured) {
    captures_.push_back(HandlePtr(tensor));
    captured_values_.push_back(value);
  }
  known_.push_back(HandlePtr(tensor));
  return values_[&tensor] = value;
}

std::vector<Fact> Tracer::InferOutputs(const OpInstance& instance,
                                       std::span<const ValueId> inputs) const {
  std::vector<const Fact*> facts;
  for (const ValueId id : inputs)
    facts.push_back(facts_.contains(id) ? &facts_.at(id) : &program_.values[id]);
  return Infer(instance, facts).outputs;
}

Handles Tracer::Record(const Operation& operation, int most_outputs) {
  const Attrs attrs = operation.CompleteAttrs();
  const size_t count = TypesOf(operation.signature().outputs, attrs).size();
  Require(std::cmp_less_equal(count, most_outputs), "{} has {} outputs, but there is room for {}",
          operation.name(), count, most_outputs);
  std::vector<ValueId> inputs;
  for (Handle* input : operation.inputs()) inputs.push_back(ValueOf(*input));

  Handles outputs;
  if (const std::shared_ptr<Callable> function = operation.AsFunction()) {
    for (const ValueId id : Append(program_, function->Lower(attrs), inputs)) {
      outputs.push_back(StandIn(id, facts_.contains(id) ? facts_[id] : program_.values[id]));
    }
    return outputs;
  }
  const InstancePtr instance = Instantiate(*operation.op(), attrs);
  std::vector<Fact> facts = InferOutputs(*instance, inputs);
  for (const ValueId id : Append(program_, instance, inputs)) {
    outputs.push_back(StandIn(id, std::move(facts[outputs.size()])));
  }
  return outputs;
}

Tracer::Traced Tracer::Finish(const Handles& outputs) {
  Require(!std::exchange(is_finished_, true), "the trace is finished already");
  Stop();
  for (Handle* output : outputs) program_.outputs.push_back(ValueOf(*output));
  program_.inputs.insert(program_.inputs.end(), captured_values_.begin(), captured_values_.end());
  Prune(program_);
  return {std::move(program_), std::move(captures_)};
}

}  // namespace ab
