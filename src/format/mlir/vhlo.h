#pragma once

#include <string_view>
#include <vector>

namespace ab::mlir {

struct VhloOp {
  std::string_view name;  // Without its version.
  bool is_known;
  // The bytecode has an operation's own attributes in this order, and without their names.
  std::vector<std::string_view> properties;
};

// From a name such as "add_v1".
VhloOp DescribeVhloOp(std::string_view versioned);

}  // namespace ab::mlir
