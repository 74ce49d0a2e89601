// State that outlives one run: variables, tables, meeting points.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/cache.h"
#include "base/fork.h"
#include "base/function_ref.h"
#include "tensor/dtype.h"

namespace ab {

namespace pjrt {
class Device;
}  // namespace pjrt

class Resource : public Object {
 public:
  // What a replica of the model gets in place of this resource. Null: they share it.
  virtual std::shared_ptr<Resource> Mirror() const { return nullptr; }
  // Grows with each change, if the resource counts them.
  virtual uint64_t Changes() const { return 0; }
};

// What plugins' kernels may ask about their session or context: a ConfigProto and a
// FunctionDefLibrary.
struct Origin {
  std::string config{};
  std::function<std::string()> functions{};
};

// Named resources. A session has one set, and so has each device of an eager context.
class Resources : public std::enable_shared_from_this<Resources> {
 public:
  // The shared_name with which TensorFlow asks for a resource that has no name.
  static constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

  // The resource of this name, from `make` if there is none yet. An anonymous one is always new,
  // and lives as long as its handles. Throws INVALID_ARGUMENT if the name is another kind's.
  template <class T>
  std::shared_ptr<T> FindOrCreate(std::string_view container, std::string_view name,
                                  FunctionRef<std::shared_ptr<Resource>()> make) {
    const std::shared_ptr<Resource> found = FindOrCreateAny(container, name, make);
    std::shared_ptr<T> typed = std::dynamic_pointer_cast<T>(found);
    if (!typed)
      throw InvalidArgument("'{}' names a {}, not a {}", name, found->Describe(), T::kKind);
    return typed;
  }

  void Remove(std::string_view container, std::string_view name);

  // The sum of each resource's.
  uint64_t Changes() const;

  // A set with the same names, holding each resource's Mirror. `note` is shown each new one, after
  // its original.
  using ResourcePtr = std::shared_ptr<Resource>;
  std::shared_ptr<Resources> Mirror(
      FunctionRef<void(const ResourcePtr&, const ResourcePtr&)> note) const;

  // For the plans that are made to run on these resources. docs/architecture.md has the bound.
  static constexpr size_t kPlanBytes = size_t{64} << 20;
  const std::shared_ptr<Cache> plans = std::make_shared<Cache>(kPlanBytes);

  const pjrt::Device* accelerator = nullptr;  // Where its plans and ops run. Null: on the CPU.
  Origin origin;                              // Set in the resources that all devices share.

 private:
  std::shared_ptr<Resource> FindOrCreateAny(std::string_view container, std::string_view name,
                                            FunctionRef<std::shared_ptr<Resource>()> make);

  mutable Mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Resource>> named_;
};

}  // namespace ab
