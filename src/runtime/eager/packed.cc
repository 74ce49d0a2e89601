#include "runtime/eager/packed.h"

#include <set>

namespace ab {
namespace {

struct PackedTensor final : CustomTensor {
  PackedTensor(Context& context, Handles all) : CustomTensor(context), components(std::move(all)) {}

  int Rank() const override { return components[0].Rank(); }
  int64_t Dim(int axis) const override { return components[0].Dim(axis); }
  std::string Summarize() const override {
    return fmt::format("<{} packed tensors>", components.size());
  }

  Handles components;
};

}  // namespace

HandlePtr PackHandles(Context& context, const Handles& components) {
  Require(components.size() > 0, "there is nothing to pack");
  std::set<const DeviceName*> devices;
  for (const Handle* each : components) {
    Require(each->dtype() == components[0].dtype(), "cannot pack {} with {}", components[0].dtype(),
            each->dtype());
    Require(!IsPacked(*each) && devices.insert(&each->device()).second,
            "each tensor to pack must be on a device of its own, unlike one on {}",
            each->device().text());
  }
  return Handle::OfCustom(components[0].dtype(), DeviceName::Composite(),
                          std::make_unique<PackedTensor>(context, components));
}

Handle& ComponentOn(Handle& tensor, const DeviceName& device) {
  if (!IsPacked(tensor)) return tensor;
  for (Handle* component : static_cast<const PackedTensor*>(tensor.custom())->components) {
    if (&component->device() == &device) return *component;
  }
  throw InvalidArgument("a packed tensor is used on {}, where it has no component", device.text());
}

Operation Unpacked(const Operation& operation, const DeviceName& device) {
  Operation copy = operation.WithoutInputs();
  copy.set_device(&device);
  for (Handle* input : operation.inputs()) copy.AddInput(ComponentOn(*input, device));
  return copy;
}

}  // namespace ab
