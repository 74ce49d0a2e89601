#include "ops/array/scatter.h"

#include <algorithm>

#include "framework/op.h"

namespace ab {
namespace {

// A vector of indices is one coordinate each.
Shape AsTuples(const Shape& indices) {
  return indices.rank() == 1 ? Shape{indices[0], 1} : indices;
}

void CheckScatterNd(const Shape& target, const Shape& indices, const Shape& updates) {
  Require(!target.is_scalar() && !indices.is_scalar(),
          "neither the target {} nor the indices {} may be a scalar", target, indices);
  const Shape tuples = AsTuples(indices);
  if (!target.has_rank() || !tuples.has_rank() || tuples.back() == kUnknown) return;
  Require(tuples.back() <= target.rank(),
          "the indices {} have {} coordinates each, too many for the target {}", indices,
          tuples.back(), target);
  const Shape wanted =
      Concat(tuples.Slice(0, tuples.rank() - 1), target.Slice(static_cast<int>(tuples.back())));
  Require(Compatible(updates, wanted),
          "the updates are {}, but must be {} for the indices {} and the target {}", updates,
          wanted, indices, target);
  Require(target.num_elements() != 0 || updates.num_elements() <= 0,
          "cannot scatter into the empty shape {}", target);
}

void CombineSlices(std::span<const int64_t> slices, int64_t width, const Tensor& updates,
                   const Combiner& combine, Tensor& target) {
  for (int64_t i = 0; i < std::ssize(slices); ++i) {
    if (slices[i] != SliceList::kIgnored)
      combine(updates, i * width, target, slices[i] * width, width);
  }
}

}  // namespace

void ScatterRows(const Tensor& indices, const Tensor& updates, const Combiner& combine,
                 Tensor& target) {
  Require(target.rank() > 0, "cannot scatter into a scalar");
  const Shape row_shape = target.shape().Slice(1);
  const Shape wanted = Concat(indices.shape(), row_shape);
  Require(updates.rank() == 0 || updates.shape() == wanted,
          "the updates are {}, but must be a scalar or {} for the indices {} and the target {}",
          updates.shape(), wanted, indices.shape(), target.shape());
  const IndexList rows(indices, target.dim(0));
  const int64_t width = row_shape.num_elements();
  if (updates.rank() > 0) return CombineSlices(rows.span(), width, updates, combine, target);
  if (rows.size() == 0) return;
  Tensor repeated(updates.dtype(), {width});
  for (int64_t i = 0; i < width; ++i) CopyElements(updates, 0, repeated, i, 1);
  for (const int64_t row : rows.span()) combine(repeated, 0, target, row * width, width);
}

void ScatterNd(const Tensor& indices, const Tensor& updates, const Combiner& combine,
               BadIndices policy, Tensor& target) {
  CheckScatterNd(target.shape(), indices.shape(), updates.shape());
  if (updates.size() == 0) return;
  const Shape tuples = AsTuples(indices.shape());
  const SliceList slices(target.shape(), indices, tuples.num_elements(0, tuples.rank() - 1),
                         static_cast<int>(tuples.back()), policy);
  CombineSlices(slices.span(), slices.slice_size(), updates, combine, target);
}

namespace {

const Op kScatterNd =
    Define(
        "ScatterNd(indices: Tindices, updates: T, const shape: Tindices) -> (output: T) "
        "where T: type; Tindices: {int16, index}; bad_indices_policy: string = ''")
        .Shape([](Inference& c) {
          c.SetShape(0, c.ValueAsShape(2));
          CheckScatterNd(c.output_shape(0), c.shape(0), c.shape(1));
        })
        .Prepare([](const Site& site) -> Kernel {
          return [add = Combiner(Combine::kAdd, site.dtype(1)),
                  policy = BadIndicesPolicy(site.attrs())](Call& call) {
            FillWithZeros(call.output(0));
            ScatterNd(call.input(0), call.input(1), add, policy, call.output(0));
          };
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {{}, Emit("GatherNd", {b.dy(), b.x()})};
        });

// The tensor is changed in place if nothing else needs it.
Op DefineTensorScatter(const std::string& name, Combine how,
                       const std::string& index_types = "index") {
  return Define(
             name +
             "(tensor: T, indices: Tindices, updates: T) -> (output: T) where T: type; Tindices: " +
             index_types + "; bad_indices_policy: string = ''")
      .AllocatesOutputs()
      .Shape([](Inference& c) {
        SameShape(c);
        CheckScatterNd(c.shape(0), c.shape(1), c.shape(2));
      })
      .Prepare([how](const Site& site) -> Kernel {
        return [combine = Combiner(how, site.dtype(0)),
                policy = BadIndicesPolicy(site.attrs())](Call& call) {
          Tensor tensor = call.TakeInput(0);
          if (!tensor.is_unique()) tensor = tensor.Clone();
          ScatterNd(call.input(1), call.input(2), combine, policy, tensor);
          call.SetOutput(0, std::move(tensor));
        };
      });
}

const Op kTensorScatterAdd = DefineTensorScatter("TensorScatterAdd", Combine::kAdd);
const Op kTensorScatterSub = DefineTensorScatter("TensorScatterSub", Combine::kSubtract);
const Op kTensorScatterMax = DefineTensorScatter("TensorScatterMax", Combine::kMax);
const Op kTensorScatterMin = DefineTensorScatter("TensorScatterMin", Combine::kMin);
const Op kTensorScatterUpdate =
    DefineTensorScatter("TensorScatterUpdate", Combine::kReplace, "{int16, index, uint16}");

// What is left of the shape of `data` after that of its `indices`.
Shape ShapeAfter(const Shape& indices, const Shape& data) {
  if (!indices.has_rank() || !data.has_rank()) return Shape::UnknownRank();
  Require(indices.rank() <= data.rank() && Compatible(indices, data.Slice(0, indices.rank())),
          "the shape {} of the data must start with the shape {} of its indices", data, indices);
  return data.Slice(indices.rank());
}

void DynamicPartition(Call& call) {
  const Tensor& data = call.input(0);
  const Shape row_shape = data.shape().Slice(call.input(1).rank());
  const int64_t width = row_shape.num_elements();
  const IndexList partitions(call.input(1), call.num_outputs());
  Dims counts(call.num_outputs());
  for (const int64_t partition : partitions.span()) ++counts[partition];
  for (int i = 0; i < call.num_outputs(); ++i)
    call.Allocate(i, Concat({std::exchange(counts[i], 0)}, row_shape));
  for (int64_t i = 0; i < partitions.size(); ++i) {
    CopyElements(data, i * width, call.output(static_cast<int>(partitions[i])),
                 counts[partitions[i]]++ * width, width);
  }
}

const Op kDynamicPartition =
    Define(
        "DynamicPartition(data: T, partitions: int32) -> (outputs: num_partitions*T) "
        "where num_partitions: int >= 1; T: type")
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          const Shape shape = Concat({kUnknown}, ShapeAfter(c.shape(1), c.shape(0)));
          for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, shape);
        })
        .Kernel(DynamicPartition);

