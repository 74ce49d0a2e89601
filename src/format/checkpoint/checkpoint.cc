// What both formats have in common: tensors are put together from the slices that were stored.
#include "format/checkpoint/checkpoint.h"

#include <ranges>

#include "base/file.h"
#include "base/text.h"
#include "format/checkpoint/formats.h"

namespace ab {
namespace {

int64_t CommonElements(const TensorSlice& a, const TensorSlice& b) {
  return Intersect(a, b).shape().num_elements();
}

// Slices never overlap, so counting elements tells whether they cover a request.
void AddToEntry(Checkpoint::Entry& entry, const std::string& name, DType dtype,
                const TensorSlice& slice) {
  if (entry.slices.empty()) entry = {dtype, slice.whole};
  Require(entry.dtype == dtype && entry.shape == slice.whole, "'{}' is both {}{} and {}{}", name,
          entry.dtype, entry.shape, dtype, slice.whole);
  for (const TensorSlice& other : entry.slices) {
    Require(!(slice.is_whole() && other.is_whole()), "'{}' is there twice", name);
    Require(CommonElements(slice, other) == 0, "the slices '{}' and '{}' of '{}' overlap", other,
            slice, name);
  }
  entry.slices.push_back(slice);
}

[[noreturn]] void ThrowNoCheckpoint(const Path& path) {
  throw NotFound(
      "there is no checkpoint at '{0}': neither '{0}.index' nor a V1 file of that name exists. "
      "Give the prefix that its files share, such as 'model/variables/variables'.",
      path);
}

}  // namespace

std::unique_ptr<Checkpoint> Checkpoint::Open(const Path& path) {
  if (IsV2Checkpoint(path)) return OpenV2Checkpoint(path);
  for (const std::string_view suffix : {".index", ".data-"}) {
    const Path prefix = path.Other(path.text().substr(0, path.text().rfind(suffix)));
    if (prefix.text() != path.text() && IsV2Checkpoint(prefix) && PathExists(path)) {
      throw DataLoss("'{}' is only one file of a checkpoint. Give the prefix '{}'.", path, prefix);
    }
  }
  std::vector<Path> paths = PathExists(path) ? std::vector{path} : MatchingPaths(path);
  std::erase_if(paths, IsFolder);
  if (paths.empty()) ThrowNoCheckpoint(path);
  return OpenV1Checkpoint(path, paths);
}

const Checkpoint::Entry& Checkpoint::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    throw NotFound("the checkpoint '{}' has no tensor '{}'. It has {}.", path_, name,
                   Choices(std::views::keys(entries_)));
  }
  return found->second;
}

void Checkpoint::AddSlice(const std::string& name, DType dtype, const TensorSlice& slice) {
  slice.Check();
  Require(SizeOf(dtype) != 0, "'{}' cannot have the type {}", name, dtype);
  AddToEntry(entries_[name], name, dtype, slice);
}

Tensor Checkpoint::Read(const std::string& name) const {
  const Request request{name};
  return std::move(Read({&request, 1}).front());
}

std::vector<Tensor> Checkpoint::Read(std::span<const Request> requests) const {
  struct Assembly {
    DType dtype;
    TensorSlice slice;
    std::vector<size_t> parts{};  // Indices of pieces.
  };
  std::vector<Assembly> assemblies;
  std::vector<Piece> pieces;
  std::map<const TensorSlice*, size_t> piece_of;  // So that no piece is read twice.
  assemblies.reserve(requests.size());
  for (const auto& [name, slice] : requests) {
    const Entry& stored = entry(name);
    Assembly assembly{stored.dtype, slice ? *slice : TensorSlice::Whole(stored.shape)};
    assembly.slice.Check();
    Require(assembly.slice.whole == stored.shape, "'{}' has the shape {} in '{}', not {}", name,
            stored.shape, path_, assembly.slice.whole);
    int64_t missing = assembly.slice.shape().num_elements();
    for (const TensorSlice& part : stored.slices) {
      const int64_t common = CommonElements(part, assembly.slice);
      if (common == 0) continue;
      missing -= common;
      const auto [at, is_new] = piece_of.emplace(&part, pieces.size());
      if (is_new) pieces.push_back({&name, &stored, &part});
      assembly.parts.push_back(at->second);
    }
    Require(missing == 0, "the slices of '{}' in '{}' leave out {} elements of '{}'", name, path_,
            missing, assembly.slice);
    assemblies.push_back(std::move(assembly));
  }

  const std::vector<Tensor> values = ReadPieces(pieces);
  std::vector<Tensor> tensors;
  tensors.reserve(requests.size());
  for (const auto& [dtype, slice, parts] : assemblies) {
    if (parts.size() == 1 && values[parts[0]].shape() == slice.shape()) {
      tensors.push_back(values[parts[0]]);
      continue;
    }
    Tensor& tensor = tensors.emplace_back(dtype, slice.shape());
    for (const size_t i : parts) CopyIntersection(values[i], *pieces[i].slice, tensor, slice);
  }
  return tensors;
}

void CheckVersion(const schema::VersionDef& version, const std::string& path) {
  if (version.min_consumer() > kCheckpointVersion) {
    throw Unimplemented("'{}' needs a reader of checkpoint version {}, and this one reads {}", path,
                        version.min_consumer(), kCheckpointVersion);
  }
}

TensorSlice SliceFromProto(const schema::TensorSliceProto& proto, const Shape& whole) {
  TensorSlice slice{whole};
  for (const auto& extent : proto.extent()) {
    slice.start.push_back(extent.start());
    slice.length.push_back(extent.has_length() ? extent.length() : TensorSlice::kAll);
  }
  slice.Check();
  return slice;
}

void SliceToProto(const TensorSlice& slice, schema::TensorSliceProto* proto) {
  for (int i = 0; i < slice.whole.rank(); ++i) {
    schema::TensorSliceProto::Extent* extent = proto->add_extent();
    if (slice.length[i] == TensorSlice::kAll) continue;
    extent->set_start(slice.start[i]);
    extent->set_length(slice.length[i]);
  }
}

void CheckSavable(std::span<const NamedTensor> tensors) {
  std::map<std::string, Checkpoint::Entry> entries;
  for (const auto& [name, value, slice] : tensors) {
    Require(!name.empty() && name[0] != '\0', "a name cannot be empty or start with NUL");
    if (!IsPlain(value.dtype()) && value.dtype() != DType::kString) {
      throw Unimplemented("cannot save '{}': {} tensors are not supported in checkpoints", name,
                          value.dtype());
    }
    if (slice) {
      slice->Check();
      Require(slice->shape() == value.shape(), "'{}' has the shape {}, but its slice '{}' has {}",
              name, value.shape(), *slice, slice->shape());
    }
    AddToEntry(entries[name], name, value.dtype(),
               slice ? *slice : TensorSlice::Whole(value.shape()));
  }
}

}  // namespace ab
