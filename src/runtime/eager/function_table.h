#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "graph/function_library.h"
#include "runtime/eager/callable.h"

namespace ab {

// What the ops of an eager context can call. Any thread may use it.
class FunctionTable {
 public:
  // Both throw INVALID_ARGUMENT if the name is taken by something else.
  void Add(FunctionPtr function);
  // Calls `make` unless an earlier call has added this name.
  void AddOnce(const std::string& name, FunctionRef<std::shared_ptr<Callable>()> make);
  // Throws NOT_FOUND.
  void Remove(std::string_view name);

  // Null if there is none.
  std::shared_ptr<Callable> Find(std::string_view name);
  // Runs an op that CallsFunctions, such as While.
  std::shared_ptr<Callable> ForOp(const OpDef& op);

  // Forgets what was compiled.
  void ClearCaches();

  const FunctionLibrary& library() const { return *library_; }

 private:
  const std::shared_ptr<FunctionLibrary> library_ = std::make_shared<FunctionLibrary>();
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Callable>, std::less<>> added_;
  std::map<std::string, std::shared_ptr<Callable>, std::less<>> compiled_;
};

}  // namespace ab
