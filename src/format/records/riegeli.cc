#include "format/records/riegeli.h"

#include <brotli/decode.h>
#include <highwayhash/highwayhash.h>

#include <algorithm>
#include <array>

#include "format/bytes/wire.h"

namespace ab {
namespace {

constexpr int64_t kBlockBytes = 1 << 16;
constexpr int64_t kBlockHeaderBytes = 24;
constexpr size_t kChunkHeaderBytes = 40;

// Fills `out` from `at` on, passing over block headers, and returns where it ended.
int64_t ReadBetweenHeaders(const InputFile& file, int64_t at, std::span<char> out) {
  while (!out.empty()) {
    if (at % kBlockBytes == 0) at += kBlockHeaderBytes;
    const int64_t count = std::min(std::ssize(out), kBlockBytes - at % kBlockBytes);
    file.ReadAt(at, std::as_writable_bytes(out.first(count)));
    at += count;
    out = out.subspan(count);
  }
  return at;
}

// A chunk is padded to a byte for each of its records, and to end outside a block header.
int64_t LeastEndOfChunk(int64_t start, int64_t records) {
  const int64_t end = start + records;
  const int64_t in_block = end % kBlockBytes;
  return in_block == 0 ? end : end + std::max<int64_t>(kBlockHeaderBytes + 1 - in_block, 0);
}

}  // namespace

RiegeliRecords::RiegeliRecords(const InputFile& file) {
  for (int64_t start = 0; start < file.size();) {
    std::array<char, kChunkHeaderBytes> header_bytes{};
    const int64_t data_start = ReadBetweenHeaders(file, start, header_bytes);
    std::string_view header(header_bytes.data(), header_bytes.size());
    const auto header_hash = TakeFixed<uint64_t>(header);
    Require(header_hash == RiegeliHash(header), "the header at byte {} fails its checksum", start);
    const auto size = TakeFixed<int64_t>(header);
    const auto data_hash = TakeFixed<uint64_t>(header);
    const char type = header.front();
    const auto count = static_cast<int64_t>(TakeFixed<uint64_t>(header) >> 8);
    Require(start > 0 || type == 's', "it does not begin with Riegeli's signature");
    file.RequireRange(data_start, size);
    file.RequireRange(start, count);

    AlignedArray<char> data(size);
    const int64_t end = ReadBetweenHeaders(file, data_start, {data.data(), data.size()});
    Require(data_hash == RiegeliHash({data.data(), data.size()}),
            "the chunk at byte {} fails its checksum", start);
    if (type == 'r') {
      AddRecords(start, count, std::move(data));
    } else if (count > 0) {
      throw Unimplemented("'{}' has transposed chunks. Write it with Riegeli's default options.",
                          file.path());
    }
    start = std::max(end, LeastEndOfChunk(start, count));
  }
}

void RiegeliRecords::AddRecords(uint64_t position, uint64_t count, AlignedArray<char> data) {
  std::string_view rest(data.data(), data.size());
  const char compression = TakeFixed<char>(rest);
  const uint64_t size_of_sizes = TakeVarint(rest);
  std::string_view sizes = Expanded(compression, TakeBytes(rest, size_of_sizes));
  std::string_view values = Expanded(compression, rest);
  if (compression == 0) storage_.push_back(std::move(data));
  for (uint64_t i = 0; i < count; ++i)
    records_.push_back({position + i, TakeBytes(values, TakeVarint(sizes))});
  Require(sizes.empty() && values.empty(), "the chunk at byte {} has more than its records",
          position);
}

std::string_view RiegeliRecords::Expanded(char compression, std::string_view bytes) {
  if (compression == 0) return bytes;
  if (compression != 'b') {
    throw Unimplemented(
        "the model's file is compressed, but not with Brotli. Write it with Riegeli's default "
        "options.");
  }
  size_t size = TakeVarint(bytes);
  // Pages that the stream does not fill are never touched, so a false size costs nothing.
  AlignedArray<char>& out = storage_.emplace_back(size);
  const BrotliDecoderResult result =
      BrotliDecoderDecompress(bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()), &size,
                              reinterpret_cast<uint8_t*>(out.data()));
  Require(result == BROTLI_DECODER_RESULT_SUCCESS && size == out.size(),
          "a chunk cannot be decompressed");
  return {out.data(), size};
}

uint64_t RiegeliHash(std::string_view bytes) {
  using namespace highwayhash;
  // "Riegeli/records\n", twice.
  alignas(32) const HHKey key = {0x2f696c6567656952, 0x0a7364726f636572, 0x2f696c6567656952,
                                 0x0a7364726f636572};
  HHStateT<HH_TARGET> state(key);
  HHResult64 hash = 0;
  HighwayHashT(&state, bytes.data(), bytes.size(), &hash);
  return hash;
}

}  // namespace ab
