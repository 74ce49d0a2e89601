#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "anabranch/cpp/eager.h"
#include "anabranch/cpp/rows.h"

namespace anabranch {

namespace detail {

inline std::vector<const char*> PointersOf(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace detail

// A device that runs each op on all its components at once. An op with a parallel input runs there
// by itself. It stays registered for as long as the context lives.
class ParallelDevice {
 public:
  // Over all the context's CPUs.
  explicit ParallelDevice(const Context& context) : ParallelDevice(context, context.devices()) {}

  // Over these devices, such as "CPU:1" or another parallel device's name().
  ParallelDevice(const Context& context, const std::vector<std::string>& components)
      : context_(context), size_(static_cast<int>(components.size())) {
    detail::Require(size_ > 0, "a parallel device needs at least one component");
    for (int index = 0; !TryToRegister(index, components);) ++index;
  }

  const std::string& name() const { return name_; }
  int size() const { return size_; }

  // One tensor for each component. Handle::Components is the way back.
  Handle Pack(const std::vector<Handle>& components) const {
    return Op(context_, "TPUReplicatedInput").On(name_).InputList(components).Run();
  }

  // Runs the signature with the rows shared out as evenly as they go, and joins the results. See
  // rows.h. Each component has its own mirror of the model's variables.
  NamedTensors Run(const Signature& signature, const NamedTensors& inputs) const {
    if (inputs.size() != signature.inputs().size()) signature.Check(inputs);
    const int64_t rows = CountRows(inputs);
    std::vector<NamedTensors> shares;
    std::vector<Part> parts;
    for (int64_t i = 0, begin = 0; i < size_; ++i) {
      const int64_t count = rows / size_ + (i < rows % size_ ? 1 : 0);
      // Many models refuse an empty batch, so a component with no rows repeats the first one's.
      if (count == 0 && i > 0) {
        shares.push_back(shares.front());
        continue;
      }
      shares.push_back(SliceRows(inputs, begin, begin + count));
      signature.Check(shares.back());
      parts.push_back({count, {}});
      begin += count;
    }

    Op call(context_, context_.Link(signature));
    for (const TensorSpec& input : signature.inputs()) call.Input(PackInput(shares, input.name));
    const std::vector<TensorSpec>& specs = signature.outputs();
    const std::vector<Handle> outputs = call.On(name_).RunAll(static_cast<int>(specs.size()));
    for (size_t o = 0; o < specs.size(); ++o) {
      const std::vector<Handle> components = outputs[o].Components();
      for (size_t i = 0; i < parts.size(); ++i) {
        parts[i].outputs.emplace(specs[o].name, detail::Copy(components[i].Resolve()));
      }
    }
    return JoinRows(signature, parts);
  }

 private:
  bool TryToRegister(int index, const std::vector<std::string>& components) {
    name_ = "/job:localhost/replica:0/task:0/device:CUSTOM:" + std::to_string(index);
    if (TFE_IsCustomDevice(context_.get(), name_.c_str())) return false;
    TFE_CustomDevice device{};
    void* info = nullptr;
    AB_AllocateParallelDevice(name_.c_str(), detail::PointersOf(components).data(), size_, &device,
                              &info);
    try {
      detail::Call(TFE_RegisterCustomDevice, context_.get(), device, name_.c_str(), info);
    } catch (const Error& error) {
      if (error.code() == TF_ALREADY_EXISTS) return false;  // Another thread was quicker.
      throw;
    }
    return true;
  }

  Handle PackInput(const std::vector<NamedTensors>& shares, const std::string& name) const {
    if (!shares.front().contains(name)) {
      throw Error(TF_INVALID_ARGUMENT,
                  "the input '" + name + "' has a default, but replicas must be given it");
    }
    std::vector<Handle> components;
    components.reserve(shares.size());
    for (const NamedTensors& share : shares) components.emplace_back(share.at(name));
    return Pack(components);
  }

  Context context_;
  int size_;
  std::string name_;
};

}  // namespace anabranch