int64_t RowsNeeded(const Tensor& indices) {
  int64_t rows = 0;
  for (const int64_t index : indices.values<int32_t>()) rows = std::max(rows, index + 1);
  return rows;
}

void InferStitch(Inference& c) {
  const int count = c.num_inputs() / 2;
  Shape row_shape = Shape::UnknownRank();
  int64_t rows = 0;
  for (int i = 0; i < count; ++i) {
    row_shape = Merge(row_shape, ShapeAfter(c.partial_shape(i), c.partial_shape(count + i)));
    const bool known = rows != kUnknown && c.constant(i) != nullptr;
    rows = known ? std::max(rows, RowsNeeded(*c.constant(i))) : kUnknown;
  }
  c.SetShape(0, Concat({rows}, row_shape));
}

void Stitch(Call& call) {
  const int count = call.num_inputs() / 2;
  int64_t rows = 0;
  for (int i = 0; i < count; ++i) rows = std::max(rows, RowsNeeded(call.input(i)));
  const Tensor& first = call.input(count);
  Tensor& merged = call.Allocate(0, Concat({rows}, first.shape().Slice(call.input(0).rank())));
  FillWithZeros(merged);
  const Combiner replace(Combine::kReplace, first.dtype());
  for (int i = 0; i < count; ++i)
    ScatterRows(call.input(i), call.input(count + i), replace, merged);
}

Op DefineStitch(const std::string& name) {
  return Define(name + "(indices: N*int32, data: N*T) -> (merged: T) where N: int >= 1; T: type")
      .AllocatesOutputs()
      .Shape(InferStitch)
      .Kernel(Stitch);
}

const Op kDynamicStitch = DefineStitch("DynamicStitch");
const Op kParallelDynamicStitch = DefineStitch("ParallelDynamicStitch");

}  // namespace
}  // namespace ab
