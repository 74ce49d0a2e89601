// What the source files of the two checkpoint formats share.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/checkpoint/checkpoint.h"
#include "format/proto/generated.h"
#include "format/schema/checkpoint.pb.h"

namespace ab {

// The version of both formats that we read and write.
inline constexpr int kCheckpointVersion = 1;

// Throws UNIMPLEMENTED if the file asks for a later reader.
void CheckVersion(const schema::VersionDef& version, const std::string& path);

TensorSlice SliceFromProto(const schema::TensorSliceProto& proto, const Shape& whole);
void SliceToProto(const TensorSlice& slice, schema::TensorSliceProto* proto);

// Throws INVALID_ARGUMENT unless the tensors can share a checkpoint.
void CheckSavable(std::span<const NamedTensor> tensors);

std::unique_ptr<Checkpoint> OpenV1Checkpoint(const Path& pattern, const std::vector<Path>& paths);
std::unique_ptr<Checkpoint> OpenV2Checkpoint(const Path& prefix);

// What a V2 index file holds. A partitioned tensor has an entry that lists its slices, and each
// slice has its own under its SliceKey.
struct BundleIndex {
  schema::BundleHeaderProto header;
  std::map<std::string, schema::BundleEntryProto> entries;
};

BundleIndex ReadBundleIndex(const Path& prefix);

Path IndexPath(const Path& prefix);
Path ShardPath(const Path& prefix, int shard, int num_shards);

// A V2 string tensor is each length as a varint, the masked checksum of the lengths, and then all
// the characters. This gives that checksum, unmasked. The entry's goes on from it.
uint32_t CrcOfLengths(const Tensor& strings);

}  // namespace ab
