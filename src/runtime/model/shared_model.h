// AB_ContextAddSignature promises that its function may outlive the model. But most of its callers
// never use the function again, and their contexts would keep every model that they ever ran.
#pragma once

#include <memory>
#include <string>

#include "runtime/model/model.h"

namespace ab {

// A model that its owner shares with such functions. Once the owner has let go, the model may be
// unloaded, and is then loaded again if one of them is used after all.
//
// That happens only to a model that has no state, whose files are unchanged, and that has not been
// used since. The latest such model stays, and so do older ones up to kIdleBytes in all.
class SharedModel : public std::enable_shared_from_this<SharedModel> {
 public:
  static constexpr size_t kIdleBytes = size_t{32} << 20;

  SharedModel(const std::string& path, ModelOptions options);
  // One that no file holds.
  explicit SharedModel(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  // Loads it again if need be. Throws FAILED_PRECONDITION if its files have changed by then.
  std::shared_ptr<const Model> Get();

  // A function that keeps this object.
  std::shared_ptr<Callable> LastingFunction(const ModelSignature& signature);

  // The owner has let go.
  void Abandon();

 private:
  void Unload();

  const ModelOptions options_{};
  Mutex mutex_;
  std::shared_ptr<const Model> model_;
  bool is_idle_ = false;
  std::string path_;
  std::string stamp_;  // Of the files that it was loaded from.
};

}  // namespace ab
