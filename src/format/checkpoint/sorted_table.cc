// LevelDB's table format. Fixed-size numbers are little-endian.
//
//   file     data block*, metaindex block, index block, footer
//   footer   metaindex handle, index handle, zeros up to 40 bytes, u64 magic
//   handle   varint offset, varint size of the contents
//   block    contents, u8 compression, u32 masked CRC32C of both
//   contents entry*, u32 offset of each entry that shares nothing, u32 count of those offsets
//   entry    varints: bytes shared with the last key, other key bytes, value bytes; then the bytes
//
// The index block maps a key that is at least each data block's last to that block's handle.
#include "format/checkpoint/sorted_table.h"

#include <snappy.h>

#include <algorithm>

#include "format/bytes/crc32c.h"
#include "format/bytes/damage.h"
#include "format/bytes/wire.h"

namespace ab {
namespace {

// A fuzzer cannot guess a checksum, but whoever makes a harmful file can compute it.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool kIsFuzzing = true;
#else
constexpr bool kIsFuzzing = false;
#endif

constexpr uint64_t kTableMagic = 0xdb4775248b80fb57;
constexpr int64_t kHandlesBytes = 40;
constexpr int64_t kFooterBytes = kHandlesBytes + sizeof kTableMagic;
constexpr int64_t kTrailerBytes = 5;
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;

using Visitor = FunctionRef<void(std::string_view, std::string_view)>;

std::string Uncompress(std::string_view bytes) {
  std::string plain;
  // Validating first keeps a false length from being allocated.
  Require(snappy::IsValidCompressedBuffer(bytes.data(), bytes.size()) &&
              snappy::Uncompress(bytes.data(), bytes.size(), &plain),
          "a block does not decompress");
  return plain;
}

void ForEachInBlock(std::string_view block, Visitor visit) {
  Require(block.size() >= 4, "a block is too short");
  std::string_view tail = block.substr(block.size() - 4);
  const uint64_t restart_bytes = 4 * (uint64_t{TakeFixed<uint32_t>(tail)} + 1);
  Require(restart_bytes <= block.size(), "a block is too short");
  block.remove_suffix(restart_bytes);
  std::string key;
  while (!block.empty()) {
    const uint64_t shared = TakeVarint(block);
    const uint64_t unshared = TakeVarint(block);
    const uint64_t value_size = TakeVarint(block);
    Require(shared <= key.size(), "a key shares more than the one before it has");
    key.resize(shared);
    key += TakeBytes(block, unshared);
    visit(key, TakeBytes(block, value_size));
  }
}

class BlockWriter {
 public:
  explicit BlockWriter(AtomicFile& file) : file_(file) {}

  size_t size() const { return entries_.size(); }

  // `key` must stay valid until the next call.
  void Add(std::string_view key, std::string_view value) {
    constexpr int kRestartInterval = 16;
    if (count_++ % kRestartInterval == 0) {
      if (count_ > 1) AppendFixed(restarts_, static_cast<uint32_t>(entries_.size()));
      last_key_ = {};
    }
    const size_t shared = std::ranges::mismatch(key, last_key_).in1 - key.begin();
    AppendVarint(entries_, shared);
    AppendVarint(entries_, key.size() - shared);
    AppendVarint(entries_, value.size());
    entries_ += key.substr(shared);
    entries_ += value;
    last_key_ = key;
  }

  // Writes the block, returns its handle and starts another.
  std::string Finish() {
    std::string block = std::exchange(entries_, {});
    AppendFixed(block, uint32_t{0});  // Even an empty block has its first restart.
    block += restarts_;
    AppendFixed(block, static_cast<uint32_t>(1 + restarts_.size() / 4));
    std::string handle;
    AppendVarint(handle, file_.size());
    AppendVarint(handle, block.size());
    block += kUncompressed;
    AppendFixed(block, MaskCrc(Crc32c(block)));
    file_.Append(block);
    restarts_.clear();
    count_ = 0;
    return handle;
  }

 private:
  AtomicFile& file_;
  std::string entries_;
  std::string restarts_;
  std::string_view last_key_;
  int64_t count_ = 0;
};

}  // namespace

TableReader::TableReader(const Path& path) : file_(path) {
  RefuseGitLfsPointer(file_.path(), file_.ReadAt(0, std::min(file_.size(), kFooterBytes)));
  Decoding(file_.path(), [&] {
    Require(file_.size() >= kFooterBytes, "{} bytes are too few for a checkpoint", file_.size());
    const std::string footer = file_.ReadAt(file_.size() - kFooterBytes, kFooterBytes);
    std::string_view rest = footer;
    std::string_view handles = TakeBytes(rest, kHandlesBytes);
    Require(TakeFixed<uint64_t>(rest) == kTableMagic, "it does not end as a checkpoint does");
    TakeVarint(handles);  // The metaindex block is always empty.
    TakeVarint(handles);
    ForEachInBlock(ReadBlock(handles), [&](std::string_view key, std::string_view handle) {
      blocks_.emplace(key, handle);
    });
  });
}

std::string TableReader::ReadBlock(std::string_view handle) const {
  const uint64_t offset = TakeVarint(handle);
  const uint64_t size = TakeVarint(handle);
  Require(std::cmp_less_equal(std::max(offset, size), file_.size()), "a block lies past its end");
  std::string block = file_.ReadAt(offset, size + kTrailerBytes);
  std::string_view rest = block;
  const uint32_t crc = MaskCrc(Crc32c(TakeBytes(rest, size + 1)));
  Require(TakeFixed<uint32_t>(rest) == crc || kIsFuzzing,
          "the block at offset {} fails its checksum", offset);
  const char compression = block[size];
  block.resize(size);
  if (compression == kSnappy) return Uncompress(block);
  Require(compression == kUncompressed, "a block is compressed in an unknown way");
  return block;
}

std::optional<std::string> TableReader::Find(std::string_view key) const {
  const auto block = blocks_.lower_bound(key);
  std::optional<std::string> found;
  if (block == blocks_.end()) return found;
  Decoding(path(), [&] {
    ForEachInBlock(ReadBlock(block->second), [&](std::string_view each, std::string_view value) {
      if (each == key) found = value;
    });
  });
  return found;
}

void TableReader::ForEach(Visitor visit) const {
  Decoding(path(), [&] {
    for (const auto& block : blocks_) ForEachInBlock(ReadBlock(block.second), visit);
  });
}

void WriteTable(const Path& path, const std::map<std::string, std::string>& entries) {
  constexpr size_t kBlockBytes = size_t{1} << 16;
  AtomicFile file(path);
  BlockWriter data(file);
  BlockWriter index(file);
  size_t left = entries.size();
  for (const auto& [key, value] : entries) {
    data.Add(key, value);
    if (--left == 0 || data.size() >= kBlockBytes) index.Add(key, data.Finish());
  }
  std::string footer = BlockWriter(file).Finish();
  footer += index.Finish();
  footer.resize(kHandlesBytes);
  AppendFixed(footer, kTableMagic);
  file.Append(footer);
  file.Commit();
}

}  // namespace ab
