#pragma once

#include <string>

#include "anabranch/cpp/eager.h"

namespace anabranch {

// A resource variable. On a parallel device it is mirrored: each component has a copy, and an op
// updates them all. Copies of this object are the same variable.
class Variable {
 public:
  Variable(const Context& context, const Tensor& value, const std::string& device = "")
      : context_(context),
        device_(device),
        dtype_(value.dtype()),
        shape_(value.shape()),
        handle_(Op(context, "VarHandleOp")
                    .On(device)
                    .Attr("shared_name", kAnonymous)
                    .Attr("dtype", dtype_)
                    .ShapeAttr("shape", shape_)
                    .Run()) {
    Assign(value);
  }

  Handle Read() const {
    return Op(context_, "ReadVariableOp").Input(handle_).Attr("dtype", dtype_).Run();
  }
  // The first component's, if it is mirrored.
  Tensor Value() const {
    Handle value = Read();
    while (TFE_IsCustomDevice(context_.get(), value.device().c_str()))
      value = value.Components().front();
    return value.Resolve();
  }

  void Assign(const Handle& value) const {
    Op(context_, "AssignVariableOp").Input(handle_).Input(value).RunAll(0);
  }
  void Assign(const Tensor& value) const { Assign(Constant(context_, value, device_)); }

  const Context& context() const { return context_; }
  const std::string& device() const { return device_; }
  TF_DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Handle& handle() const { return handle_; }

 private:
  friend class Optimizer;

  Variable(const Context& context, const AB_Variable& lent)
      : context_(context),
        dtype_(lent.dtype),
        shape_(lent.dims, lent.dims + lent.num_dims),
        handle_(detail::Call(TFE_TensorHandleCopySharingTensor, lent.handle), context) {
    device_ = handle_.device();
  }

  // With this name, a variable is one of its own on TensorFlow's servers too.
  static constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

  Context context_;
  std::string device_;
  TF_DataType dtype_;
  Shape shape_;
  Handle handle_;
};

}  // namespace anabranch
