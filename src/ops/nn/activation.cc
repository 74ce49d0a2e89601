// Activations and their gradients.
#include "compute/simd/activation.h"

#include <algorithm>
#include <cmath>

#include "base/threads.h"
#include "framework/fused_epilogue.h"
#include "ops/math/formula.h"

namespace ab {
namespace {

using compute::kSeluAlpha;
using compute::kSeluScale;

Op DefineActivation(std::string_view name, std::string_view types, const Formula& formula) {
  return DefineElementwise(
      fmt::format("{}(features: T) -> (activations: T) where T: {}", name, types), SameShape,
      formula);
}

// `at` names the second input: the activation's "features" or its "outputs".
Op DefineGradient(std::string_view name, std::string_view at, std::string_view types,
                  const Formula& formula) {
  return DefineElementwise(
      fmt::format("{}(gradients: T, {}: T) -> (backprops: T) where T: {}", name, at, types),
      CommonShape, formula);
}

constexpr auto Relu = []<class T>(T x) { return std::max(x, T(0)); };
constexpr auto ReluGrad = []<class T>(T dy, T x) { return T(dy * (x > 0 ? T(1) : T(0))); };

const Op kRelu = DefineActivation("Relu", "{real, qint8}", Each<Reals>(Map::kRelu, Relu))
                     .Gradient([](const Backward& b) -> Symbols {
                       return {b.Kin("ReluGrad", {b.dy(), b.y()})};
                     });
const Op kReluGrad =
    DefineGradient("ReluGrad", "features", "real", Each<Reals>(Map::kReluGradient, ReluGrad));

constexpr auto Relu6 = []<class T>(T x) { return std::min(Relu(x), T(6)); };
constexpr auto Relu6Grad = []<class T>(T dy, T x) { return ReluGrad(dy, x < 6 ? x : T(0)); };

const Op kRelu6 = DefineActivation("Relu6", "real", Each<Reals>(Map::kRelu6, Relu6))
                      .Gradient([](const Backward& b) -> Symbols {
                        return {b.Kin("Relu6Grad", {b.dy(), b.y()})};
                      });
const Op kRelu6Grad =
    DefineGradient("Relu6Grad", "features", "real", Each<Reals>(Map::kRelu6Gradient, Relu6Grad));

const Op kLeakyRelu =
    DefineElementwise(
        "LeakyRelu(features: T) -> (activations: T) where alpha: float = 0.2; T: floating = float",
        SameShape,
        Each<Floats>(Map::kLeakyRelu, [](double x, double alpha) { return x > 0 ? x : x * alpha; }),
        "alpha")
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("LeakyReluGrad", {b.dy(), b.x()})};
        });

const Op kLeakyReluGrad = DefineElementwise(
    "LeakyReluGrad(gradients: T, features: T) -> (backprops: T) where alpha: float = 0.2; "
    "T: floating = float",
    CommonShape, Each<Floats>([](auto dy, auto x, auto alpha) { return x > 0 ? dy : dy * alpha; }),
    "alpha");

constexpr auto Elu = [](double x) { return x < 0 ? std::expm1(x) : x; };
constexpr auto EluGrad = [](auto dy, auto y) { return y < 0 ? dy * (y + 1) : dy; };

const Op kElu = DefineActivation("Elu", "floating", Each<Floats>(Map::kElu, Elu).Slow())
                    .Gradient([](const Backward& b) -> Symbols {
                      return {b.Kin("EluGrad", {b.dy(), b.y()})};
                    });
const Op kEluGrad = DefineGradient("EluGrad", "outputs", "floating", Each<Floats>(EluGrad));

constexpr auto Selu = [](double x) { return kSeluScale * (x < 0 ? kSeluAlpha * Elu(x) : x); };
constexpr auto SeluGrad = []<class T>(T dy, T y) {
  return dy * (y < 0 ? y + T(kSeluScale * kSeluAlpha) : T(kSeluScale));
};

const Op kSelu = DefineActivation("Selu", "floating", Each<Floats>(Map::kSelu, Selu).Slow())
                     .Gradient([](const Backward& b) -> Symbols {
                       return {b.Kin("SeluGrad", {b.dy(), b.y()})};
                     });
const Op kSeluGrad = DefineGradient("SeluGrad", "outputs", "floating", Each<Floats>(SeluGrad));

constexpr auto Softplus = [](double x) { return Relu(x) + std::log1p(std::exp(-std::abs(x))); };
constexpr auto SoftplusGrad = [](auto dy, auto x) { return dy / (1 + std::exp(-x)); };

const Op kSoftplus =
    DefineActivation("Softplus", "floating", Each<Floats>(Map::kSoftplus, Softplus).Slow())
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("SoftplusGrad", {b.dy(), b.x()})};
        });
const Op kSoftplusGrad =
    DefineGradient("SoftplusGrad", "features", "floating", Each<Floats>(SoftplusGrad).Slow());

constexpr auto Softsign = [](auto x) { return x / (1 + std::abs(x)); };
constexpr auto SoftsignGrad = [](auto dy, auto x) {
  const auto denominator = 1 + std::abs(x);
  return dy / (denominator * denominator);
};

const Op kSoftsign = DefineActivation("Softsign", "floating", Each<Floats>(Softsign))
                         .Gradient([](const Backward& b) -> Symbols {
                           return {b.Kin("SoftsignGrad", {b.dy(), b.x()})};
                         });
const Op kSoftsignGrad =
    DefineGradient("SoftsignGrad", "features", "floating", Each<Floats>(SoftsignGrad));

// What the compiler makes of the several ops that spell out a GELU or a swish.
const Op kFusedActivation =
    Define(
        "_Activation(x: float) -> (y: float) where activation: string; alpha: float = 0; rounding: "
        "list(float) = []")
        .Shape(SameShape)
        .Prepare([](const Site& site) -> Kernel {
          const compute::Activation activation = ActivationOf(site.attrs());
          return [activation](Call& call) {
            ParallelFor(call.input(0).size(), 1, [&](int64_t begin, int64_t end) {
              compute::Activate(activation, call.input(0).data<float>() + begin,
                                call.output(0).data<float>() + begin, end - begin);
            });
          };
        });

}  // namespace
}  // namespace ab
