// Short ways to run eager ops, as a client would: through this thread's tapes and traces.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "runtime/eager/context.h"

namespace ab::train {

using Value = HandlePtr;
using ValueList = std::vector<Value>;

class EagerOps {
 public:
  explicit EagerOps(Context& context) : context_(&context) {}

  Context& context() const { return *context_; }

  // An op of one output, and one of any number.
  Value operator()(std::string_view op, const ValueList& inputs, Attrs attrs = {}) const;
  ValueList RunAll(std::string_view op, const ValueList& inputs, int outputs,
                   Attrs attrs = {}) const;
  // An op of one output whose first input is a list.
  Value OfList(std::string_view op, const ValueList& list, const ValueList& others = {},
               const DeviceName* device = nullptr) const;
  ValueList Call(std::shared_ptr<Callable> function, const ValueList& inputs) const;

  // On a parallel device, each component has it.
  Value Constant(const Tensor& value, const DeviceName& device) const;
  Value Cast(const Value& x, DType type) const { return (*this)("Cast", {x}, {{"DstT", type}}); }
  Value Reshape(const Value& x, const Shape& shape) const;

 private:
  Context* context_;
};

template <class T>
Value Scalar(T value) {
  return Handle::Of(Tensor::Scalar(value));
}

Handles ToHandles(const ValueList& values);
ValueList ToValues(const Handles& handles);

// The tensor, or its first component if it is a parallel one.
Tensor FirstComponent(Value value);

// A resource variable. On a parallel device it is mirrored.
struct Weight {
  static Weight Make(const EagerOps& ops, const Tensor& value, const DeviceName& device);

  const DeviceName& device() const { return handle->device(); }
  Value Read(const EagerOps& ops) const;
  void Assign(const EagerOps& ops, const Value& value) const;

  Value handle;
  DType dtype;
  Shape shape;
};

}  // namespace ab::train
