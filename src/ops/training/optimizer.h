// The frame of an optimizer op: it checks the inputs, locks the variables and shares out the
// elements, leaving only the arithmetic to each op.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "framework/op.h"

namespace ab {

// A run of elements to update. All have one type, which is never a 16-bit float.
struct OptimizerStep {
  static constexpr int kMostVariables = 4;
  static constexpr int kMostScalars = 6;

  // The first N variables or scalar inputs, in the order of the signature. Variables may coincide.
  template <class T, size_t N>
  std::array<T*, N> Variables() const {
    std::array<T*, N> typed;
    for (size_t i = 0; i < N; ++i) typed[i] = static_cast<T*>(variables[i]);
    return typed;
  }
  template <class T, size_t N>
  std::array<T, N> Scalars() const {
    std::array<T, N> typed;
    for (size_t i = 0; i < N; ++i) typed[i] = *static_cast<const T*>(scalars[i]);
    return typed;
  }
  template <class T>
  std::span<const T> Gradient() const {
    return {static_cast<const T*>(gradient), static_cast<size_t>(count)};
  }

  std::array<void*, kMostVariables> variables{};
  std::array<const void*, kMostScalars> scalars{};
  const void* gradient = nullptr;
  int64_t count = 0;
  bool use_nesterov = false;
  bool update_slots = true;
};

using StepFunction = void (*)(const OptimizerStep&);

// The inputs are told apart by the signature: the variables come first, the gradient is `grad` or
// `delta`, a sparse op has `indices` of the rows that it is for, and the rest are scalars.
Op DefineOptimizer(std::string definition, StepFunction (*for_type)(DType));

// The same for a rule with `template <class T> static void Run(const OptimizerStep&)`, T in
// Rule::Types.
template <class Rule>
Op DefineOptimizer(std::string definition) {
  return DefineOptimizer(std::move(definition), [](DType type) {
    return Dispatch<typename Rule::Types>(
        type, []<class T>() -> StepFunction { return &Rule::template Run<T>; });
  });
}

}  // namespace ab
