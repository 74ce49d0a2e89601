// Elementwise functions of floats, in SIMD.
#pragma once

#include <cstdint>

#include "compute/map/elementwise.h"

namespace ab::compute {

enum class Map : uint8_t {
  // Of one operand, which may not be `repeated`.
  kAbs,
  kNegate,
  kSign,
  kSquare,
  kSqrt,
  kRsqrt,
  kReciprocal,
  kFloor,
  kCeil,
  kRound,  // Ties go to the even neighbour.
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTanh,
  kSigmoid,
  kErf,
  kErfc,
  kRelu,
  kRelu6,
  kElu,
  kSelu,
  kSoftplus,
  // Of two.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kDivideOrZero,  // Zero where the divisor is.
  kMaximum,       // NaN if either is.
  kMinimum,
  kSquaredDifference,
  kPow,
  kLeakyRelu,     // x, and the slope below zero.
  kReluGradient,  // The gradient of the result, and x.
  kRelu6Gradient,
  kSigmoidGradient,  // The result, and its gradient.
  kTanhGradient,
  // Of three.
  kClip,    // x, low, high.
  kSelect,  // A bool, the result if it is true, the result if it is false.
};

inline constexpr double kSeluScale = 1.0507009873554805;
inline constexpr double kSeluAlpha = 1.6732632423543772;

// The loop for this CPU. Look it up once: a call through it then costs a few cycles, so several can
// take turns on a block that stays in L1.
Loop LoopOf(Map map);

}  // namespace ab::compute
