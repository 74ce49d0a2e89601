// The Castagnoli checksum, which guards every byte of a checkpoint.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace ab {

// The checksum of whatever had the checksum `before`, followed by `bytes`.
uint32_t Crc32c(std::string_view bytes, uint32_t before = 0);
// The same without special instructions.
uint32_t PortableCrc32c(std::string_view bytes, uint32_t before = 0);

// The checksum of two runs of bytes together, from those of each.
uint32_t CombineCrc32c(uint32_t first, uint32_t second, uint64_t second_size);

// The form that files store, because checksumming data that holds its own checksum is weak.
constexpr uint32_t MaskCrc(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace ab
