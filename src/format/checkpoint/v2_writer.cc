// A checkpoint is several files and a rename replaces only one, so the usual "write, then rename"
// has a moment when the old index stands beside the new data. The way round is that the index
// gives the count of data files, N, and their names end in "-of-N". To replace a checkpoint:
//
//   1. Write the new data files under temporary names.
//   2. Link them as "-of-M" too, for an M that neither checkpoint uses.
//   3. Replace the index by one that says M. This is the moment of the switch.
//   4. Rename the data files to "-of-N", which no index now refers to.
//   5. Replace the index by one that says N.
//   6. Remove the "-of-M" links, and what is left of the old checkpoint and of killed writers.
//
// Each step is on disk before the next starts. Readers open only the data files that entries point
// into, so every state is a valid checkpoint, for TensorFlow too. A new prefix needs 1, 4 and 5.
#include <set>

#include "base/file.h"
#include "format/bytes/crc32c.h"
#include "format/bytes/wire.h"
#include "format/checkpoint/formats.h"
#include "format/checkpoint/sorted_table.h"

namespace ab {
namespace {

using Entries = std::map<std::string, schema::BundleEntryProto>;

void WriteIndex(const Path& prefix, const Entries& entries, int num_shards) {
  schema::BundleHeaderProto header;
  header.set_num_shards(num_shards);
  header.mutable_version()->set_producer(kCheckpointVersion);
  std::map<std::string, std::string> table = {{"", Serialize(header)}};
  for (const auto& [key, entry] : entries) table[key] = Serialize(entry);
  WriteTable(IndexPath(prefix), table);
}

// The data files that a checkpoint uses.
std::set<std::string> ShardsOf(const Path& prefix, const BundleIndex& index) {
  std::set<std::string> paths;
  for (const auto& [key, entry] : index.entries) {
    if (entry.slices().empty()) {
      paths.insert(ShardPath(prefix, entry.shard_id(), index.header.num_shards()).text());
    }
  }
  return paths;
}

// Nothing if there is no checkpoint to preserve.
std::optional<BundleIndex> ReadOldIndex(const Path& prefix) try {
  if (!IsV2Checkpoint(prefix)) return std::nullopt;
  return ReadBundleIndex(prefix);
} catch (const Error& error) {
  if (error.code() != Code::kDataLoss && error.code() != Code::kUnimplemented) throw;
  return std::nullopt;
}

// Steps 2 to 6, for the data files `staged`.
void Install(const Path& prefix, const Entries& entries, const std::vector<Path>& staged,
             const StepObserver& after_step) {
  const auto step = [&] {
    if (after_step) after_step();
  };
  const Path folder = prefix.Parent();
  const os::File lock = LockFolder(folder);
  const int count = static_cast<int>(staged.size());
  const int num_shards = std::max(count, 1);
  std::set<std::string> obsolete;
  step();
  if (const std::optional<BundleIndex> old = ReadOldIndex(prefix)) {
    obsolete = ShardsOf(prefix, *old);
    const int interim = num_shards + (old->header.num_shards() == num_shards + 1 ? 2 : 1);
    for (int i = 0; i < count; ++i) {
      const Path link = ShardPath(prefix, i, interim);
      obsolete.insert(link.text());
      LinkFile(staged[i], link);
      step();
    }
    SyncFolder(folder);
    WriteIndex(prefix, entries, interim);
    step();
  }
  for (int i = 0; i < count; ++i) {
    const Path path = ShardPath(prefix, i, num_shards);
    RenameFile(staged[i], path);
    obsolete.erase(path.text());
    step();
  }
  SyncFolder(folder);
  WriteIndex(prefix, entries, num_shards);
  step();
  for (const std::string& path : obsolete) {
    TryRemove(prefix.Other(path));
    step();
  }
  RemoveAbandonedFiles(prefix + ".");
}

// Returns the checksum for the tensor's entry.
uint32_t AppendTensor(const Tensor& tensor, AtomicFile& file) {
  if (tensor.dtype() != DType::kString) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size());
    file.Append(bytes);
    return Crc32c(bytes);
  }
  std::string lengths;
  for (const String& text : tensor.values<String>()) AppendVarint(lengths, text.size());
  file.Append(lengths);
  uint32_t crc = CrcOfLengths(tensor);
  const auto append = [&](std::string_view bytes) {
    file.Append(bytes);
    crc = Crc32c(bytes, crc);
  };
  std::string checksum;
  AppendFixed(checksum, MaskCrc(crc));
  append(checksum);
  for (const String& text : tensor.values<String>()) append(text);
  return crc;
}

