// TensorFlow's checkpoints, in both formats. V2, the "bundle", is <prefix>.index beside files named
// <prefix>.data-00000-of-00001. V1 is one file, or several that a shell pattern matches.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/path.h"
#include "format/checkpoint/slice.h"

namespace ab {

// An open checkpoint. Many threads may read it at once. Every byte read is checked against its
// checksum, and damage is DATA_LOSS.
class Checkpoint {
 public:
  struct Entry {
    DType dtype = DType::kInvalid;
    Shape shape;
    std::vector<TensorSlice> slices{};  // As stored: one, unless the tensor is partitioned.
  };

  struct Request {
    std::string name;
    std::optional<TensorSlice> slice{};  // It need not be one that was stored. Absent: all.
  };

  // `path` is a V2 prefix or a V1 pattern. Throws NOT_FOUND if it is neither.
  static std::unique_ptr<Checkpoint> Open(const Path& path);

  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  virtual ~Checkpoint() = default;

  const std::map<std::string, Entry>& entries() const { return entries_; }

  // V2's large tensors then come from the process's weight cache, if it has one, when first read.
  void UseWeightCache() { uses_weight_cache_ = true; }

  // Each throws NOT_FOUND for a name that the checkpoint lacks.
  const Entry& entry(const std::string& name) const;
  Tensor Read(const std::string& name) const;
  // Faster than one at a time, as the reading is spread over threads.
  std::vector<Tensor> Read(std::span<const Request> requests) const;

 protected:
  // One stored slice.
  struct Piece {
    const std::string* name;
    const Entry* entry;
    const TensorSlice* slice;
  };

  explicit Checkpoint(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  bool uses_weight_cache() const { return uses_weight_cache_; }
  // Throws INVALID_ARGUMENT if the slice is at odds with those that the name has already.
  void AddSlice(const std::string& name, DType dtype, const TensorSlice& slice);

  virtual std::vector<Tensor> ReadPieces(std::span<const Piece> pieces) const = 0;

 private:
  Path path_;
  std::map<std::string, Entry> entries_;
  bool uses_weight_cache_ = false;
};

// A tensor to save, or one slice of it.
struct NamedTensor {
  std::string name;
  Tensor value;
  std::optional<TensorSlice> slice{};
};

// The writers make the folder if need be. Whenever one is killed or fails, the path holds either
// the checkpoint that was there or the new one. `after_step` is called in each state on the way.
using StepObserver = std::function<void()>;

void WriteCheckpoint(const Path& prefix, std::span<const NamedTensor> tensors,
                     const StepObserver& after_step = {});
void WriteV1Checkpoint(const Path& path, std::span<const NamedTensor> tensors);

// Moves V2 checkpoints into one, without copying their data.
void MergeCheckpoints(std::span<const Path> sources, const Path& prefix,
                      const StepObserver& after_step = {});

bool IsV2Checkpoint(const Path& prefix);

}  // namespace ab
