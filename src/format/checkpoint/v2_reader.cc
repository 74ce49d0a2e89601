// The files are read and never mapped, so that nothing done to them later can affect a tensor.

#include <mutex>

#include "base/file.h"
#include "base/os/pages.h"
#include "base/threads.h"
#include "format/bytes/crc32c.h"
#include "format/bytes/damage.h"
#include "format/bytes/raw_elements.h"
#include "format/bytes/wire.h"
#include "format/checkpoint/cached_tensor.h"
#include "format/checkpoint/formats.h"
#include "format/checkpoint/sorted_table.h"

namespace ab {
namespace {

// One thread's task. It is larger than a huge page, so that threads seldom fault on the same one.
constexpr int64_t kSegmentBytes = int64_t{4} << 20;
// One read, which is still in the L2 cache when it is checksummed. Two rounds of Crc32c's streams.
constexpr int64_t kChunkBytes = 192 << 10;

// Page faults cost more than the copy, and a fifth less when one call takes many. Only a hint.
void Prefault(std::span<std::byte> bytes) {
  constexpr size_t kWorthACall = 16 << 10;
  if (bytes.size() >= kWorthACall) os::HintWriting(bytes);
}

// A part of a tensor's bytes.
struct Segment {
  size_t piece;
  const InputFile* file;
  int64_t offset;
  std::span<std::byte> bytes;
  uint32_t crc = 0;

  void Read() {
    for (int64_t done = 0; done < std::ssize(bytes); done += kChunkBytes) {
      const auto chunk = bytes.subspan(done, std::min(kChunkBytes, std::ssize(bytes) - done));
      Prefault(chunk);
      file->ReadAt(offset + done, chunk);
      crc = Crc32c({reinterpret_cast<const char*>(chunk.data()), chunk.size()}, crc);
    }
  }
};

void ReadSegments(std::vector<Segment>& segments) {
  constexpr double kCyclesPerByte = 0.5;
  double bytes = 0;
  for (const Segment& segment : segments) bytes += static_cast<double>(segment.bytes.size());
  const ScopedThreadLimit limit(ThreadsFor(bytes * kCyclesPerByte));
  ParallelTasks(std::ssize(segments), [&](int64_t i) { segments[i].Read(); });
}

// Sets `crc` to the checksum that the entry should have.
Tensor DecodeStrings(std::string_view bytes, const Shape& shape, uint32_t& crc) {
  Require(std::cmp_less_equal(shape.num_elements(), bytes.size()),
          "{} bytes cannot hold the strings of shape {}", bytes.size(), shape);
  Tensor tensor(DType::kString, shape);
  std::string_view lengths = bytes;
  for (int64_t i = 0; i < tensor.size(); ++i) TakeVarint(bytes);
  const std::string_view checksummed = bytes;
  TakeFixed<uint32_t>(bytes);
  for (String& text : tensor.values<String>()) text.Assign(TakeBytes(bytes, TakeVarint(lengths)));
  crc = Crc32c(checksummed, CrcOfLengths(tensor));
  return tensor;
}

class V2Checkpoint final : public Checkpoint {
 public:
  explicit V2Checkpoint(const Path& prefix) : Checkpoint(prefix), index_(ReadBundleIndex(prefix)) {
    Decoding(IndexPath(prefix).text(), [&] {
      for (const auto& [key, entry] : index_.entries) {
        if (key[0] != '\0') AddTensor(key, entry);
      }
    });
  }

 private:
  void AddTensor(const std::string& name, const schema::BundleEntryProto& entry) {
    const DType dtype = FromProto(entry.dtype());
    const Shape shape = FromProto(entry.shape());
    if (entry.slices().empty()) AddSlice(name, dtype, TensorSlice::Whole(shape));
    for (const auto& slice : entry.slices()) AddSlice(name, dtype, SliceFromProto(slice, shape));
  }

  // The entry that says where the piece's bytes are.
  const schema::BundleEntryProto& Locate(const Piece& piece) const {
    const auto& [name, entry, slice] = piece;
    if (!IsPlain(entry->dtype) && entry->dtype != DType::kString) {
      throw Unimplemented("cannot read '{}': {} tensors are not supported in checkpoints", *name,
                          entry->dtype);
    }
    auto found = index_.entries.find(*name);
    if (!found->second.slices().empty()) found = index_.entries.find(SliceKey(*name, *slice));
    Decoding(IndexPath(path()).text(), [&] {
      Require(found != index_.entries.end(), "it lacks the slice '{}' of '{}'", *slice, *name);
      const int64_t size = CheckedMultiply(slice->shape().num_elements(), SizeOf(entry->dtype));
      Require(entry->dtype == DType::kString || found->second.size() == size,
              "it gives '{}' {} bytes, not {}", *name, found->second.size(), size);
    });
    return found->second;
  }

  // Opened on first use, since only those that hold a wanted tensor need to exist.
  const std::shared_ptr<const InputFile>& Shard(int id) const {
    const std::lock_guard lock(mutex_);
    if (const auto open = shards_.find(id); open != shards_.end()) return open->second;
    auto file = std::make_shared<InputFile>(ShardPath(path(), id, index_.header.num_shards()));
    RefuseGitLfsPointer(file->path(), file->ReadAt(0, std::min<int64_t>(file->size(), 32)));
    return shards_.emplace(id, std::move(file)).first->second;
  }

