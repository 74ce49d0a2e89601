#include "runtime/eager/function_table.h"

#include "compiler/lower.h"

namespace ab {

void FunctionTable::Add(FunctionPtr function) {
  function->signature();  // Refuses bytes that are no FunctionDef.
  const std::lock_guard lock(mutex_);
  Require(!added_.contains(function->name()) && !linked_.contains(function->name()),
          "there is a function named '{}' already", function->name());
  library_->Add(std::move(function));
}

void FunctionTable::AddOnce(const std::string& name,
                            FunctionRef<std::shared_ptr<Callable>()> make) {
  if (const std::lock_guard lock(mutex_); added_.contains(name)) return;
  const std::shared_ptr<Callable> made = make();
  const std::lock_guard lock(mutex_);
  Require(!library_->Find(name), "there is a function named '{}' already", name);
  added_.try_emplace(name, made);
}

void FunctionTable::Link(const std::string& name, const std::shared_ptr<Callable>& function) {
  const std::lock_guard lock(mutex_);
  if (linked_.contains(name)) return;
  Require(!library_->Find(name), "there is a function named '{}' already", name);
  std::erase_if(linked_, [](const auto& entry) { return entry.second.expired(); });
  linked_.emplace(name, function);
}

void FunctionTable::Remove(std::string_view name) {
  Callables freed_unlocked;
  const std::lock_guard lock(mutex_);
  freed_unlocked.insert(added_.extract(std::string(name)));
  if (linked_.erase(std::string(name)) != 0 || !freed_unlocked.empty()) return;
  library_->Remove(name);
  freed_unlocked.swap(compiled_);  // Any of them may have inlined it.
}

std::shared_ptr<Callable> FunctionTable::Find(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = added_.find(name); found != added_.end()) return found->second;
  if (const auto found = linked_.find(name); found != linked_.end()) return found->second.lock();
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
  Callables freed_unlocked;
  const std::lock_guard lock(mutex_);
  freed_unlocked.swap(compiled_);
}

}  // namespace ab
