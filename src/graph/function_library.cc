#include "graph/function_library.h"

#include "format/bytes/wire.h"
#include "framework/op_def.h"

namespace ab {
namespace {

// Writers order map entries as they please, so unequal bytes may still be one function.
bool SameFunction(const Function& a, const Function& b) {
  return a.bytes() == b.bytes() ||
         SerializeFunctionDef(a.Parse()) == SerializeFunctionDef(b.Parse());
}

}  // namespace

Function::Function(const FunctionDef& def)
    : serialized_{def.signature.name, SerializeFunctionDef(def)},
      signature_(std::make_unique<const Signature>(def.signature)) {}

const Signature& Function::signature() const {
  const std::lock_guard lock(mutex_);
  if (!signature_) signature_ = std::make_unique<const Signature>(Parse().signature);
  return *signature_;
}

void FunctionLibrary::Add(FunctionPtr function) {
  const std::string& name = function->name();
  Require(!name.empty(), "a function must have a name");
  Require(FindOp(name) == nullptr, "a function cannot be named '{}', as an op is", name);
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  if (found == functions_.end()) {
    functions_.emplace(std::string(name), std::move(function));
  } else {
    Require(SameFunction(*found->second, *function),
            "there is a different function named '{}' already", name);
  }
}

void FunctionLibrary::Remove(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  if (found == functions_.end()) throw NotFound("there is no function '{}' to remove", name);
  functions_.erase(found);
}

FunctionPtr FunctionLibrary::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

FunctionPtr FunctionLibrary::Get(std::string_view name) const {
  FunctionPtr function = Find(name);
  if (!function) throw NotFound("there is no function '{}'. Add it before calling it.", name);
  return function;
}

std::vector<FunctionPtr> FunctionLibrary::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<FunctionPtr> all;
  all.reserve(functions_.size());
  for (const auto& [name, function] : functions_) all.push_back(function);
  return all;
}

void FunctionLibrary::SetGradient(const std::string& function, const std::string& gradient) {
  const std::lock_guard lock(mutex_);
  const std::string& present = gradients_.try_emplace(function, gradient).first->second;
  Require(present == gradient, "the function '{}' has the gradient '{}' already, not '{}'",
          function, present, gradient);
}

std::map<std::string, std::string> FunctionLibrary::gradients() const {
  const std::lock_guard lock(mutex_);
  return gradients_;
}

std::string FunctionLibrary::Serialize() const {
  constexpr int kLibrary = 2;
  GraphDef graph{.nodes = {}, .gradients = gradients()};
  for (const FunctionPtr& function : All())
    graph.functions.push_back({function->name(), function->bytes()});
  return std::string(FindField(SerializeGraphDef(graph), kLibrary));
}

}  // namespace ab
