#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/fork.h"
#include "base/function_ref.h"
#include "graph/function_library.h"
#include "runtime/eager/callable.h"

namespace ab {

// What the ops of an eager context can call. Any thread may use it.
class FunctionTable {
 public:
  // These throw INVALID_ARGUMENT if the name is taken by something else.
  void Add(FunctionPtr function);
  // Calls `make` unless an earlier call has added this name.
  void AddOnce(const std::string& name, FunctionRef<std::shared_ptr<Callable>()> make);
  // Gives a name to someone else's function, for as long as that lives.
  void Link(const std::string& name, const std::shared_ptr<Callable>& function);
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
  using Callables = std::map<std::string, std::shared_ptr<Callable>, std::less<>>;

  const std::shared_ptr<FunctionLibrary> library_ = std::make_shared<FunctionLibrary>();
  Mutex mutex_;
  Callables added_;
  std::map<std::string, std::weak_ptr<Callable>, std::less<>> linked_;
  Callables compiled_;
};

}  // namespace ab
