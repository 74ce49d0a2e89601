// Ops that make, select from and convert ragged tensors.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/limits.h"
#include "compute/copy/strided_copy.h"
#include "ops/array/gather.h"
#include "ops/math/scalar.h"
#include "ops/ragged/splits.h"
#include "ops/sparse/sparse_tensor.h"

namespace ab {
namespace {

// Outermost first.
using Levels = std::vector<Splits>;

void RequireNested(const Levels& levels, const Tensor& values) {
  for (size_t i = 0; i < levels.size(); ++i) {
    levels[i].RequireTotal(i + 1 < levels.size() ? levels[i + 1].rows() : values.dim(0));
  }
}

// Of a ragged tensor that is given as its splits, in inputs [0, count), and then its values.
Levels ReadLevels(const Call& call, int count) {
  Levels levels;
  levels.reserve(count);
  for (int i = 0; i < count; ++i) levels.emplace_back(call.input(i));
  RequireNested(levels, call.input(count));
  return levels;
}

// That of the smallest dense tensor that holds the ragged one.
Shape BoundingShape(const Levels& levels, const Tensor& values) {
  Shape shape = {levels[0].rows()};
  for (const Splits& level : levels) shape.push_back(level.Longest());
  return Concat(shape, values.shape().Slice(1));
}

void OutputSplits(Call& call, int output, std::span<const int64_t> splits) {
  call.SetOutput(output,
                 Tensor::OfIntegers(call.attrs().GetType("Tsplits"), {std::ssize(splits)}, splits));
}

// RaggedTensorToTensor's inputs from this one on describe the levels.
constexpr int kFirstPartition = 3;

// Checks the descriptions of the levels, and returns how many levels there are.
int CheckPartitions(const Site& site) {
  const std::vector<std::string>& kinds = site.attrs().GetStrings("row_partition_types");
  const int count = site.num_inputs() - kFirstPartition;
  Require(std::ssize(kinds) == count, "there are {} row partitions, but {} types for them", count,
          kinds.size());
  const int first = kinds[0] == "FIRST_DIM_SIZE" ? 1 : 0;
  Require(first < count, "FIRST_DIM_SIZE must be followed by a row partition");
  Require(kinds[0] != "VALUE_ROWIDS", "FIRST_DIM_SIZE must come before the first VALUE_ROWIDS");
  for (int i = first; i < count; ++i) {
    Require(kinds[i] == "ROW_SPLITS" || kinds[i] == "VALUE_ROWIDS",
            "row partition {} is of type '{}', but must be ROW_SPLITS or VALUE_ROWIDS", i,
            kinds[i]);
    site.shape(kFirstPartition + i, 1);
  }
  return count - first;
}

Levels ReadPartitions(const Call& call) {
  const std::vector<std::string>& kinds = call.attrs().GetStrings("row_partition_types");
  Levels levels;
  int64_t rows = 0;
  for (int i = 0; i < std::ssize(kinds); ++i) {
    const Tensor& partition = call.input(kFirstPartition + i);
    if (kinds[i] == "FIRST_DIM_SIZE") {
      rows = partition.ToInteger();
    } else {
      levels.push_back(kinds[i] == "ROW_SPLITS" ? Splits(partition)
                                                : Splits::OfRowIds(partition, rows));
      rows = levels.back().total();
    }
  }
  RequireNested(levels, call.input(1));
  return levels;
}

// A size of -1 leaves that size open, and the scalar -1 the whole shape.
Shape WantedShape(const Tensor& sizes) {
  if (sizes.rank() == 0 && sizes.ToInteger() == -1) return Shape::UnknownRank();
  const Dims dims = sizes.ToIntegers();
  Require(sizes.rank() == 1 && std::ranges::all_of(dims, [](int64_t n) { return n >= kUnknown; }),
          "'shape' is {}, but must be the scalar -1, or a vector of sizes and -1s", dims);
  return Shape(dims);
}

void ToTensorShape(Inference& c) {
  const int ragged_rank = CheckPartitions(c);
  const Shape wanted = c.constant(0) ? WantedShape(*c.constant(0)) : Shape::UnknownRank();
  c.SetShape(0, wanted);
  const Shape item = c.shape_of_rank_at_least(1, 1).Slice(1);
  Require(ragged_rank + item.rank() < kMaxRank, "a tensor has at most {} dimensions", kMaxRank);
  const Shape ragged = Concat(Shape::OfRank(ragged_rank + 1), item);
  Require(Compatible(wanted, ragged), "a ragged tensor of {} cannot be given the shape {}", ragged,
          wanted);
  c.SetShape(0, Merge(wanted, ragged));
  const Shape& padding = c.shape(2);
  Require(padding.rank() <= item.rank() && Compatible(Broadcast(padding, item), item),
          "the default value {} does not broadcast to {}, the shape of one value", padding, item);
}

void FillByBroadcasting(const Tensor& source, Tensor& tensor) {
  if (source.size() == 1) return FillWithCopies(source, tensor);
  Dims strides(tensor.rank() - source.rank());
  const Dims dense = source.shape().Strides();
  for (int i = 0; i < source.rank(); ++i) strides.push_back(source.dim(i) == 1 ? 0 : dense[i]);
  compute::StridedCopy(tensor.dtype(), {tensor.shape(), strides},
                       compute::Layout::Dense(tensor.shape()))(source.bytes(), tensor.bytes());
}

// Copies the part of a ragged tensor that fits into a dense one.
struct Densifier {
  void CopyRow(size_t level, int64_t row, int64_t offset) const {
    const int64_t first = levels[level][row];
    const int64_t length = std::min(levels[level].Length(row), dense.shape()[level + 1]);
    const int64_t stride = strides[level + 1];
    if (level + 1 == levels.size()) {
      return CopyElements(values, first * stride, dense, offset, length * stride);
    }
    for (int64_t i = 0; i < length; ++i) CopyRow(level + 1, first + i, offset + i * stride);
  }

