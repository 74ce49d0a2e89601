// Running ops one at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "anabranch/cpp/model.h"

namespace anabranch {

struct ContextOptions {
  int cpus = 1;           // Logical devices, each with its own variables.
  int threads = 0;        // The most that one op uses; zero means all cores.
  bool is_async = false;  // Whether ops return before they have run.
};

// Devices and functions. Copies are the same context, which lives while anything uses it.
class Context {
 public:
  explicit Context(const ContextOptions& options = {}) {
    const detail::Owned<TFE_ContextOptions, TFE_DeleteContextOptions> chosen(
        detail::Allocated(TFE_NewContextOptions()));
    AB_ContextOptionsSetThreads(chosen.get(), options.threads);
    TFE_ContextOptionsSetAsync(chosen.get(), options.is_async ? 1 : 0);
    context_.reset(detail::Call(TFE_NewContext, chosen.get()), TFE_DeleteContext);
    detail::Call(TFE_SetLogicalCpuDevices, get(), options.cpus, "");
  }

  // The CPU devices' full names.
  std::vector<std::string> devices() const { return ListDevices(true); }
  // Those of the PJRT plugins that are loaded.
  std::vector<std::string> accelerators() const { return ListDevices(false); }

  // Both make the signature a function, and return its name. Link's goes with the model, and Add's
  // may outlive it. See AB_ContextLinkSignature.
  std::string Link(const Signature& signature) const {
    return detail::Call(AB_ContextLinkSignature, get(), signature.get());
  }
  std::string Add(const Signature& signature) const {
    return detail::Call(AB_ContextAddSignature, get(), signature.get());
  }

  // Waits for the asynchronous ops, and throws and clears the first error.
  void AsyncWait() const { detail::Call(TFE_ContextAsyncWait, get()); }

  TFE_Context* get() const { return context_.get(); }

 private:
  std::vector<std::string> ListDevices(bool are_cpus) const {
    const detail::Owned<TF_DeviceList, TF_DeleteDeviceList> list(
        detail::Call(TFE_ContextListDevices, get()));
    std::vector<std::string> names;
    for (int i = 0; i < TF_DeviceListCount(list.get()); ++i) {
      if ((std::string(detail::Call(TF_DeviceListType, list.get(), i)) == "CPU") == are_cpus)
        names.emplace_back(detail::Call(TF_DeviceListName, list.get(), i));
    }
    return names;
  }

  std::shared_ptr<TFE_Context> context_;
};

// A tensor on a device. It may be still to come, or be a parallel one.
class Handle {
 public:
  // On CPU:0. It shares the tensor's elements.
  Handle(const Tensor& tensor) : Handle(detail::Call(TFE_NewTensorHandle, tensor.get())) {}
  // Takes over a handle of the C API.
  explicit Handle(TFE_TensorHandle* handle) : handle_(handle, TFE_DeleteTensorHandle) {}
  // The same, keeping the handle's context alive.
  Handle(TFE_TensorHandle* handle, const Context& context)
      : handle_(handle, [context](TFE_TensorHandle* owned) { TFE_DeleteTensorHandle(owned); }) {}

  TF_DataType dtype() const { return TFE_TensorHandleDataType(get()); }
  std::string device() const { return detail::Call(TFE_TensorHandleBackingDeviceName, get()); }

  // These wait for the op that makes the tensor, and throw its error.
  Shape shape() const {
    Shape shape;
    const int rank = detail::Call(TFE_TensorHandleNumDims, get());
    for (int i = 0; i < rank; ++i) shape.push_back(detail::Call(TFE_TensorHandleDim, get(), i));
    return shape;
  }
  // It shares the handle's elements: do not write to them.
  Tensor Resolve() const { return Tensor(detail::Call(TFE_TensorHandleResolve, get())); }
  // A parallel tensor reads {"CPU:0": 3, "CPU:1": -2}.
  std::string Summary() const { return detail::CallForText(AB_TensorHandleSummarize, get()); }

  // Of a parallel tensor.
  std::vector<Handle> Components() const {
    std::vector<Handle> components;
    const int count = detail::Call(AB_ParallelTensorNumComponents, get());
    for (int i = 0; i < count; ++i) {
      components.push_back(Handle(detail::Call(AB_ParallelTensorComponent, get(), i), handle_));
    }
    return components;
  }

  TFE_TensorHandle* get() const { return handle_.get(); }

 private:
  Handle(TFE_TensorHandle* handle, const std::shared_ptr<TFE_TensorHandle>& whole)
      : handle_(handle, [whole](TFE_TensorHandle* owned) { TFE_DeleteTensorHandle(owned); }) {}

  std::shared_ptr<TFE_TensorHandle> handle_;
};

// Stops the ops that it is given to: a function between two steps, a collective while it waits.
class Cancellation {
 public:
  void Cancel() const { TFE_CancellationManagerStartCancel(get()); }
  TFE_CancellationManager* get() const { return manager_.get(); }

