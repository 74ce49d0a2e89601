#include "train/eager_ops.h"

#include "parallel/parallel_tensor.h"
#include "runtime/eager/recorder.h"

namespace ab::train {
namespace {

ValueList Execute(Operation& operation, const ValueList& inputs, int outputs) {
  for (const Value& input : inputs) operation.AddInput(*input);
  return ToValues(Recorder::Execute(operation, outputs));
}

Value RunOn(Context& context, const DeviceName& device, std::string_view op, Attrs attrs) {
  Operation operation(context, op);
  operation.attrs() = std::move(attrs);
  operation.set_device(&device);
  return Execute(operation, {}, 1).at(0);
}

}  // namespace

Value EagerOps::operator()(std::string_view op, const ValueList& inputs, Attrs attrs) const {
  return RunAll(op, inputs, 1, std::move(attrs)).at(0);
}

ValueList EagerOps::RunAll(std::string_view op, const ValueList& inputs, int outputs,
                           Attrs attrs) const {
  Operation operation(*context_, op);
  operation.attrs() = std::move(attrs);
  return Execute(operation, inputs, outputs);
}

Value EagerOps::OfList(std::string_view op, const ValueList& list, const ValueList& others,
                       const DeviceName* device) const {
  Operation operation(*context_, op);
  operation.set_device(device);
  operation.AddInputList(ToHandles(list));
  return Execute(operation, others, 1).at(0);
}

ValueList EagerOps::Call(std::shared_ptr<Callable> function, const ValueList& inputs) const {
  Operation operation(*context_, std::move(function));
  return Execute(operation, inputs, static_cast<int>(operation.signature().outputs.size()));
}

Value EagerOps::Constant(const Tensor& value, const DeviceName& device) const {
  return RunOn(*context_, device, "Const", {{"value", value.Detached()}, {"dtype", value.dtype()}});
}

Value EagerOps::Reshape(const Value& x, const Shape& shape) const {
  return (*this)("Reshape",
                 {x, Handle::Of(Tensor::OfIntegers(DType::kInt64, {shape.rank()}, shape))});
}

Handles ToHandles(const ValueList& values) {
  Handles handles;
  for (const Value& value : values) handles.push_back(value);
  return handles;
}

ValueList ToValues(const Handles& handles) {
  ValueList values;
  for (Handle* handle : handles) values.emplace_back(*handle);
  return values;
}

Tensor FirstComponent(Value value) {
  while (const auto* parallel = dynamic_cast<const ParallelTensor*>(value->custom()))
    value = Value(parallel->components()[0]);
  return Resolve(*value);
}

Weight Weight::Make(const EagerOps& ops, const Tensor& value, const DeviceName& device) {
  // With this name, a variable is one of its own on TensorFlow's servers too.
  const Attrs attrs = {{"shared_name", std::string(Resources::kAnonymous)},
                       {"dtype", value.dtype()},
                       {"shape", value.shape()}};
  Weight weight{RunOn(ops.context(), device, "VarHandleOp", attrs), value.dtype(), value.shape()};
  weight.Assign(ops, ops.Constant(value, device));
  return weight;
}

Value Weight::Read(const EagerOps& ops) const {
  return ops("ReadVariableOp", {handle}, {{"dtype", dtype}});
}

void Weight::Assign(const EagerOps& ops, const Value& value) const {
  ops.RunAll("AssignVariableOp", {handle, value}, 0);
}

}  // namespace ab::train
