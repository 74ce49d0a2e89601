#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace ab {

// The names and documentation that a generator of language bindings gives to ops.
class ApiDefs {
 public:
  // Starts each op of a serialized OpList with the names that it has there.
  explicit ApiDefs(std::string_view op_list);

  // Overrides them with ApiDefs in text format. Those for other ops are ignored. Throws
  // INVALID_ARGUMENT.
  void Merge(std::string_view text);

  // A serialized ApiDef.
  std::optional<std::string> Find(std::string_view op) const;

 private:
  std::map<std::string, std::string, std::less<>> serialized_;
};

}  // namespace ab
