#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/fork.h"
#include "format/proto/graph_def.h"

namespace ab {

// A FunctionDef that stays serialized until someone needs it.
class Function {
 public:
  explicit Function(SerializedFunction serialized) : serialized_(std::move(serialized)) {}
  explicit Function(const FunctionDef& def);

  const std::string& name() const { return serialized_.name; }
  const std::string& bytes() const { return serialized_.bytes; }
  FunctionDef Parse() const { return ParseFunctionDef(bytes()); }
  const Signature& signature() const;

 private:
  SerializedFunction serialized_;
  mutable Mutex mutex_;
  mutable std::unique_ptr<const Signature> signature_;
};

using FunctionPtr = std::shared_ptr<const Function>;

// The functions of a graph or an eager context. Any thread may use it.
class FunctionLibrary {
 public:
  // Adding an equal function again does nothing. Throws INVALID_ARGUMENT if the name is an op's or
  // a different function's.
  void Add(FunctionPtr function);
  // Throws NOT_FOUND.
  void Remove(std::string_view name);
  // Null if there is none.
  FunctionPtr Find(std::string_view name) const;
  // Throws NOT_FOUND.
  FunctionPtr Get(std::string_view name) const;
  std::vector<FunctionPtr> All() const;

  // Throws INVALID_ARGUMENT if the function has another gradient already.
  void SetGradient(const std::string& function, const std::string& gradient);
  std::map<std::string, std::string> gradients() const;

  // As a FunctionDefLibrary.
  std::string Serialize() const;

 private:
  mutable Mutex mutex_;
  std::map<std::string, FunctionPtr, std::less<>> functions_;
  std::map<std::string, std::string> gradients_;
};

}  // namespace ab
