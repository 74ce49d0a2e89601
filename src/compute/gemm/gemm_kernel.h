// The parts of GEMM, for the algorithms that are built on it. From the inside out:
//
//   tile    up to kTileRows rows of one panel, summed in registers
//   strip   all of a block's tiles in one panel, which stays in cache meanwhile
//   block   the rows and columns that one thread takes at a time
//
// The left operand is read where it lies, one broadcast element at a time. That spares packing the
// activations, and lets a convolution give its rows as pointers into the image.
#pragma once

#include <array>
#include <cstdint>

#include "base/function_ref.h"
#include "compute/gemm/gemm.h"
#include "compute/simd/range.h"

namespace ab::compute {

inline constexpr int kTileRows = 6;

// The rows of a left operand. Each is made of `segments` runs of `length` contiguous elements.
struct LeftRows {
  int64_t count = 0;
  int64_t length = 0;
  int64_t stride = 0;
  // Without a table there is one segment, and row r begins at data + r * stride.
  const float* data = nullptr;
  // With one, segment s of row r begins at table[s * stride + r].
  const float* const* table = nullptr;
  int64_t segments = 1;
  int64_t offset = 0;  // Is added to every beginning.
};

struct Strip {
  LeftRows a;
  const float* b;  // Each of its rows can be read to the end of its last vector.
  int64_t b_stride;
  int64_t columns;
  Destination out;
  bool accumulate;     // The sums begin with what `out` holds.
  const void* next_b;  // A packed panel to fetch into the cache meanwhile, or null.
  Storage next_storage = Storage::kFloat;
};

// What is compiled for each instruction set.
struct GemmKernels {
  int64_t lanes;
  int64_t panel_width;
  void (*multiply)(const Strip& strip);
  // Copies a matrix to rows that are `stride` apart, and fills them with zeros up to there.
  void (*pack)(const Matrix<float>& from, float* to, int64_t stride);

  // For one row and for two, of one segment: `columns` in several packed panels at once.
  struct Wide {
    int64_t columns;
    // By the Storage of `b`, which stands for the strip's. The stride is in bytes.
    std::array<void (*)(const Strip& strip, const void* b, int64_t panel_stride), kStorages>
        multiply;
  };
  std::array<Wide, 2> wide;

  // Rounds up to whole vectors, without a division.
  int64_t InVectors(int64_t columns) const { return (columns + lanes - 1) & -lanes; }
};

const GemmKernels& ActiveGemmKernels();

// The elements of one matrix in the layout of PackedMatrices, and how some of its rows get there.
int64_t PackedSize(int64_t rows, int64_t columns);
void PackRows(const Matrix<float>& values, int64_t first_row, int64_t all_rows, float* packed);

// Whether threads should divide the rows of a product with packed weights, and not its columns.
// Each then fetches only its part of the larger operand. But with enough rows to hide the weights'
// arrival, it is worth more that a core keeps the same rows from layer to layer.
inline bool SharesRows(int64_t rows, int64_t columns, int threads) {
  return rows > columns || rows >= int64_t{8} * kTileRows * threads;
}

// Cuts the product of `rows` rows with b into blocks and shares them among the threads.
// Each block stands for the same part of `products` products of that size.
void ForEachBlock(int64_t rows, const RightOperand& b, int64_t products,
                  FunctionRef<void(Range rows, Range columns)> block);

// Those columns of a * b, on this thread. They begin at a panel. `out` is at a's row 0 and b's
// column 0.
void MultiplyBlock(const LeftRows& a, const RightOperand& b, Range columns, const Destination& out);

}  // namespace ab::compute