  const Levels& levels;
  const Tensor& values;
  Tensor& dense;
  Dims strides = dense.shape().Strides();
};

void ToTensor(Call& call) {
  const Levels levels = ReadPartitions(call);
  Shape shape = BoundingShape(levels, call.input(1));
  const Shape wanted = WantedShape(call.input(0));
  for (int i = 0; i < wanted.rank(); ++i) {
    if (wanted[i] != kUnknown) shape[i] = wanted[i];
  }
  Tensor& dense = call.Allocate(0, shape);
  if (dense.size() == 0) return;
  FillByBroadcasting(call.input(2), dense);
  const Densifier densifier{levels, call.input(1), dense};
  for (int64_t row = 0; row < std::min(levels[0].rows(), shape[0]); ++row) {
    densifier.CopyRow(0, row, row * densifier.strides[0]);
  }
}

const Op kRaggedTensorToTensor =
    Define(
        "RaggedTensorToTensor(const shape: Tshape, values: T, default_value: T, "
        "row_partition_tensors: num_row_partition_tensors*Tindex) -> (result: T) where T: type; "
        "Tindex: index; Tshape: index; num_row_partition_tensors: int >= 1; "
        "row_partition_types: list(string)")
        .Shape(ToTensorShape)
        .AllocatesOutputs()
        .Kernel(ToTensor);

void ToSparseShapes(Inference& c) {
  const int ragged_rank = c.num_inputs() - 1;
  for (int i = 0; i < ragged_rank; ++i) RowsOfSplits(c, i);
  SetSparseShapes(c, {kUnknown, kUnknown});
  const Shape& values = c.shape_of_rank_at_least(ragged_rank, 1);
  SetSparseShapes(c, {values.num_elements(), ragged_rank + values.rank()});
}

void ToSparse(Call& call) {
  const int ragged_rank = call.num_inputs() - 1;
  const Levels levels = ReadLevels(call, ragged_rank);
  const Tensor& values = call.input(ragged_rank);
  const Shape bounds = BoundingShape(levels, values);
  std::ranges::copy(bounds, call.output(2).data<int64_t>());
  if (values.size() == 0) return;
  CopyElements(values, 0, call.output(1), 0, values.size());

  const int64_t value_size = values.size() / values.dim(0);
  int64_t* out = call.output(0).data<int64_t>();
  Dims rows(ragged_rank);  // At each level, the one that holds the current value.
  Dims index(bounds.size());
  for (int64_t value = 0; value < values.dim(0); ++value) {
    int64_t item = value;
    for (int level = ragged_rank - 1; level >= 0; --level) {
      while (item >= levels[level][rows[level] + 1]) ++rows[level];
      index[level + 1] = item - levels[level][rows[level]];
      item = rows[level];
    }
    index[0] = item;
    for (int64_t i = 0; i < value_size; ++i) {
      out = std::ranges::copy(index, out).out;
      for (int axis = bounds.rank() - 1; axis > ragged_rank && ++index[axis] == bounds[axis];) {
        index[axis--] = 0;
      }
    }
  }
}

const Op kRaggedTensorToSparse =
    Define(
        "RaggedTensorToSparse(rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: T) -> "
        "(sparse_indices: int64, sparse_values: T, sparse_dense_shape: int64) "
        "where RAGGED_RANK: int >= 1; T: type; Tsplits: index = int64")
        .Shape(ToSparseShapes)
        .Kernel(ToSparse);

void GatherShapes(Inference& c) {
  const int ragged_rank = c.num_inputs() - 2;
  const int output_rank = c.num_outputs() - 1;
  for (int i = 0; i < ragged_rank; ++i) RowsOfSplits(c, i);
  const Shape& indices = c.partial_shape(ragged_rank + 1);
  Require(!indices.has_rank() || output_rank == ragged_rank + indices.rank() - 1,
          "OUTPUT_RAGGED_RANK is {}, but indices of {} into a ragged rank of {} give {}",
          output_rank, indices, ragged_rank, ragged_rank + indices.rank() - 1);
  for (int i = 0; i < output_rank; ++i) c.SetShape(i, {kUnknown});
  c.SetShape(output_rank, Concat({kUnknown}, c.shape_of_rank_at_least(ragged_rank, 1).Slice(1)));
}

void GatherRagged(Call& call) {
  const int ragged_rank = call.num_inputs() - 2;
  const Levels levels = ReadLevels(call, ragged_rank);
  const Tensor& values = call.input(ragged_rank);
  const Tensor& indices = call.input(ragged_rank + 1);
  int output = 0;
  // The indices' own dimensions become levels whose rows are all of one length.
  for (int axis = 1; axis < indices.rank(); ++axis) {
    const Scratch<int64_t> splits(CheckedAdd(indices.shape().num_elements(0, axis), 1));
    for (int64_t i = 0; i < std::ssize(splits); ++i) splits[i] = i * indices.dim(axis);
    OutputSplits(call, output++, splits.span());
  }

  const IndexList chosen(indices, levels[0].rows());
  std::vector<int64_t> rows(chosen.span().begin(), chosen.span().end());
  for (const Splits& level : levels) {
    std::vector<int64_t> splits = {0};
    for (const int64_t row : rows) splits.push_back(CheckedAdd(splits.back(), level.Length(row)));
    std::vector<int64_t> items(splits.back());
    for (size_t i = 0; i < rows.size(); ++i) {
      std::iota(items.begin() + splits[i], items.begin() + splits[i + 1], level[rows[i]]);
    }
    // A scalar index removes the outermost level.
    if (indices.rank() > 0 || &level != levels.data()) OutputSplits(call, output++, splits);
    rows = std::move(items);
  }
  Gather(values, rows, 0,
         call.Allocate(output, Concat({std::ssize(rows)}, values.shape().Slice(1))));
}

const Op kRaggedGather =
    Define(
        "RaggedGather(params_nested_splits: PARAMS_RAGGED_RANK*Tsplits, "
        "params_dense_values: Tvalues, indices: Tindices) -> "
        "(output_nested_splits: OUTPUT_RAGGED_RANK*Tsplits, output_dense_values: Tvalues) "
        "where Tvalues: type; Tindices: index; Tsplits: index = int64; "
        "PARAMS_RAGGED_RANK: int >= 1; OUTPUT_RAGGED_RANK: int >= 0")
        .Shape(GatherShapes)
        .AllocatesOutputs()
        .Kernel(GatherRagged);

void RangeShapes(Inference& c) {
  c.SetShape(0, {kUnknown});
  c.SetShape(1, {kUnknown});
  Shape rows = Shape::UnknownRank();
  for (int i = 0; i < c.num_inputs(); ++i) {
    const Shape& shape = c.shape(i);
    if (shape.is_scalar()) continue;
    Require(shape.rank() == 1 && Compatible(shape, rows),
            "'{}' is {}, but the inputs must be scalars, or vectors of one length", c.input_name(i),
            shape);
    rows = Merge(rows, shape);
  }
  c.SetShape(0, {AddDims(rows.has_rank() ? rows[0] : 1, 1)});
}

template <class T>
int64_t RangeLength(T start, T limit, T delta) {
  constexpr int64_t kLongest = std::numeric_limits<int64_t>::max() / 2;
  Require(delta != 0, "the step of a range cannot be 0");
  if (start == limit || (delta > 0 ? limit < start : limit > start)) return 0;
  const auto length = [&] {
    if constexpr (std::is_integral_v<T>) {
      const auto distance = [](T a, T b) {
        return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
      };
      return (distance(start, limit) - 1) / distance(delta, 0) + 1;
    } else {
      return std::ceil(std::abs((limit - start) / delta));
    }
  }();
  Require(length < static_cast<decltype(length)>(kLongest),
          "the range from {} to {} in steps of {} is too long", start, limit, delta);
  return static_cast<int64_t>(length);
}

template <class T>
void Ranges(Call& call) {
  int64_t rows = 1;
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (call.input(i).rank() > 0) rows = call.input(i).size();
  }
  const auto at = [&](int input, int64_t row) {
    return call.input(input).data<T>()[call.input(input).rank() > 0 ? row : 0];
  };
  std::vector<int64_t> splits(rows + 1);
  for (int64_t row = 0; row < rows; ++row) {
    splits[row + 1] = CheckedAdd(splits[row], RangeLength(at(0, row), at(1, row), at(2, row)));
  }
  OutputSplits(call, 0, splits);
  T* out = call.Allocate(1, {splits.back()}).data<T>();
  for (int64_t row = 0; row < rows; ++row) {
    const T delta = at(2, row);
    T value = at(0, row);
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      out[i] = std::exchange(value, scalar::Add(value, delta));
    }
  }
}

