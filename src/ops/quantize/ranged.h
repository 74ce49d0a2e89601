// TF1's quantized tensors: integer levels, with two floats for what the least and the greatest
// stand for. Their ops agree with TensorFlow's to the last level, so each formula here has the
// precision and the order of operations that it has there.
#pragma once

#include <cstdint>

#include "framework/op.h"

namespace ab {

// The levels of a quantized dtype, spread over a range of floats.
class LevelRange {
 public:
  LevelRange(DType type, float low, float high);
  // Of a call's input, with its range in the inputs `low` and `high`.
  LevelRange(const Call& call, int input, int low, int high);

  DType type() const { return type_; }
  float low() const { return low_; }
  float high() const { return high_; }
  int64_t lowest() const { return lowest_; }
  int64_t highest() const { return highest_; }
  float step() const { return (high_ - low_) / static_cast<float>(highest_ - lowest_); }

  // One number, in double precision. The level may lie outside the dtype's.
  int64_t LevelOf(float value) const;
  float ValueOf(int64_t level) const;
  int32_t Clamped(int64_t level) const;

  // Whole tensors, in single precision. The levels are int32.
  Tensor Decode(const Tensor& levels) const;
  Tensor Encode(const Tensor& values) const;

  // Sets a call's outputs 1 and 2.
  void Report(Call& call) const;

 private:
  DType type_;
  float low_;
  float high_;
  int64_t lowest_;
  int64_t highest_;
};

// The nearest of `lowest` to `highest`, for any float. NaN gives the lowest.
int32_t Saturated(double whole, int64_t lowest, int64_t highest);

// A quantized tensor as int32, and back. The latter wraps.
Tensor WidenedLevels(const Tensor& levels);
void NarrowLevels(const Tensor& wide, Tensor& levels);

// For shape rules: the last two outputs are scalars, and the inputs from `first_bound` on have one
// element each.
void RangeShapes(Inference& c, int first_bound);

// Throws UNIMPLEMENTED unless the input or output has the one type that TensorFlow has a kernel
// for.
void RequireLevels(DType type, DType wanted);

}  // namespace ab
