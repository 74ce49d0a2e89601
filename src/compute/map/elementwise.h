// Elementwise work on arrays of any type. A Loop computes one stretch of elements; Elementwise cuts
// broadcast arrays into such stretches and spreads them over threads.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/small_vector.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace ab::compute {

inline constexpr int kMaxOperands = 3;
using Operands = std::array<const void*, kMaxOperands>;

// `count` consecutive results, at least one, and their operands. `out` may be one of those.
struct Stretch {
  Operands in;
  void* out;
  int64_t count;
  unsigned repeated = 0;  // Bit i: operand i is one element, which serves every result.

  template <class T>
  const T* operand(int i) const {
    return static_cast<const T*>(in[i]);
  }
  // From one element of operand i to the next: 0 or 1.
  int64_t step(int i) const { return ~repeated >> i & 1; }
};

struct Loop {
  using Function = void (*)(const Stretch&);

  Function run = nullptr;  // On the calling thread.
  float cycles = 1;        // Roughly, for one element.
};

// A loop planned for one set of shapes.
class Elementwise {
 public:
  struct Array {
    DType dtype;
    Shape shape;
  };

  // The inputs must broadcast to the output, which must not be empty.
  Elementwise(Loop loop, std::span<const Array> inputs, const Array& output);

  void Run(const Operands& in, void* out) const {
    // Named one by one, the pointers stay in registers. A copy of the array would stall on them.
    const Stretch whole{{in[0], in[1], in[2]}, out, size_, repeated_};
    if (is_one_call_) return loop_.run(whole);
    RunInParts(whole.in, out);
  }

 private:
  struct Axis {
    int64_t size;
    std::array<int64_t, kMaxOperands> strides;  // In bytes; zero where an operand is broadcast.
  };
  class Cursor;

  void CollapseAxes(std::span<const Array> inputs, const Shape& shape);
  void PlanTiles();
  void RunInParts(const Operands& in, void* out) const;
  void RunRows(Cursor& cursor, std::byte* out, int64_t count) const;
  void RunTiles(Cursor& cursor, std::byte* out, int64_t rows) const;

  Loop loop_;
  int64_t size_;
  unsigned repeated_ = 0;
  bool is_one_call_ = false;
  // Rows too short to repay a call are taken this many at a time, or else it is zero. The operands
  // whose bits are in `tiled_` are then written out in full for those rows.
  int64_t tile_rows_ = 0;
  unsigned tiled_ = 0;
  std::array<DType, kMaxOperands> dtypes_{};
  int64_t out_element_size_;
  SmallVector<Axis, 3> axes_;  // Innermost first. No two neighbours broadcast alike.
};

}  // namespace ab::compute
