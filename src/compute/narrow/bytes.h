// Between floats and narrow numbers, and arithmetic on bytes. All of it runs on this thread, and
// what gives or takes bytes has the same results on every instruction set.
#pragma once

#include <array>
#include <cstdint>

#include "compute/simd/activation.h"
#include "compute/simd/matrix.h"

namespace ab::compute {

// A byte n stands for (n - zero) * scale.
struct ByteGrid {
  float scale = 1;
  int32_t zero = 0;

  friend bool operator==(const ByteGrid&, const ByteGrid&) = default;
};

// A rounding of at most 256 steps is stored as the steps above its least.
inline bool FitsBytes(const Rounding& r) {
  return r.least <= 0 && r.greatest >= 0 && r.greatest - r.least <= 255;
}
inline ByteGrid GridOf(const Rounding& r) { return {r.scale, static_cast<int32_t>(-r.least)}; }
inline Rounding RoundingTo(ByteGrid grid) {
  const auto zero = static_cast<float>(grid.zero);
  return {1 / grid.scale, -zero, 255 - zero, grid.scale};
}

struct Bytes {
  const uint8_t* data;
  ByteGrid grid;
};

// Of zero and some values. The mean is not finite if one of them is not.
struct Extent {
  float low = 0;
  float high = 0;
  float mean_size = 0;
};
Extent ExtentOf(const float* values, int64_t count);

// The finest that holds `count` values of that extent. Its scale is NaN if one is not finite.
//
// With `keeps_small`, it is up to a half coarser, towards how fine weights usually are. That adds
// little error, and leaves few of the large bytes that BytePairs is slow at.
ByteGrid GridFor(const Extent& extent, int64_t count, bool keeps_small);

// The same for numbers of 16 bits, whose zero is 0. They leave the other bits of a sum to the
// weights.
inline constexpr int32_t kMostShortSteps = 1 << 13;
ByteGrid ShortGridFor(const Extent& extent);
void ToShorts(const float* values, int64_t count, ByteGrid grid, int16_t* out);

void ToBytes(const float* values, int64_t count, const Rounding& rounding, uint8_t* out);
void FromBytes(Bytes bytes, int64_t count, float* out);
void AddBytes(Bytes a, Bytes b, int64_t count, const Rounding& rounding, uint8_t* out);
// Each row's bytes lie side by side.
void SumRows(const Matrix<uint8_t>& rows, int32_t* sums);

inline constexpr int kByteValues = 256;

// The table has an entry for each value of a byte.
void MapBytes(const uint8_t* in, int64_t count, const uint8_t* table, uint8_t* out);

// Its terms come from a table and are integers, so their sum is the same in any order.
class ByteSoftmax {
 public:
  explicit ByteSoftmax(double scale);
  void OfRow(const uint8_t* in, int64_t count, float* out) const;

 private:
  std::array<int32_t, kByteValues> terms_{};  // By the steps below the row's greatest.
};

}  // namespace ab::compute