void FillEmptyRaggedRows(Call& call) {
  const Splits rows = Splits::OfRowIds(call.input(0), call.input(2).scalar<int64_t>());
  bool* is_empty = call.Allocate(2, {rows.rows()}).data<bool>();
  int64_t total = rows.total();
  for (int64_t row = 0; row < rows.rows(); ++row) {
    is_empty[row] = rows.Length(row) == 0;
    total += is_empty[row] ? 1 : 0;
  }
  auto* row_ids = call.Allocate(0, {total}).data<int64_t>();
  Tensor& values = call.Allocate(1, {total});
  auto* places = call.Allocate(3, {rows.total()}).data<int64_t>();
  for (int64_t row = 0, at = 0; row < rows.rows(); ++row) {
    const int64_t length = std::max<int64_t>(rows.Length(row), 1);
    CopyElements(call.input(is_empty[row] ? 3 : 1), is_empty[row] ? 0 : rows[row], values, at,
                 length);
    std::fill_n(row_ids + at, length, row);
    std::iota(places + rows[row], places + rows[row + 1], at);
    at += length;
  }
}

const Op kRaggedFillEmptyRows =
    Define(
        "RaggedFillEmptyRows(value_rowids: int64, values: T, nrows: int64, default_value: T) "
        "-> (output_value_rowids: int64, output_values: T, empty_row_indicator: bool, "
        "reverse_index_map: int64) where T: type")
        .Shape([](Inference& c) {
          for (const int input : {2, 3}) c.shape(input, 0);
          for (const int output : {0, 1, 2}) c.SetShape(output, {kUnknown});
          c.SetShape(3, Merge(c.shape(0, 1), c.shape(1, 1)));
        })
        .AllocatesOutputs()
        .Kernel(FillEmptyRaggedRows);

const Op kRaggedRange =
    Define(
        "RaggedRange(starts: T, limits: T, deltas: T) -> "
        "(rt_nested_splits: Tsplits, rt_dense_values: T) "
        "where T: {bfloat16, float, double, index} = int32; Tsplits: index = int64")
        .Shape(RangeShapes)
        .AllocatesOutputs()
        .Kernel<Union<Floats, Indices>>([]<class T>(Call& call) { Ranges<T>(call); });

}  // namespace
}  // namespace ab
