// The parts of a product in narrow numbers that are compiled for each instruction set.
//
// One instruction multiplies a word of 32 bits, which holds two or four of a row's elements, by as
// many weights in each lane, and adds the products to a sum of 32 bits.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compute/simd/epilogue.h"

namespace ab::compute {

enum class NarrowType : uint8_t { kInt8, kBFloat16 };

// Both are NaN if a value is not finite.
struct ValueRange {
  float least = 0;
  float greatest = 0;
};

// A byte n stands for (n - zero) * scale. It means nothing for bfloat16.
struct ByteGrid {
  float scale = 1;
  int32_t zero = 0;
};

// Some rows times one panel of weights.
struct NarrowStrip {
  int64_t rows;
  const uint32_t* const* starts;      // Of each row.
  const ByteGrid* grids;              // Of each row.
  std::span<const int64_t> segments;  // Where a row's runs of words begin, from its start.
  int64_t segment_words;
  int64_t columns;
  const std::byte* weights;       // For each word of a row, those of all the panel's vectors.
  const std::byte* next_weights;  // A panel to fetch into the cache meanwhile.
  const float* weight_scales;     // These two are padded to whole vectors.
  const int32_t* weight_sums;
  Destination out;  // Of its activation, only bounds and rounding are applied.
};

struct NarrowKernels {
  std::string_view name;
  NarrowType type;
  int word_elements;
  int lanes;
  int panel_width;
  double speed;  // Of its tiles, where that of float32's is 1.

  // The range includes zero.
  ValueRange (*measure)(const float* values, int64_t count);
  // It fills the last word up.
  void (*narrow)(const float* values, int64_t count, ByteGrid grid, uint32_t* words);
  void (*multiply)(const NarrowStrip& strip);
};

// Those that this CPU runs faster than float32, the fastest first. All for int8 give the same bits.
std::vector<const NarrowKernels*> NarrowKernelsFor(NarrowType type);

}  // namespace ab::compute