 private:
  std::shared_ptr<TFE_CancellationManager> manager_{detail::Allocated(TFE_NewCancellationManager()),
                                                    TFE_DeleteCancellationManager};
};

namespace detail {

inline std::vector<TFE_TensorHandle*> PointersOf(const std::vector<Handle>& handles) {
  std::vector<TFE_TensorHandle*> pointers;
  pointers.reserve(handles.size());
  for (const Handle& handle : handles) pointers.push_back(handle.get());
  return pointers;
}

// Calls `fill(outputs, &count)`, which gives handles as TFE_Execute does.
template <class F>
std::vector<Handle> Receive(const Context& context, int most_outputs, const F& fill) {
  std::vector<TFE_TensorHandle*> pointers(static_cast<size_t>(most_outputs));
  fill(pointers.data(), &most_outputs);
  pointers.resize(static_cast<size_t>(most_outputs));
  std::vector<Handle> handles;
  handles.reserve(pointers.size());
  for (TFE_TensorHandle* pointer : pointers) handles.emplace_back(pointer, context);
  return handles;
}

}  // namespace detail

// A call of an op or a function:  Op(context, "Sum").Input(x).Input(axes).Attr("keep_dims",
// true).Run()
class Op {
 public:
  Op(const Context& context, const std::string& name)
      : context_(context), op_(detail::Call(TFE_NewOp, context.get(), name.c_str())) {}

  Op& On(const std::string& device) {
    detail::Call(TFE_OpSetDevice, get(), device.c_str());
    return *this;
  }
  Op& CancelledBy(const Cancellation& cancellation) {
    detail::Call(TFE_OpSetCancellationManager, get(), cancellation.get());
    return *this;
  }

  Op& Input(const Handle& input) {
    detail::Call(TFE_OpAddInput, get(), input.get());
    return *this;
  }
  Op& InputList(const std::vector<Handle>& inputs) {
    detail::Call(TFE_OpAddInputList, get(), detail::PointersOf(inputs).data(),
                 static_cast<int>(inputs.size()));
    return *this;
  }

  // A bool, a dtype, an integer, a float, a string, a tensor, or a vector of int64_t. For other
  // kinds, use the C API on get().
  template <class T>
  Op& Attr(const char* name, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      TFE_OpSetAttrBool(get(), name, value ? 1 : 0);
    } else if constexpr (std::is_same_v<T, TF_DataType>) {
      TFE_OpSetAttrType(get(), name, value);
    } else if constexpr (std::is_integral_v<T>) {
      TFE_OpSetAttrInt(get(), name, static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      TFE_OpSetAttrFloat(get(), name, static_cast<float>(value));
    } else if constexpr (std::is_same_v<T, Tensor>) {
      detail::Call(TFE_OpSetAttrTensor, get(), name, value.get());
    } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      TFE_OpSetAttrIntList(get(), name, value.data(), static_cast<int>(value.size()));
    } else {
      const std::string_view text = value;
      TFE_OpSetAttrString(get(), name, text.data(), text.size());
    }
    return *this;
  }
  Op& ShapeAttr(const char* name, const Shape& shape) {
    detail::Call(TFE_OpSetAttrShape, get(), name, shape.data(), static_cast<int>(shape.size()));
    return *this;
  }

  // Runs an op of any number of outputs up to `most_outputs`.
  std::vector<Handle> RunAll(int most_outputs) {
    return detail::Receive(context_, most_outputs, [&](TFE_TensorHandle** outputs, int* count) {
      detail::Call(TFE_Execute, get(), outputs, count);
    });
  }
  // Runs an op of one output.
  Handle Run() {
    const std::vector<Handle> outputs = RunAll(1);
    detail::Require(!outputs.empty(), "the op has no output. Run it with RunAll.");
    return outputs.front();
  }

  const Context& context() const { return context_; }
  TFE_Op* get() const { return op_.get(); }

 private:
  Context context_;
  detail::Owned<TFE_Op, TFE_DeleteOp> op_;
};

// Runs an op of one output that needs no attributes.
inline Handle Apply(const Context& context, const std::string& name,
                    const std::vector<Handle>& inputs) {
  Op op(context, name);
  for (const Handle& input : inputs) op.Input(input);
  return op.Run();
}

namespace detail {

inline Tensor CastTo(TF_DataType dtype, const Tensor& tensor) {
  return tensor.dtype() == dtype
             ? tensor
             : Op(Context(), "Cast").Input(tensor).Attr("DstT", dtype).Run().Resolve();
}

}  // namespace detail

// A tensor on any device. On a parallel one, each component has it.
inline Handle Constant(const Context& context, const Tensor& value,
                       const std::string& device = "") {
  return Op(context, "Const").On(device).Attr("value", value).Attr("dtype", value.dtype()).Run();
}

}  // namespace anabranch
