#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "format/bytes/byte_reader.h"

namespace ab::mlir {

// The numbers of MLIR's bytecode. Throws INVALID_ARGUMENT at the end.
class Cursor : public ByteReader {
 public:
  explicit Cursor(std::string_view bytes) : ByteReader(bytes, "StableHLO") {}

  // The zeros at the bottom of the first byte count the bytes that follow.
  uint64_t Unsigned() {
    const uint8_t first = U8();
    const int more = std::countr_zero(first);
    uint64_t rest = 0;
    for (int i = 0; i < more; ++i) rest |= uint64_t{U8()} << 8 * i;
    return more == 8 ? rest : (rest << 8 | first) >> (more + 1);
  }

  int64_t Signed() {
    const uint64_t zigzag = Unsigned();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  struct Flagged {
    uint64_t value;
    bool flag;
  };
  Flagged WithFlag() {
    const uint64_t both = Unsigned();
    return {both >> 1, (both & 1) != 0};
  }

  // Of things that follow and take at least a byte each.
  size_t Count() { return Counted(Unsigned()); }
  size_t Counted(uint64_t count) const {
    Require(count <= remaining(), "{} items cannot be in the {} bytes that are left", count,
            remaining());
    return count;
  }

  std::string_view Blob() { return Take(Unsigned()); }
};

template <class List>
auto& At(List& list, uint64_t index, std::string_view what) {
  Require(index < list.size(), "there is no {} {}", what, index);
  return list[index];
}

}  // namespace ab::mlir
