// Ops that save tensors to checkpoints and restore them.
#include "base/file.h"
#include "format/checkpoint/checkpoint.h"
#include "framework/op.h"

namespace ab {
namespace {

std::string TextAt(const Tensor& tensor, int64_t index) {
  return std::string(tensor.data<String>()[index].view());
}

std::string Text(const Tensor& tensor) { return std::string(tensor.scalar<String>().view()); }

// Old savers pass a path as a vector of one string, so only the sizes are checked.
void RequireStrings(const Inference& c, int input, int64_t count) {
  const Shape& shape = c.partial_shape(input);
  Require(Compatible(shape.num_elements(), count), "{} has the shape {}, but must hold {} string{}",
          c.input_name(input), shape, count, count == 1 ? "" : "s");
}

// The inputs are a path, kLists lists with a string for each tensor, and the tensors.
template <int kLists>
void SaveShape(Inference& c) {
  RequireStrings(c, 0, 1);
  for (int i = 1; i <= kLists; ++i) RequireStrings(c, i, c.num_inputs() - 1 - kLists);
}

std::vector<NamedTensor> TensorsToSave(const Call& call, bool has_slices) {
  const int first = has_slices ? 3 : 2;
  std::vector<NamedTensor> tensors;
  for (int i = 0; first + i < call.num_inputs(); ++i) {
    tensors.push_back({TextAt(call.input(1), i), call.input(first + i)});
    if (has_slices) tensors.back().slice = TensorSlice::Parse(TextAt(call.input(2), i));
  }
  return tensors;
}

// The inputs are a path, a name for each output and perhaps a slice for each.
void RestoreShape(Inference& c) {
  RequireStrings(c, 0, 1);
  for (int i = 1; i < c.num_inputs(); ++i) RequireStrings(c, i, c.num_outputs());
  const Tensor* slices = c.num_inputs() > 2 ? c.constant(2) : nullptr;
  for (int i = 0; slices != nullptr && i < c.num_outputs(); ++i) {
    if (const auto slice = TensorSlice::Parse(TextAt(*slices, i))) c.SetShape(i, slice->shape());
  }
}

void Restore(Call& call) {
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(call.PathIn(0));
  checkpoint->UseWeightCache();
  std::vector<Checkpoint::Request> requests(call.num_outputs());
  for (int i = 0; i < call.num_outputs(); ++i) {
    auto& [name, slice] = requests[i];
    name = TextAt(call.input(1), i);
    if (call.num_inputs() > 2) slice = TensorSlice::Parse(TextAt(call.input(2), i));
    const DType stored = checkpoint->entry(name).dtype;
    const DType wanted = call.instance().output_types[i];
    Require(stored == wanted, "'{}' is {} in the checkpoint, not {}", name, stored, wanted);
  }
  std::vector<Tensor> tensors = checkpoint->Read(requests);
  for (int i = 0; i < call.num_outputs(); ++i) call.SetOutput(i, std::move(tensors[i]));
}

Op DefineRestore(std::string definition) {
  return Define(std::move(definition))
      .Stateful(Effect::kReads)
      .UsesFiles()
      .Shape(RestoreShape)
      .AllocatesOutputs()
      .Kernel(Restore);
}

void MergeShards(Call& call) {
  std::vector<Path> sources;
  for (int64_t i = 0; i < call.input(0).size(); ++i) {
    Path source = call.PathOf(TextAt(call.input(0), i));
    if (IsV2Checkpoint(source)) {
      sources.push_back(std::move(source));
    } else {
      Require(call.attrs().GetBool("allow_missing_files"), "there is no checkpoint at '{}'",
              source);
    }
  }
  Require(!sources.empty(), "there is no checkpoint to merge");
  MergeCheckpoints(sources, call.PathIn(1));
  if (!call.attrs().GetBool("delete_old_dirs")) return;
  for (const Path& source : sources) {
    // Only an empty folder goes, so the destination's is safe.
    TryRemove(source.Parent() + "/");
  }
}

void AllScalars(Inference& c) {
  for (int i = 0; i < c.num_inputs(); ++i) c.shape(i, 0);
  ScalarShape(c);
}

const Op kSaveV2 =
    Define(
        "SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes) "
        "-> () where dtypes: list(type) >= 1")
        .Stateful()
        .UsesFiles()
        .Shape(SaveShape<2>)
        .Kernel([](Call& call) { WriteCheckpoint(call.PathIn(0), TensorsToSave(call, true)); });

const Op kSave =
    Define("Save(filename: string, tensor_names: string, data: T) -> () where T: list(type) >= 1")
        .Stateful()
        .UsesFiles()
        .Shape(SaveShape<1>)
        .Kernel([](Call& call) { WriteV1Checkpoint(call.PathIn(0), TensorsToSave(call, false)); });

const Op kSaveSlices =
    Define(
        "SaveSlices(filename: string, tensor_names: string, shapes_and_slices: string, data: T) "
        "-> () where T: list(type) >= 1")
        .Stateful()
        .UsesFiles()
        .Shape(SaveShape<2>)
        .Kernel([](Call& call) { WriteV1Checkpoint(call.PathIn(0), TensorsToSave(call, true)); });

const Op kRestoreV2 = DefineRestore(
    "RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) "
    "-> (tensors: dtypes) where dtypes: list(type) >= 1");

const Op kRestore = DefineRestore(
    "Restore(file_pattern: string, tensor_name: string) -> (tensor: dt) "
    "where dt: type; preferred_shard: int = -1");

const Op kRestoreSlice = DefineRestore(
    "RestoreSlice(file_pattern: string, tensor_name: string, shape_and_slice: string) "
    "-> (tensor: dt) where dt: type; preferred_shard: int = -1");

const Op kMergeV2Checkpoints =
    Define(
        "MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) -> () "
        "where delete_old_dirs: bool = true; allow_missing_files: bool = false")
        .Stateful()
        .UsesFiles()
        .Shape([](Inference& c) {
          c.shape(0, 1);
          c.shape(1, 0);
        })
        .Kernel(MergeShards);

const Op kShardedFilename =
    Define(
        "ShardedFilename(basename: string, shard: int32, num_shards: int32) -> (filename: string)")
        .Shape(AllScalars)
        .Kernel([](Call& call) {
          call.output(0).scalar<String>() =
              fmt::format("{}-{:05}-of-{:05}", Text(call.input(0)), call.input(1).ToInteger(),
                          call.input(2).ToInteger());
        });

const Op kShardedFilespec =
    Define("ShardedFilespec(basename: string, num_shards: int32) -> (filename: string)")
        .Shape(AllScalars)
        .Kernel([](Call& call) {
          call.output(0).scalar<String>() =
              fmt::format("{}-{:?<5}-of-{:05}", Text(call.input(0)), "", call.input(1).ToInteger());
        });

}  // namespace
}  // namespace ab
