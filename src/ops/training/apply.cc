// The update rules of the optimizers. Variables are always locked, whatever use_locking says.
#include <algorithm>
#include <cmath>

#include "ops/training/optimizer.h"

namespace ab {
namespace {

using Fields = Union<Floats, Complexes>;

struct GradientDescent {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var] = step.Variables<T, 1>();
    const auto [rate] = step.Scalars<T, 1>();
    const std::span<const T> g = step.Gradient<T>();
    for (size_t i = 0; i < g.size(); ++i) var[i] -= rate * g[i];
  }
};

const Op kApplyGradientDescent = DefineOptimizer<GradientDescent>(
    "ApplyGradientDescent(var: ref T, alpha: T, delta: T) -> (out: ref T) "
    "where T: number; use_locking: bool = false");
const Op kResourceApplyGradientDescent = DefineOptimizer<GradientDescent>(
    "ResourceApplyGradientDescent(var: resource, alpha: T, delta: T) -> () "
    "where T: number; use_locking: bool = false");

// The velocity is in the gradient's units.
struct Momentum {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, velocity] = step.Variables<T, 2>();
    const auto [rate, momentum] = step.Scalars<T, 2>();
    const std::span<const T> g = step.Gradient<T>();
    for (size_t i = 0; i < g.size(); ++i) velocity[i] = velocity[i] * momentum + g[i];
    if (step.use_nesterov) {
      for (size_t i = 0; i < g.size(); ++i) var[i] -= rate * (g[i] + velocity[i] * momentum);
    } else {
      for (size_t i = 0; i < g.size(); ++i) var[i] -= rate * velocity[i];
    }
  }
};

const Op kApplyMomentum = DefineOptimizer<Momentum>(
    "ApplyMomentum(var: ref T, accum: ref T, lr: T, grad: T, momentum: T) -> (out: ref T) "
    "where T: number; use_locking: bool = false; use_nesterov: bool = false");
const Op kResourceApplyMomentum = DefineOptimizer<Momentum>(
    "ResourceApplyMomentum(var: resource, accum: resource, lr: T, grad: T, momentum: T) "
    "-> () where T: number; use_locking: bool = false; use_nesterov: bool = false");

// The velocity is in the variable's units.
struct KerasMomentum {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, velocity] = step.Variables<T, 2>();
    const auto [rate, momentum] = step.Scalars<T, 2>();
    const std::span<const T> g = step.Gradient<T>();
    for (size_t i = 0; i < g.size(); ++i) velocity[i] = velocity[i] * momentum - rate * g[i];
    if (step.use_nesterov) {
      for (size_t i = 0; i < g.size(); ++i) var[i] += velocity[i] * momentum - rate * g[i];
    } else {
      for (size_t i = 0; i < g.size(); ++i) var[i] += velocity[i];
    }
  }
};

const Op kResourceApplyKerasMomentum = DefineOptimizer<KerasMomentum>(
    "ResourceApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: T, "
    "momentum: T) -> () where T: number; use_locking: bool = false; "
    "use_nesterov: bool = false");
const Op kResourceSparseApplyKerasMomentum = DefineOptimizer<KerasMomentum>(
    "ResourceSparseApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: T, "
    "indices: Tindices, momentum: T) -> () "
    "where T: number; Tindices: index; use_locking: bool = false; "
    "use_nesterov: bool = false");

struct Adagrad {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, squares] = step.Variables<T, 2>();
    const auto [rate] = step.Scalars<T, 1>();
    // The first version has no epsilon.
    const T epsilon = step.scalars[1] != nullptr ? step.Scalars<T, 2>()[1] : T{};
    const std::span<const T> g = step.Gradient<T>();
    if (step.update_slots) {
      for (size_t i = 0; i < g.size(); ++i) squares[i] += g[i] * g[i];
    }
    for (size_t i = 0; i < g.size(); ++i) var[i] -= rate * g[i] / (std::sqrt(squares[i]) + epsilon);
  }
};