  std::optional<CachedTensor> AsCached(const Piece& piece) const {
    const schema::BundleEntryProto& place = Locate(piece);
    const DType dtype = piece.entry->dtype;
    if (!IsPlain(dtype) || dtype == DType::kBool || place.size() < WeightCache::kFewestBytes)
      return std::nullopt;
    return CachedTensor(Shard(place.shard_id()), place.offset(), place.crc32c(), dtype,
                        piece.slice->shape());
  }

  std::vector<Tensor> ReadPieces(std::span<const Piece> pieces) const override {
    const auto cache = uses_weight_cache() ? WeightCache::Current() : nullptr;
    if (!cache) return ReadFromFiles(pieces);
    std::vector<Tensor> tensors;
    for (const Piece& piece : pieces) {
      const std::optional<CachedTensor> cached = AsCached(piece);
      Tensor& tensor = tensors.emplace_back(cached ? cached->Find(*cache) : Tensor());
      if (tensor) continue;
      tensor = std::move(ReadFromFiles({&piece, 1}).front());
      if (Tensor mapped = cached ? cached->Store(*cache, tensor) : Tensor())
        tensor = std::move(mapped);
    }
    return tensors;
  }

  std::vector<Tensor> ReadFromFiles(std::span<const Piece> pieces) const {
    std::vector<Tensor> tensors(pieces.size());
    std::vector<const schema::BundleEntryProto*> places(pieces.size());
    std::vector<uint32_t> crcs(pieces.size());
    std::vector<Segment> segments;
    for (size_t i = 0; i < pieces.size(); ++i) {
      const schema::BundleEntryProto& place = *(places[i] = &Locate(pieces[i]));
      const InputFile& file = *Shard(place.shard_id());
      file.RequireRange(place.offset(), place.size());
      if (pieces[i].entry->dtype == DType::kString) {
        const std::string bytes = file.ReadAt(place.offset(), place.size());
        tensors[i] = Decoding(
            file.path(), [&] { return DecodeStrings(bytes, pieces[i].slice->shape(), crcs[i]); });
        continue;
      }
      tensors[i] = Tensor(pieces[i].entry->dtype, pieces[i].slice->shape());
      for (int64_t at = 0; at < place.size(); at += kSegmentBytes) {
        const size_t size = std::min(kSegmentBytes, place.size() - at);
        segments.push_back({i, &file, place.offset() + at, {tensors[i].bytes() + at, size}});
      }
    }

    ReadSegments(segments);
    for (const Segment& segment : segments) {
      crcs[segment.piece] = CombineCrc32c(crcs[segment.piece], segment.crc, segment.bytes.size());
    }
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (MaskCrc(crcs[i]) != places[i]->crc32c()) {
        throw DataLoss(
            "'{}' is damaged, or is not from the same save as its index: '{}' fails its checksum. "
            "Copy the checkpoint again.",
            Shard(places[i]->shard_id())->path(), *pieces[i].name);
      }
      NormalizeBools(tensors[i]);
      tensors[i].AllowShelving();
    }
    return tensors;
  }

  const BundleIndex index_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::shared_ptr<const InputFile>> shards_;
};

}  // namespace

Path IndexPath(const Path& prefix) { return prefix + ".index"; }

Path ShardPath(const Path& prefix, int shard, int num_shards) {
  return prefix + fmt::format(".data-{:05}-of-{:05}", shard, num_shards);
}

bool IsV2Checkpoint(const Path& prefix) { return PathExists(IndexPath(prefix)); }

uint32_t CrcOfLengths(const Tensor& strings) {
  std::string lengths;
  for (const String& text : strings.values<String>()) {
    if (text.size() <= UINT32_MAX) {
      AppendFixed(lengths, static_cast<uint32_t>(text.size()));
    } else {
      AppendFixed(lengths, uint64_t{text.size()});
    }
  }
  return Crc32c(lengths);
}

BundleIndex ReadBundleIndex(const Path& prefix) {
  const TableReader table(IndexPath(prefix));
  BundleIndex index;
  table.ForEach([&](std::string_view key, std::string_view value) {
    if (key.empty()) return ParseInto(index.header, value);
    schema::BundleEntryProto& entry = index.entries[std::string(key)];
    ParseInto(entry, value);
    Require(entry.shard_id() >= 0 && entry.shard_id() < index.header.num_shards(),
            "'{}' is in data file {} of {}", key, entry.shard_id(), index.header.num_shards());
  });
  CheckVersion(index.header.version(), table.path());
  if (index.header.big_endian()) {
    throw Unimplemented("'{}' is big-endian. Save it again on a little-endian machine.", prefix);
  }
  return index;
}

std::unique_ptr<Checkpoint> OpenV2Checkpoint(const Path& prefix) {
  return std::make_unique<V2Checkpoint>(prefix);
}

}  // namespace ab
