// Things computed from a constant, such as packed weights, shared by all kernels that want the
// same.
#pragma once

#include <memory>
#include <string>
#include <typeindex>

#include "base/function_ref.h"
#include "tensor/tensor.h"

namespace ab {

namespace detail {
std::shared_ptr<const void> Derive(const Tensor& constant, std::type_index type, std::string recipe,
                                   FunctionRef<std::shared_ptr<const void>()> make);
}  // namespace detail

// What `make` returns, made once for the memory that `constant` views and kept while any kernel
// holds it. That spans specialisations, signatures and replicas. `recipe` must tell apart
// everything else that the result depends on, except the constant's shape.
template <class T>
std::shared_ptr<const T> Derive(const Tensor& constant, std::string recipe, FunctionRef<T()> make) {
  return std::static_pointer_cast<const T>(detail::Derive(
      constant, typeid(T), std::move(recipe),
      [&]() -> std::shared_ptr<const void> { return std::make_shared<const T>(make()); }));
}

}  // namespace ab
