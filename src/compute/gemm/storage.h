// Weights that lose nothing in fewer bits are packed so, whatever file they came from. That saves
// memory and the time to fetch them, and changes no result.
#pragma once

#include <cstdint>

#include "compute/simd/matrix.h"
#include "compute/simd/range.h"

namespace ab::compute {

// With kNibbles, each kNibbleRows rows of a panel are a row of scales, and then rows of words that
// hold eight whole numbers each, from -8 to 7.
enum class Storage : uint8_t { kFloat, kHalf, kBFloat16, kNibbles };
inline constexpr int kStorages = 4;
inline constexpr int64_t kNibbleRows = 32;

inline int64_t BytesIn(Storage storage, int64_t elements) {
  return storage == Storage::kNibbles ? elements / 8 * 5
                                      : elements * (storage == Storage::kFloat ? 4 : 2);
}

// The rest are not for kFloat.

// Whether the storage gives each element back exactly. It stops at the first that says no.
bool FitsStorage(Storage storage, const Matrix<float>& matrix);

// These take some rows of a panel whose width is whole vectors, and the floats of just those rows.
// Nibbles are stored kNibbleRows at a time.
void ToStorage(Storage storage, const float* floats, Range rows, int64_t width, void* panel);
void FromStorage(Storage storage, const void* panel, Range rows, int64_t width, float* floats);

}  // namespace ab::compute
