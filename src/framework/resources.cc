#include "framework/resources.h"

namespace ab {

std::shared_ptr<Resource> Resources::FindOrCreateAny(
    std::string_view container, std::string_view name,
    FunctionRef<std::shared_ptr<Resource>()> make) {
  if (name == kAnonymous) return make();
  // "localhost" is TensorFlow's name for the default container.
  std::pair<std::string, std::string> key(container == "localhost" ? "" : container, name);
  const std::lock_guard lock(mutex_);
  auto found = named_.find(key);
  if (found == named_.end()) found = named_.emplace(std::move(key), make()).first;
  return found->second;
}

void Resources::Remove(std::string_view container, std::string_view name) {
  const std::pair<std::string, std::string> key(container, name);
  std::unique_lock lock(mutex_);
  const auto freed_unlocked = named_.extract(key);
  lock.unlock();
}

uint64_t Resources::Changes() const {
  const std::lock_guard lock(mutex_);
  uint64_t sum = 0;
  for (const auto& [key, resource] : named_) sum += resource->Changes();
  return sum;
}

std::shared_ptr<Resources> Resources::Mirror(
    FunctionRef<void(const ResourcePtr&, const ResourcePtr&)> note) const {
  auto mirrored = std::make_shared<Resources>();
  const std::lock_guard lock(mutex_);
  for (const auto& [key, resource] : named_) {
    const ResourcePtr mirror = resource->Mirror();
    if (mirror) note(resource, mirror);
    mirrored->named_[key] = mirror ? mirror : resource;
  }
  return mirrored;
}

}  // namespace ab
