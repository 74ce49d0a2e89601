// The context's devices and queues. Running ops is in context_execute.cc.
#include "runtime/eager/context.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "runtime/session/accelerators.h"
#include "runtime/session/thread_config.h"

namespace ab {

Context::Context(const Config& config, bool is_async, FileAccess files)
    : thread_limit_(ConfiguredThreads(config)),
      files_(std::move(files)),
      allows_gpus_(config.allows_gpus),
      default_queue_(std::make_shared<OpQueue>(is_async)),
      may_be_async_(is_async) {
  devices_ = device_lists_.emplace_back(std::make_unique<const std::vector<Device>>()).get();
  AddCpus(std::max(config.cpu_devices, 1));
  shared_resources_.origin = {config.bytes, [this] { return functions_.library().Serialize(); }};
}

Context::~Context() {
  try {
    WaitForAll();
  } catch (...) {  // NOLINT(bugprone-empty-catch): no one is left to tell.
  }
  // Latest first, since a custom device may wrap earlier ones.
  while (!custom_devices_.empty()) custom_devices_.pop_back();
}

const DeviceName& Context::DeviceFor(const Operation& operation) const {
  const CustomDevice* custom = PlaceOnCustomDevice(operation);
  return custom == nullptr ? *Place(operation).name
                           : *std::ranges::find(devices(), custom, &Device::custom)->name;
}

const Context::Device& Context::GetDevice(const DeviceName& name) const {
  const std::vector<Device>& all = devices();
  auto found = std::ranges::find(all, &name, &Device::name);
  if (found == all.end()) {
    found = std::ranges::find_if(all, [&](const Device& d) { return name.Matches(*d.name); });
  }
  if (found != all.end()) return *found;
  if (const DeviceName* own = own_task_;
      own != nullptr && name.SameTask(*own) && !name.SameTask(DeviceName::Host())) {
    return GetDevice(DeviceName::LocalCpu(name.index().value_or(0)));
  }
  AddAccelerators();
  if (&devices() != &all) return GetDevice(name);
  if (soft_placement_) return all.front();
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Device& device : all)
    names.push_back(device.remote ? device.name->text() : device.name->Short());
  throw InvalidArgument("there is no device '{}'. This context has {}.", name.text(),
                        Choices(names));
}

CustomDevice* Context::FindCustomDevice(const DeviceName& name) const {
  const std::vector<Device>& all = devices();
  const auto found = std::ranges::find(all, &name, &Device::name);
  return found == all.end() ? nullptr : found->custom;
}

void Context::AddCustomDevice(const DeviceName& name, std::unique_ptr<CustomDevice> device) {
  Require(name.is_complete(),
          "'{}' is not a full device name, such as "
          "'/job:localhost/replica:0/task:0/device:CUSTOM:0'",
          name.text());
  const std::lock_guard lock(mutex_);
  if (std::ranges::any_of(devices(), [&](const Device& d) { return name.Matches(*d.name); })) {
    throw AlreadyExists("this context has a device '{}' already", name.text());
  }
  std::vector<Device> list = devices();
  list.push_back({&name, nullptr, custom_devices_.emplace_back(std::move(device)).get()});
  Publish(std::move(list));
}

void Context::SetRemoteDevices(const Remotes& remotes, const std::string& own_task) {
  const std::lock_guard lock(mutex_);
  std::vector<Device> list = devices();
  std::erase_if(list, [](const Device& device) { return device.remote != nullptr; });
  for (const auto& [name, remote] : remotes) {
    list.push_back({name, nullptr, nullptr, remote.get()});
    // In front, so that a parallel device over it goes first.
    custom_devices_.insert(custom_devices_.begin(), remote);
  }
  own_task_ = &DeviceName::Of(own_task);
  spans_devices_ = true;
  Publish(std::move(list));
}

void Context::AddCpus(int count) {
  constexpr int kMostCpus = 1024;
  Require(count <= kMostCpus, "a context has at most {} CPU devices, not {}", kMostCpus, count);
  const std::lock_guard lock(mutex_);
  std::vector<Device> list = devices();
  const auto is_cpu = [](const Device& d) {
    return d.resources && d.resources->accelerator == nullptr;
  };
  for (auto i = std::ranges::count_if(list, is_cpu); i < count; ++i) {
    list.push_back({&DeviceName::LocalCpu(static_cast<int>(i)), std::make_shared<Resources>()});
  }
  Publish(std::move(list));
}

void Context::AddAccelerators() const {
  const std::vector<Accelerator> loaded = Accelerators(allows_gpus_);
  const std::lock_guard lock(mutex_);
  std::vector<Device> list = devices();
  for (const auto& [name, device] : loaded) {
    if (std::ranges::count(list, name, &Device::name) == 0)
      list.emplace_back(Device{name, std::make_shared<Resources>()}).resources->accelerator =
          device;
  }
  if (list.size() == devices().size()) return;
  has_accelerators_ = true;
  Publish(std::move(list));
}

void Context::Publish(std::vector<Device> list) const {
  device_lists_.push_back(std::make_unique<const std::vector<Device>>(std::move(list)));
  devices_.store(device_lists_.back().get(), std::memory_order_release);
}

std::shared_ptr<OpQueue> Context::QueueForThread() {
  return thread_queues_.Get().value_or(default_queue_);
}

void Context::SetQueueForThread(const std::shared_ptr<OpQueue>& queue) {
  if (queue->is_async()) may_be_async_ = true;
  thread_queues_.Set(queue);
  const std::lock_guard lock(mutex_);
  std::erase_if(queues_, [](const auto& used) { return used.expired(); });
  queues_.insert(queue);
}

void Context::WaitForAll() {
  std::vector<std::shared_ptr<OpQueue>> all = {default_queue_};
  {
    const std::lock_guard lock(mutex_);
    for (const auto& used : queues_) {
      if (auto queue = used.lock()) all.push_back(std::move(queue));
    }
  }
  std::optional<Error> first;
  for (const auto& queue : all) {
    try {
      queue->Wait();
    } catch (const Error& error) {
      if (!first) first = error;
      queue->ClearError();
    }
  }
  for (const Device& device : devices()) {
    try {
      if (device.remote != nullptr) device.remote->Wait();
    } catch (const Error& error) {
      if (!first) first = error;
    }
  }
  if (first) throw Error(*first);
}

}  // namespace ab
