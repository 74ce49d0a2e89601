// The elementwise ops in which XLA differs from TensorFlow, or that TensorFlow lacks. None can
// fail.
#include <bit>
#include <cmath>

#include "ops/math/formula.h"
#include "ops/math/scalar.h"

namespace ab::xla {
namespace {

template <class T>
constexpr int kBits = 8 * sizeof(T);

template <class T>
auto BitsOf(T x) {
  return static_cast<std::make_unsigned_t<T>>(x);
}

template <class T>
bool IsMinusOne(T x) {
  return std::is_signed_v<T> && x == static_cast<T>(-1);
}

const Op kQuotient = DefineBinary("_Quotient", "integer", Each<Integers>([]<class T>(T x, T y) {
                                                            return y == 0 ? static_cast<T>(-1)
                                                                   : IsMinusOne(y)
                                                                       ? scalar::Negate(x)
                                                                       : static_cast<T>(x / y);
                                                          }).Slow());

const Op kRemainder = DefineBinary(
    "_Remainder", "integer", Each<Integers>([]<class T>(T x, T y) {
                               return y == 0 ? x : IsMinusOne(y) ? T{0} : static_cast<T>(x % y);
                             }).Slow());

const Op kPower =
    DefineBinary("_Power", "integer", Each<Integers>([]<class T>(T x, T y) {
                                        if (scalar::IsNegative(y) && x != 1 && !IsMinusOne(x))
                                          return T{0};
                                        T power = 1;
                                        for (auto bits = BitsOf(y); bits != 0;
                                             bits >>= 1, x = scalar::Multiply(x, x)) {
                                          if ((bits & 1) != 0) power = scalar::Multiply(power, x);
                                        }
                                        return power;
                                      }).Slow());

const Op kShiftLeft =
    DefineBinary("_ShiftLeft", "integer", Each<Integers>([]<class T>(T x, T y) {
                   return BitsOf(y) < kBits<T> ? static_cast<T>(scalar::Wrapping(x) << y) : T{0};
                 }));

const Op kShiftRightLogical =
    DefineBinary("_ShiftRightLogical", "integer", Each<Integers>([]<class T>(T x, T y) {
                   return BitsOf(y) < kBits<T> ? static_cast<T>(BitsOf(x) >> y) : T{0};
                 }));

const Op kShiftRightArithmetic =
    DefineBinary("_ShiftRightArithmetic", "integer", Each<Integers>([]<class T>(T x, T y) {
                   return static_cast<T>(static_cast<std::make_signed_t<T>>(x) >>
                                         std::min<uint64_t>(BitsOf(y), kBits<T> - 1));
                 }));

const Op kLeadingZeros = DefineUnary("_LeadingZeros", "integer", Each<Integers>([]<class T>(T x) {
                                       return static_cast<T>(std::countl_zero(BitsOf(x)));
                                     }));

const Op kCubeRoot =
    DefineUnary("_CubeRoot", "floating", Each<Floats>([](auto x) { return std::cbrt(x); }).Slow())
        .Gradient([](const Backward& b) -> Symbols { return {b.dy() / (b.y() * b.y() * 3)}; });

const Op kRoundAway =
    DefineUnary("_RoundAway", "floating", Each<Floats>([](auto x) { return std::round(x); }))
        .Gradient(NoGradient);

// Integers in the order -NaN, -infinity, ..., -0, 0, ..., infinity, NaN.
const Op kTotalOrder = DefineElementwise(
    "_TotalOrder(x: T) -> (y: int64) where T: floating", SameShape, Each<Floats>([]<class T>(T x) {
      using Integer = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
      const auto bits = std::bit_cast<Integer>(x);
      return int64_t{bits < 0 ? bits ^ std::numeric_limits<Integer>::max() : bits};
    }));

template <class To>
struct Saturator {
  template <class From>
  To operator()(From x) const {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
    return x <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(x);
  }
};

const Op kSaturate = Define("_Saturate(x: T) -> (y: DstT) where T: floating; DstT: integer")
                         .Elementwise()
                         .Shape(SameShape)
                         .ComputesInFloat()
                         .Prepare([](const Site& site) {
                           const compute::Loop loop =
                               Dispatch<Integers>(site.output_dtype(0), [&]<class To> {
                                 return Each<Floats>(Saturator<To>()).For(site.dtype(0));
                               });
                           return PrepareLoop(site, loop, {site.shape(0)});
                         });

// To the nearest number with so few bits. What would be denormal there becomes zero.
double WithFewerBits(double x, int exponent_bits, int mantissa_bits, int own_exponent_bits) {
  if (!std::isfinite(x) || x == 0) return x;
  const int shift = mantissa_bits - std::ilogb(x);
  const double scaled = std::ldexp(x, shift);
  // With no mantissa, a tie goes by the last bit of the exponent.
  const bool stays = mantissa_bits == 0 && std::abs(scaled) == 1.5 && shift % 2 != 0;
  x = std::ldexp(stays ? std::trunc(scaled) : std::nearbyint(scaled), -shift);
  if (exponent_bits >= own_exponent_bits) return x;
  const int greatest = (1 << (exponent_bits - 1)) - 1;
  if (std::ilogb(x) > greatest) return std::copysign(INFINITY, x);
  return std::ilogb(x) <= -greatest ? std::copysign(0.0, x) : x;
}

const Op kXlaReducePrecision =
    Define(
        "XlaReducePrecision(operand: T) -> (output: T) where T: floating; exponent_bits: int; "
        "mantissa_bits: int")
        .Elementwise()
        .Shape([](Inference& c) {
          Require(c.attrs().GetInt("exponent_bits") >= 1 && c.attrs().GetInt("mantissa_bits") >= 0,
                  "the exponent needs at least 1 bit, and the mantissa at least 0");
          SameShape(c);
        })
        .Kernel<Floats>([]<class T>(Call& call) {
          const auto bits = [&](const char* name) {
            return static_cast<int>(std::min<int64_t>(call.attrs().GetInt(name), 52));
          };
          const int own = call.attrs().GetType("T") == DType::kHalf ? 5 : sizeof(T) == 4 ? 8 : 11;
          std::ranges::transform(
              call.input(0).values<T>(), call.output(0).data<T>(),
              [=, exponent = bits("exponent_bits"), mantissa = bits("mantissa_bits")](T x) {
                return static_cast<T>(WithFewerBits(x, exponent, mantissa, own));
              });
        })
        .Gradient(
            [](const Backward& b) -> Symbols { return {b.Kin("XlaReducePrecision", {b.dy()})}; });

}  // namespace
}  // namespace ab::xla
