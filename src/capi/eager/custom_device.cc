// tensorflow/c/eager/c_api_experimental.h: a client's callbacks as a CustomDevice.
#include "capi/eager/types.h"

using namespace ab;
using namespace ab::capi;

namespace {

// Calls `function(&status)` and throws the error that it reports.
template <class F>
auto Checked(const F& function) {
  TF_Status status;
  auto result = function(&status);
  ThrowIfFailed(status);
  return result;
}

HandlePtr Adopt(TFE_TensorHandle* handle) {
  return HandlePtr::Adopt(reinterpret_cast<Handle*>(handle));
}

template <class F>
HandlePtr CheckedHandle(bool is_implemented, std::string_view callback, const F& function) {
  if (!is_implemented) throw Unimplemented("the custom device has no {} callback", callback);
  HandlePtr handle = Checked([&](TF_Status* status) { return Adopt(function(status)); });
  if (!handle)
    throw Internal("the custom device's {} gave neither a tensor nor an error", callback);
  return handle;
}

class ClientDevice final : public CustomDevice {
 public:
  ClientDevice(const TFE_CustomDevice& callbacks, void* info)
      : callbacks_(callbacks), info_(info) {}
  ClientDevice(const ClientDevice&) = delete;
  ClientDevice& operator=(const ClientDevice&) = delete;
  ~ClientDevice() override {
    if (callbacks_.delete_device != nullptr) callbacks_.delete_device(info_);
  }

  Handles Execute(const Operation& operation, int most_outputs) override {
    SmallVector<TFE_TensorHandle*, 4> results(most_outputs);
    const int count = Checked([&](TF_Status* status) {
      int given = most_outputs;
      callbacks_.execute(Lend(operation), &given, results.data(), status, info_);
      return given;
    });
    Handles outputs;
    for (int i = 0; i < std::min(count, most_outputs) && results[i] != nullptr; ++i) {
      outputs.push_back(Adopt(results[i]));
    }
    if (outputs.size() != count) {
      throw Internal("the custom device claimed {} outputs of {}, but gave {}", count,
                     operation.name(), outputs.size());
    }
    return outputs;
  }

  HandlePtr CopyOnto(Context& context, Handle& tensor) override {
    const auto copy = callbacks_.copy_tensor_to_device;
    return CheckedHandle(copy != nullptr, "copy_tensor_to_device", [&](TF_Status* status) {
      return copy(Lend(context), Lend(tensor), status, info_);
    });
  }

  HandlePtr CopyOff(Context& context, Handle& tensor, const DeviceName& target) override {
    const auto copy = callbacks_.copy_tensor_from_device;
    return CheckedHandle(copy != nullptr, "copy_tensor_from_device", [&](TF_Status* status) {
      return copy(Lend(context), Lend(tensor), target.text().c_str(), status, info_);
    });
  }

  HandlePtr Pack(Context& context, const Handles& tensors) override {
    std::vector<TFE_TensorHandle*> handles;
    for (Handle* tensor : tensors) handles.push_back(Lend(*tensor));
    return CheckedHandle(callbacks_.pack != nullptr, "pack", [&](TF_Status* status) {
      return callbacks_.pack(Lend(context), handles.data(), tensors.size(), status, info_);
    });
  }

  bool Pins(const Operation& operation) override {
    const auto pins = callbacks_.shall_pin_to_this_device;
    return pins == nullptr ||
           Checked([&](TF_Status* status) { return pins(Lend(operation), status); });
  }

 private:
  const TFE_CustomDevice callbacks_;
  void* const info_;
};

class ClientTensor final : public CustomTensor {
 public:
  ClientTensor(Context& context, const TFE_CustomDeviceTensorHandle& methods,
               std::shared_ptr<void> data)
      : CustomTensor(context), methods_(methods), data_(std::move(data)) {}

  void* data() const { return data_.get(); }

  int Rank() const override {
    return Checked([&](TF_Status* status) { return methods_.num_dims(data(), status); });
  }

  int64_t Dim(int axis) const override {
    return Checked([&](TF_Status* status) { return methods_.dim(data(), axis, status); });
  }

  std::string Summarize() const override {
    if (methods_.summarize == nullptr) return "<a custom device's tensor>";
    const auto text = Checked([&](TF_Status* status) {
      return std::shared_ptr<TF_Buffer>(methods_.summarize(data(), status), TF_DeleteBuffer);
    });
    return std::string(BytesOf(text.get()));
  }

 private:
  const TFE_CustomDeviceTensorHandle methods_;
  const std::shared_ptr<void> data_;
};

}  // namespace

void* ab::capi::ClientDataOf(const Handle& handle) {
  const auto* tensor = dynamic_cast<const ClientTensor*>(handle.custom());
  Require(tensor != nullptr, "a tensor on {} has no one address", handle.device().text());
  return tensor->data();
}

void TFE_RegisterCustomDevice(TFE_Context* context, TFE_CustomDevice device, const char* name,
                              void* device_info, TF_Status* status) {
  Guard(status, [&] {
    auto owned = std::make_unique<ClientDevice>(device, device_info);
    Require(device.execute != nullptr, "a custom device needs an `execute` callback");
    Unwrap(context).AddCustomDevice(DeviceName::Of(Text(name)), std::move(owned));
  });
}

bool TFE_IsCustomDevice(TFE_Context* context, const char* name) {
  return Guard(nullptr, [&] {
    return Unwrap(context).FindCustomDevice(DeviceName::Of(Text(name))) != nullptr;
  });
}

TFE_TensorHandle* TFE_NewCustomDeviceTensorHandle(TFE_Context* context, const char* device,
                                                  TF_DataType type, void* data,
                                                  TFE_CustomDeviceTensorHandle methods,
                                                  TF_Status* status) {
  return Guard(status, [&] {
    std::shared_ptr<void> owned(data, [deallocator = methods.deallocator](void* pointer) {
      if (deallocator != nullptr) deallocator(pointer);
    });
    const DeviceName& name = DeviceName::Of(Text(device));
    Require(Unwrap(context).FindCustomDevice(name) != nullptr, "'{}' is not a custom device",
            name.text());
    Require(methods.num_dims != nullptr && methods.dim != nullptr,
            "a custom device's tensor needs the `num_dims` and `dim` callbacks");
    return Wrap(Handle::OfCustom(
        ToDType(type), name, std::make_unique<ClientTensor>(*context, methods, std::move(owned))));
  });
}