const Op kApplyAdagrad = DefineOptimizer<Adagrad>(
    "ApplyAdagrad(var: ref T, accum: ref T, lr: T, grad: T) -> (out: ref T) "
    "where T: number; use_locking: bool = false; update_slots: bool = true");
const Op kApplyAdagradV2 = DefineOptimizer<Adagrad>(
    "ApplyAdagradV2(var: ref T, accum: ref T, lr: T, epsilon: T, grad: T) -> (out: ref T) "
    "where T: number; use_locking: bool = false; update_slots: bool = true");
const Op kResourceApplyAdagrad = DefineOptimizer<Adagrad>(
    "ResourceApplyAdagrad(var: resource, accum: resource, lr: T, grad: T) -> () "
    "where T: number; use_locking: bool = false; update_slots: bool = true");
const Op kResourceApplyAdagradV2 = DefineOptimizer<Adagrad>(
    "ResourceApplyAdagradV2(var: resource, accum: resource, lr: T, epsilon: T, grad: T) "
    "-> () where T: number; use_locking: bool = false; update_slots: bool = true");
const Op kResourceSparseApplyAdagradV2 = DefineOptimizer<Adagrad>(
    "ResourceSparseApplyAdagradV2(var: resource, accum: resource, lr: T, epsilon: T, "
    "grad: T, indices: Tindices) -> () "
    "where T: number; Tindices: index; use_locking: bool = false; update_slots: bool = true");

struct Adadelta {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, squares, update_squares] = step.Variables<T, 3>();
    const auto [rate, rho, epsilon] = step.Scalars<T, 3>();
    const std::span<const T> g = step.Gradient<T>();
    for (size_t i = 0; i < g.size(); ++i) {
      squares[i] = squares[i] * rho + g[i] * g[i] * (T{1} - rho);
      const T update =
          std::sqrt(update_squares[i] + epsilon) / std::sqrt(squares[i] + epsilon) * g[i];
      var[i] -= rate * update;
      update_squares[i] = update_squares[i] * rho + update * update * (T{1} - rho);
    }
  }
};

const Op kApplyAdadelta = DefineOptimizer<Adadelta>(
    "ApplyAdadelta(var: ref T, accum: ref T, accum_update: ref T, lr: T, rho: T, epsilon: T, "
    "grad: T) -> (out: ref T) where T: number; use_locking: bool = false");
const Op kResourceApplyAdadelta = DefineOptimizer<Adadelta>(
    "ResourceApplyAdadelta(var: resource, accum: resource, accum_update: resource, lr: T, "
    "rho: T, epsilon: T, grad: T) -> () where T: number; use_locking: bool = false");

struct RmsProp {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, squares, velocity] = step.Variables<T, 3>();
    const auto [rate, rho, momentum, epsilon] = step.Scalars<T, 4>();
    const std::span<const T> g = step.Gradient<T>();
    for (size_t i = 0; i < g.size(); ++i) {
      squares[i] += (g[i] * g[i] - squares[i]) * (T{1} - rho);
      velocity[i] = velocity[i] * momentum + rate * g[i] / std::sqrt(squares[i] + epsilon);
      var[i] -= velocity[i];
    }
  }
};

const Op kApplyRMSProp = DefineOptimizer<RmsProp>(
    "ApplyRMSProp(var: ref T, ms: ref T, mom: ref T, lr: T, rho: T, momentum: T, epsilon: T, "
    "grad: T) -> (out: ref T) where T: number; use_locking: bool = false");
const Op kResourceApplyRMSProp = DefineOptimizer<RmsProp>(
    "ResourceApplyRMSProp(var: resource, ms: resource, mom: resource, lr: T, rho: T, "
    "momentum: T, epsilon: T, grad: T) -> () where T: number; use_locking: bool = false");

