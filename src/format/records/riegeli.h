// Riegeli/records, the container of a chunked protobuf. Numbers are little-endian.
//
//   file    chunks, the first a signature, with a block header of 24 bytes at every 64 KiB
//   chunk   u64 hash of the next 32 bytes, u64 size of the data, u64 hash of the data, u8 type,
//           u56 records, u64 size of all records; the data; padding
//   data    u8 compression, varint size of the sizes, the sizes as varints, the records
//
// If there is compression, the sizes and the records each are a varint size and a stream.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/memory.h"

namespace ab {

class RiegeliRecords {
 public:
  struct Record {
    uint64_t position;  // Its chunk's offset in the file, plus its place in the chunk.
    std::string_view bytes;
  };

  // Throws INVALID_ARGUMENT if the file is damaged, and UNIMPLEMENTED for transposed chunks and for
  // any compression but Brotli.
  explicit RiegeliRecords(const InputFile& file);

  // In the file's order. They last as long as this does.
  const std::vector<Record>& records() const { return records_; }

 private:
  void AddRecords(uint64_t position, uint64_t count, AlignedArray<char> data);
  std::string_view Expanded(char compression, std::string_view bytes);

  std::vector<AlignedArray<char>> storage_;
  std::vector<Record> records_;
};

// HighwayHash, with the format's key.
uint64_t RiegeliHash(std::string_view bytes);

}  // namespace ab