void Describe(DType dtype, const Shape& shape, schema::BundleEntryProto& entry) {
  entry.set_dtype(ToProto(dtype));
  entry.clear_shape();
  ToProto(shape, entry.mutable_shape());
}

// Only a partitioned tensor may be in several of the checkpoints that are merged.
void MergeEntry(const std::string& key, const schema::BundleEntryProto& entry, Entries& entries) {
  const auto [at, is_new] = entries.emplace(key, entry);
  if (is_new) return;
  schema::BundleEntryProto& merged = at->second;
  Require(key[0] != '\0', "two of the checkpoints hold the same slice of a tensor");
  Require(!entry.slices().empty() && !merged.slices().empty(), "two of the checkpoints hold '{}'",
          key);
  const Shape shape = FromProto(entry.shape());
  Require(entry.dtype() == merged.dtype() && shape == FromProto(merged.shape()),
          "the checkpoints disagree on the dtype or the shape of '{}'", key);
  for (const auto& added : entry.slices()) {
    const TensorSlice slice = SliceFromProto(added, shape);
    for (const auto& other : merged.slices()) {
      Require(Intersect(slice, SliceFromProto(other, shape)).shape().num_elements() == 0,
              "two of the checkpoints hold a part of the slice '{}' of '{}'", slice, key);
    }
    *merged.add_slices() = added;
  }
}

}  // namespace

void WriteCheckpoint(const Path& prefix, std::span<const NamedTensor> tensors,
                     const StepObserver& after_step) {
  CheckSavable(tensors);
  CreateFolders(prefix.Parent());
  AtomicFile data(prefix + ".staged");
  Entries entries;
  for (const auto& [name, value, slice] : tensors) {
    const bool is_part = slice && !slice->is_whole();
    if (is_part) {
      Describe(value.dtype(), slice->whole, entries[name]);
      SliceToProto(*slice, entries[name].add_slices());
    }
    schema::BundleEntryProto& entry = entries[is_part ? SliceKey(name, *slice) : name];
    Describe(value.dtype(), value.shape(), entry);
    entry.set_offset(data.size());
    entry.set_crc32c(MaskCrc(AppendTensor(value, data)));
    entry.set_size(data.size() - entry.offset());
  }
  Install(prefix, entries, {data.Stage()}, after_step);
}

void MergeCheckpoints(std::span<const Path> sources, const Path& prefix,
                      const StepObserver& after_step) {
  Entries entries;
  std::vector<Path> shards;
  std::vector<Path> spent;  // The sources' indexes. The destination may be a source too.
  for (const Path& source : sources) {
    BundleIndex index = ReadBundleIndex(source);
    if (!IsSameFile(IndexPath(source), IndexPath(prefix))) spent.push_back(IndexPath(source));
    std::map<int, int> new_ids;
    for (auto& [key, entry] : index.entries) {
      if (entry.slices().empty()) {
        const auto [id, is_new] = new_ids.emplace(entry.shard_id(), shards.size());
        if (is_new) {
          shards.push_back(ShardPath(source, entry.shard_id(), index.header.num_shards()));
          // Opening it finds a missing file before anything has been moved.
          const InputFile is_there(shards.back());
        }
        entry.set_shard_id(id->second);
      }
      MergeEntry(key, entry, entries);
    }
  }
  if (spent.empty()) return;
  CreateFolders(prefix.Parent());
  Install(prefix, entries, shards, after_step);
  for (const Path& path : spent) TryRemove(path);
}

}  // namespace ab
