#include "runtime/eager/function_table.h"

#include "compiler/lower.h"

namespace ab {

void FunctionTable::Add(FunctionPtr function) {
  const std::lock_guard lock(mutex_);
  Require(!added_.contains(function->name()), "there is a function named '{}' already",
          function->name());
  function->signature();  // Refuses bytes that are no FunctionDef.
  library_->Add(std::move(function));
}

void FunctionTable::AddOnce(const std::string& name,
                            FunctionRef<std::shared_ptr<Callable>()> make) {
  const std::lock_guard lock(mutex_);
  if (added_.contains(name)) return;
  Require(!library_->Find(name), "there is a function named '{}' already", name);
  added_.emplace(name, make());
}

void FunctionTable::Remove(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (added_.erase(std::string(name)) != 0) return;
  library_->Remove(name);
  compiled_.clear();  // Any of them may have inlined it.
}

std::shared_ptr<Callable> FunctionTable::Find(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = added_.find(name); found != added_.end()) return found->second;
  const FunctionPtr function = library_->Find(name);
  if (!function) return nullptr;
  std::shared_ptr<Callable>& compiled = compiled_[function->name()];
  if (!compiled) {
    compiled =
        MakeCallable(function->signature(), [library = library_, function](const Attrs& attrs) {
          return LowerFunction(library, {function->name(), std::make_shared<const Attrs>(attrs)});
        });
  }
  return compiled;
}

std::shared_ptr<Callable> FunctionTable::ForOp(const OpDef& op) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Callable>& compiled = compiled_[std::string(op.name())];
  if (!compiled) {
    compiled = MakeCallable(op.signature(), [library = library_, &op](const Attrs& a) {
      return LowerOp(library, Instantiate(op, a));
    });
  }
  return compiled;
}

void FunctionTable::ClearCaches() {
  const std::lock_guard lock(mutex_);
  compiled_.clear();
}

}  // namespace ab
