#include "runtime/model/mirrors.h"

#include <vector>

namespace ab {
namespace {

constexpr std::string_view kMirrorContainer = "anabranch";

}  // namespace

ModelMirror::ModelMirror(const Resources& original)
    : resources_(original.Mirror([&](const auto& resource, const auto& mirror) {
        if (const auto variable = std::dynamic_pointer_cast<const Variable>(resource)) {
          (variables_[variable.get()] = {variable, std::static_pointer_cast<Variable>(mirror)})
              .Copy();
        }
      })) {}

void ModelMirror::Pair::Copy() {
  const Variable::Snapshot now = original->Peek();
  if (now.value) {
    copy->Assign(now.value);
  } else {
    copy->Destroy();
  }
  original_version = now.version;
  copy_version = copy->version();
}

std::shared_ptr<CompiledProgram> ModelMirror::Compiled(const std::string& name,
                                                       const Program& program,
                                                       const CompileOptions& options) {
  const auto entry = entries_.FindOrMake(name, [&](Entry& made) {
    return FootprintOf(made.compiled.emplace(program, options, *resources_).lowered());
  });
  return {entry, &*entry->compiled};
}

void ModelMirror::CatchUp() {
  const std::lock_guard lock(mutex_);
  for (auto& [original, pair] : variables_) {
    if (original->version() != pair.original_version && pair.copy->version() == pair.copy_version)
      pair.Copy();
  }
}

void ModelMirror::Overwrite(const Variable& original) {
  const std::lock_guard lock(mutex_);
  if (const auto found = variables_.find(&original); found != variables_.end())
    found->second.Copy();
}

Mirrors::~Mirrors() {
  for (const auto& [address, place] : places_) {
    if (const auto device = place.device.lock()) device->Remove(kMirrorContainer, name_);
  }
}

std::shared_ptr<ModelMirror> Mirrors::On(Resources& device) {
  std::shared_ptr<ModelMirror> mirror;
  std::unique_lock lock(mutex_);
  if (const auto found = places_.find(&device); found != places_.end())
    mirror = found->second.mirror.lock();
  if (!mirror) {
    mirror = device.FindOrCreate<ModelMirror>(kMirrorContainer, name_, [&] {
      auto made = std::make_shared<ModelMirror>(*session_->resources());
      made->resources().accelerator = device.accelerator;
      return made;
    });
    std::erase_if(places_, [](const auto& entry) { return entry.second.mirror.expired(); });
    places_[&device] = {device.weak_from_this(), mirror};
  }
  lock.unlock();
  mirror->CatchUp();
  return mirror;
}

void Mirrors::Overwrite(const Variable& original) {
  std::vector<std::shared_ptr<ModelMirror>> all;
  std::unique_lock lock(mutex_);
  for (const auto& [address, place] : places_) all.push_back(place.mirror.lock());
  lock.unlock();
  for (const auto& mirror : all) {
    if (mirror) mirror->Overwrite(original);
  }
}

}  // namespace ab
