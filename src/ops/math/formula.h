// Elementwise ops, each defined by what it does to one element:
//
//   const Op kCosh = DefineUnary("Cosh", "floating", Each<Floats>([](auto x) { return cosh(x); }));
//
// Only the innermost loop is compiled for each type. compute::Elementwise does the rest.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "compute/map/elementwise.h"
#include "compute/map/map.h"
#include "framework/op.h"

namespace ab {

using compute::Map;

using FloatsAndComplexes = Union<Floats, Complexes>;

// A function of one, two or three elements, compiled for some types.
struct Formula {
  compute::Loop::Function (*find)(DType type);  // Null for a type that it lacks.
  std::optional<Map> simd{};                    // Takes over for float.
  float cycles = 1;

  // For one that calls the C library or divides integers, and so repays threads sooner.
  constexpr Formula Slow() const { return {find, simd, 40}; }

  // A quantized type counts as the integer that stores it. Throws UNIMPLEMENTED.
  compute::Loop For(DType type) const;
};

namespace detail {

template <class T, class F>
void RunUnary(const compute::Stretch& stretch) {
  const T* x = stretch.operand<T>(0);
  auto* out = static_cast<std::invoke_result_t<F, T>*>(stretch.out);
  for (int64_t i = 0, count = stretch.count; i < count; ++i) out[i] = F()(x[i]);
}

// The types that get loops for the compiler to vectorise. The others get one small loop.
template <class T>
inline constexpr bool kIsCommon = std::is_floating_point_v<T> || std::is_same_v<T, int32_t> ||
                                  std::is_same_v<T, int64_t> || std::is_same_v<T, bool>;

template <class T, class F>
void RunBinary(const compute::Stretch& stretch) {
  const T* x = stretch.operand<T>(0);
  const T* y = stretch.operand<T>(1);
  auto* out = static_cast<std::invoke_result_t<F, T, T>*>(stretch.out);
  const int64_t count = stretch.count;
  const int64_t x_step = stretch.step(0);
  const int64_t y_step = stretch.step(1);
  if constexpr (kIsCommon<T>) {
    if (x_step == 1 && y_step == 1) {
      for (int64_t i = 0; i < count; ++i) out[i] = F()(x[i], y[i]);
      return;
    }
    if (x_step == 1) {
      const T only = *y;
      for (int64_t i = 0; i < count; ++i) out[i] = F()(x[i], only);
      return;
    }
  }
  for (int64_t i = 0; i < count; ++i) out[i] = F()(x[i * x_step], y[i * y_step]);
}

template <class T, class F>
void RunTernary(const compute::Stretch& stretch) {
  const auto at = [stretch](int operand, int64_t i) {
    return stretch.operand<T>(operand)[i * stretch.step(operand)];
  };
  auto* out = static_cast<std::invoke_result_t<F, T, T, T>*>(stretch.out);
  for (int64_t i = 0; i < stretch.count; ++i) out[i] = F()(at(0, i), at(1, i), at(2, i));
}

template <class T, class F, bool kSkipsFloat>
constexpr compute::Loop::Function LoopAs() {
  if constexpr (kSkipsFloat && std::is_same_v<T, float>) {
    return nullptr;
  } else if constexpr (std::is_invocable_v<F, T>) {
    return &RunUnary<T, F>;
  } else if constexpr (std::is_invocable_v<F, T, T>) {
    return &RunBinary<T, F>;
  } else {
    return &RunTernary<T, F>;
  }
}

template <class F, bool kSkipsFloat, class... Ts>
constexpr auto Finder(Types<Ts...> /*list*/) {
  return +[](DType type) {
    compute::Loop::Function found = nullptr;
    ((found = type == kDTypeOf<Ts> ? LoopAs<Ts, F, kSkipsFloat>() : found), ...);
    return found;
  };
}

}  // namespace detail

// `function` captures nothing, and returns exactly the output's type.
template <class List, class F>
constexpr Formula Each(F /*function*/) {
  return {detail::Finder<F, false>(List{})};
}

template <class List, class F>
constexpr Formula Each(Map simd, F /*function*/) {
  return {detail::Finder<F, true>(List{}), simd};
}

// The integer type that stores a quantized one. Any other type is its own.
DType StorageType(DType type);

// Runs `loop` from the inputs to output 0. They broadcast as if they had these shapes.
Kernel PrepareLoop(const Site& site, compute::Loop loop, std::initializer_list<Shape> shapes);

// The formula takes the inputs, broadcast, and then the float attribute `parameter` if it is named.
Op DefineElementwise(std::string definition, void (*rule)(Inference&), const Formula& formula,
                     const char* parameter = nullptr);

// "name(x: T) -> (y: T) where T: {types}".
Op DefineUnary(std::string_view name, std::string_view types, const Formula& formula);

// "name(x: T, y: T) -> (z: T) where T: {types}", with broadcasting.
Op DefineBinary(std::string_view name, std::string_view types, const Formula& formula);

// A shape rule: all inputs and output 0 have one shape.
void CommonShape(Inference& c);

}  // namespace ab