struct Adam {
  using Types = Fields;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, m, v] = step.Variables<T, 3>();
    const auto [beta1_power, beta2_power, rate, beta1, beta2, epsilon] = step.Scalars<T, 6>();
    const std::span<const T> g = step.Gradient<T>();
    const T unbiased_rate = rate * std::sqrt(T{1} - beta2_power) / (T{1} - beta1_power);
    for (size_t i = 0; i < g.size(); ++i) {
      m[i] += (g[i] - m[i]) * (T{1} - beta1);
      v[i] += (g[i] * g[i] - v[i]) * (T{1} - beta2);
    }
    if (step.use_nesterov) {
      for (size_t i = 0; i < g.size(); ++i) {
        const T ahead = beta1 * m[i] + (T{1} - beta1) * g[i];
        var[i] -= ahead * unbiased_rate / (std::sqrt(v[i]) + epsilon);
      }
    } else {
      for (size_t i = 0; i < g.size(); ++i)
        var[i] -= m[i] * unbiased_rate / (std::sqrt(v[i]) + epsilon);
    }
  }
};

const Op kApplyAdam = DefineOptimizer<Adam>(
    "ApplyAdam(var: ref T, m: ref T, v: ref T, beta1_power: T, beta2_power: T, lr: T, "
    "beta1: T, beta2: T, epsilon: T, grad: T) -> (out: ref T) "
    "where T: number; use_locking: bool = false; use_nesterov: bool = false");
const Op kResourceApplyAdam = DefineOptimizer<Adam>(
    "ResourceApplyAdam(var: resource, m: resource, v: resource, beta1_power: T, "
    "beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, grad: T) -> () "
    "where T: number; use_locking: bool = false; use_nesterov: bool = false");

struct Amsgrad {
  using Types = Floats;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, m, v, largest_v] = step.Variables<T, 4>();
    const auto [beta1_power, beta2_power, rate, beta1, beta2, epsilon] = step.Scalars<T, 6>();
    const std::span<const T> g = step.Gradient<T>();
    const T unbiased_rate = rate * std::sqrt(1 - beta2_power) / (1 - beta1_power);
    for (size_t i = 0; i < g.size(); ++i) {
      m[i] += (g[i] - m[i]) * (1 - beta1);
      v[i] += (g[i] * g[i] - v[i]) * (1 - beta2);
    }
    for (size_t i = 0; i < g.size(); ++i) {
      largest_v[i] = std::max(largest_v[i], v[i]);
      var[i] -= m[i] * unbiased_rate / (std::sqrt(largest_v[i]) + epsilon);
    }
  }
};

const Op kResourceApplyAdamWithAmsgrad = DefineOptimizer<Amsgrad>(
    "ResourceApplyAdamWithAmsgrad(var: resource, m: resource, v: resource, vhat: resource, "
    "beta1_power: T, beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, grad: T) -> () "
    "where T: number; use_locking: bool = false");

struct AdaMax {
  using Types = Floats;

  template <class T>
  static void Run(const OptimizerStep& step) {
    const auto [var, m, v] = step.Variables<T, 3>();
    const auto [beta1_power, rate, beta1, beta2, epsilon] = step.Scalars<T, 5>();
    const std::span<const T> g = step.Gradient<T>();
    const T unbiased_rate = rate / (1 - beta1_power);
    for (size_t i = 0; i < g.size(); ++i) {
      m[i] += (g[i] - m[i]) * (1 - beta1);
      v[i] = std::max(beta2 * v[i], std::abs(g[i]));
      var[i] -= unbiased_rate * (m[i] / (v[i] + epsilon));
    }
  }
};

const Op kApplyAdaMax = DefineOptimizer<AdaMax>(
    "ApplyAdaMax(var: ref T, m: ref T, v: ref T, beta1_power: T, lr: T, beta1: T, beta2: T, "
    "epsilon: T, grad: T) -> (out: ref T) where T: number; use_locking: bool = false");
const Op kResourceApplyAdaMax = DefineOptimizer<AdaMax>(
    "ResourceApplyAdaMax(var: resource, m: resource, v: resource, beta1_power: T, lr: T, "
    "beta1: T, beta2: T, epsilon: T, grad: T) -> () "
    "where T: number; use_locking: bool = false");

}  // namespace
}  // namespace ab
