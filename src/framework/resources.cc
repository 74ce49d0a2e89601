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

std::shared_ptr<Resources> Resources::Mirror() const {
  auto mirrored = std::make_shared<Resources>();
  const std::lock_guard lock(mutex_);
  for (const auto& [key, resource] : named_) {
    const std::shared_ptr<Resource> mirror = resource->Mirror();
    mirrored->named_[key] = mirror ? mirror : resource;
  }
  return mirrored;
}

}  // namespace ab
