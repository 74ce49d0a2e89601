#pragma once

#include <functional>
#include <string>

#include "base/function_ref.h"
#include "compute/simd/packed_block.h"
#include "tensor/tensor.h"

namespace ab {

// A constant in the form that a kernel reads. It is derived (derived.h) under `recipe`, and comes
// from the weight cache if that has it. `pack` reads the elements at constant.address(). `unpack`,
// which may be null, writes them there again, and so lets the constant be shelved.
compute::PackedBlock PackConstant(const Tensor& constant, const std::string& recipe,
                                  FunctionRef<compute::PackedBlock()> pack,
                                  const std::function<void(compute::PackedBlock)>& unpack);

}  // namespace ab
