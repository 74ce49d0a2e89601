// A StableHLO module in a file of its own: as jax.export writes it, or bare.
#pragma once

#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace ab {

struct ExportedModule {
  struct Port {
    std::string name;
    DType dtype;
    Shape shape;
    bool is_used = true;  // JAX leaves the other inputs out of the module.
  };

  std::string module;
  int calling_convention = 9;
  std::vector<std::string> platforms{};
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
};

// By the first bytes of the file. JAX's has no mark of its own, but no other model starts like it.
bool LooksLikeExportedModule(std::string_view start);

// Throws INVALID_ARGUMENT if it is damaged.
ExportedModule ParseExportedModule(std::string bytes);

}  // namespace ab
