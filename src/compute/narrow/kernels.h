// The tiles of a product in narrow numbers, for each way that a CPU has to multiply them.
//
// One instruction multiplies a word of 32 bits, which holds two or four of a row's elements, by as
// many weights in each lane, and adds the products to a sum of 32 bits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compute/narrow/bytes.h"
#include "compute/narrow/steps.h"

namespace ab::compute {

enum class NarrowType : uint8_t { kInt8, kInt16, kBFloat16 };

// Memory to fetch into the cache, a little with each word that a tile multiplies.
struct Upcoming {
  uintptr_t address = 0;  // It may run past an object's end.
  uintptr_t step = 0;
};

// For floats, an output is (sum + zero * offset + its row's total * middle) * scale * its row's
// scale + bias. For bytes, its steps are (sum + offset) * scale + bias.
struct alignas(64) ColumnFactors {
  PerColumn<float> scales;
  PerColumn<float> biases;
  PerColumn<int32_t> offsets;
  PerColumn<int32_t> middles;
};

// Where a strip's results go straight from the registers. Each pointer is at its first row and
// column.
struct StripOutput {
  const ColumnFactors* factors;
  const ByteGrid* grids = nullptr;  // One for each row.
  const int32_t* totals = nullptr;  // Likewise, for shifted weights.
  float* floats = nullptr;
  const float* residual = nullptr;  // Bytes have none.
  uint8_t* bytes = nullptr;
  int64_t stride;
  Activation activation;  // Only bounds apply to floats.
};

// Some rows times one panel of weights.
struct NarrowStrip {
  const uint32_t* rows;
  int64_t count;
  int64_t words;   // Of a row.
  int64_t stride;  // From one row to the next.
  int64_t plane;   // For rows that were widened, the distance to their odd bytes.
  int64_t columns;
  const uint32_t* weights;  // For each word of a row, those of all the panel's vectors.
  const int32_t* initial;   // What each row's sums begin with. May be null.
  int32_t* sums;            // A panel's width for each row.
  Upcoming* upcoming;       // It is moved on.
  bool adds = false;        // To what `sums` holds.
  // Floats at the first row and column, which the sums will go to or be added to. Their lines are
  // fetched meanwhile. Either may be null.
  std::array<const float*, 2> awaited{};
  int64_t awaited_stride = 0;
  const StripOutput* out = nullptr;
};

// A word that was taken out of a row, as two pairs of 16-bit numbers.
struct Outlier {
  int32_t word;
  int32_t row;
  uint32_t even;
  uint32_t odd;
};

// Without an instruction for four bytes, x86 multiplies two at a time into 16 bits. That saturates
// if they are both large, which in a network's activations few are. Those outliers are taken out
// and added alone, so the sums are exact.
//
// One operand must be unsigned. After a ReLU that is the row. A row of both signs is centred on its
// zero, and the weights are raised by 128.
struct BytePairs {
  // Sets `word` to the place among all the words. Returns their number, or more than fit.
  int64_t (*find_outliers)(std::span<const uint32_t> words, std::optional<uint8_t> centre,
                           std::span<Outlier> outliers);
  void (*add_outliers)(const NarrowStrip& strip, std::span<const Outlier> outliers, int first_row);
  // Also sets what each row's sums must begin with.
  void (*centre)(std::span<uint32_t> rows, uint8_t centre, std::span<int32_t> initial);
  void (*multiply_centred)(const NarrowStrip& strip);
};

// Numbers of 16 bits never saturate, and are a fifth slower.
struct WideNumbers {
  // Moves each word's odd bytes to the same place after the last word.
  void (*widen)(std::span<uint32_t> words);
  void (*multiply_widened)(const NarrowStrip& strip);
  // The weights have 16 bits too.
  void (*multiply_shorts)(const NarrowStrip& strip);
};

struct NarrowKernels {
  std::string_view name;
  NarrowType type;
  int lanes;
  int panel_width;
  double speed;  // Of its tiles, where that of float32's is 1.
  void (*multiply)(const NarrowStrip& strip);
  // With these, `multiply` takes no outliers, or is null.
  const WideNumbers* wide = nullptr;
  const BytePairs* pairs = nullptr;
  void (*to_bfloat16)(const float* values, int64_t count, uint16_t* out) = nullptr;
  // RoughSoftmaxTerms and that, in one pass. It fills the last word up with zero.
  float (*terms_to_bfloat16)(const float* scores, int64_t count, uint16_t* out) = nullptr;
  // With `out` and no `initial`. Either may be null.
  void (*multiply_to_floats)(const NarrowStrip& strip) = nullptr;
  void (*multiply_to_bytes)(const NarrowStrip& strip) = nullptr;
  int lowers_rows_by = 0;  // 128 where `multiply` takes the rows' bytes to have signs.

  int element_bytes() const { return type == NarrowType::kInt8 ? 1 : 2; }
};

// Those that this CPU runs, the fastest first. There are always some for int8, and all of them give
// the same sums.
std::vector<const NarrowKernels*> NarrowKernelsFor(NarrowType type);

}  // namespace ab::compute
