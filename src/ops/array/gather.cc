#include "ops/array/gather.h"

#include <algorithm>
#include <cstring>

#include "base/threads.h"
#include "framework/op.h"

namespace ab {
namespace {

// kBytes is the size of a row, or 0 if only `bytes` says it.
template <size_t kBytes>
void CopyPlainRows(const std::byte* table, std::span<const int64_t> rows, size_t bytes,
                   std::byte* to) {
  // The rows of an embedding table are seldom in cache, and the hardware cannot guess the next.
  constexpr size_t kRowsAhead = 4;
  if constexpr (kBytes != 0) bytes = kBytes;
  for (size_t i = 0; i < rows.size(); ++i, to += bytes) {
    if (kBytes == 0 && i + kRowsAhead < rows.size()) {
      __builtin_prefetch(table + std::max<int64_t>(rows[i + kRowsAhead], 0) * bytes);
    }
    if (rows[i] == SliceList::kIgnored) [[unlikely]] {
      std::memset(to, 0, bytes);
    } else {
      std::memcpy(to, table + rows[i] * bytes, bytes);
    }
  }
}

// Copies rows of `width` elements from the table at params[table] to output[to] and on.
void CopyRows(const Tensor& params, int64_t table, std::span<const int64_t> rows, int64_t width,
              Tensor& output, int64_t to) {
  if (!IsPlain(params.dtype())) {
    for (const int64_t row : rows) {
      if (row != SliceList::kIgnored) CopyElements(params, table + row * width, output, to, width);
      to += width;
    }
    return;
  }
  const size_t size = SizeOf(params.dtype());
  const size_t bytes = width * size;
  const auto copy = bytes == 1    ? CopyPlainRows<1>
                    : bytes == 4  ? CopyPlainRows<4>
                    : bytes == 8  ? CopyPlainRows<8>
                    : bytes == 16 ? CopyPlainRows<16>
                                  : CopyPlainRows<0>;
  copy(params.bytes() + table * size, rows, bytes, output.bytes() + to * size);
}

// params is [batches, tables, height, width], rows is [batches, picks], and the output, which is
// not empty, is [batches, tables, picks, width].
void GatherRows(const Tensor& params, std::span<const int64_t> rows, int64_t batches,
                int64_t height, int64_t width, Tensor& output) {
  const int64_t picks = std::ssize(rows) / batches;
  const int64_t count = output.size() / width;
  const int64_t tables = count / std::ssize(rows);
  const double cycles = 4 + static_cast<double>(width * SizeOf(params.dtype())) / 4;
  ParallelFor(count, cycles, [&](int64_t begin, int64_t end) {
    int64_t table = begin / picks;
    for (int64_t first = begin % picks; begin < end; ++table, first = 0) {
      const int64_t length = std::min(picks - first, end - begin);
      const int64_t batch = batches == 1 ? 0 : table / tables;
      CopyRows(params, table * height * width, rows.subspan(batch * picks + first, length), width,
               output, begin * width);
      begin += length;
    }
  });
}

struct CheckedAxes {
  int axis;
  int batch_dims;
};

CheckedAxes Check(GatherAxes axes, const Shape& params, const Shape& indices) {
  Require(params.rank() > 0, "cannot gather from a scalar");
  const int axis = CheckedAxis(axes.axis, params.rank());
  const int64_t batch_dims = axes.batch_dims + (axes.batch_dims < 0 ? indices.rank() : 0);
  Require(batch_dims >= 0 && batch_dims <= std::min(axis, indices.rank()),
          "'batch_dims' is {}, but cannot exceed the axis {} or the rank of the indices {}",
          axes.batch_dims, axis, indices);
  return {axis, static_cast<int>(batch_dims)};
}

}  // namespace

Shape GatherShape(const Shape& params, const Shape& indices, GatherAxes axes) {
  if (!params.has_rank() || !indices.has_rank()) return Shape::UnknownRank();
  const auto [axis, batch_dims] = Check(axes, params, indices);
  Shape output = params.Slice(0, axis);
  for (int i = 0; i < batch_dims; ++i) {
    Require(Compatible(params[i], indices[i]),
            "the params {} and the indices {} must agree in their first {} dimensions", params,
            indices, batch_dims);
    output[i] = Merge(params[i], indices[i]);
  }
  output.append(indices.Slice(batch_dims));
  output.append(params.Slice(axis + 1));
  return output;
}

void Gather(const Tensor& params, const Tensor& indices, GatherAxes axes, Tensor& output) {
  if (output.size() == 0) return;
  const Shape& shape = params.shape();
  const auto [axis, batch_dims] = Check(axes, shape, indices.shape());
  GatherRows(params, IndexList(indices, shape[axis]).span(), shape.num_elements(0, batch_dims),
             shape[axis], shape.num_elements(axis + 1, shape.rank()), output);
}

void Gather(const Tensor& params, std::span<const int64_t> indices, int axis, Tensor& output) {
  if (output.size() == 0) return;
  GatherRows(params, indices, 1, params.dim(axis),
             params.shape().num_elements(axis + 1, params.rank()), output);
}

Shape GatherNdShape(const Shape& params, const Shape& indices) {
  Require(!params.is_scalar() && !indices.is_scalar(),
          "neither the params {} nor the indices {} may be a scalar", params, indices);
  if (!params.has_rank() || !indices.has_rank() || indices.back() == kUnknown) {
    return Shape::UnknownRank();
  }
  Require(indices.back() <= params.rank(),
          "the indices {} have {} coordinates each, too many for the params {}", indices,
          indices.back(), params);
  return Concat(indices.Slice(0, indices.rank() - 1),
                params.Slice(static_cast<int>(indices.back())));
}

void GatherNd(const Tensor& params, const Tensor& indices, BadIndices policy, Tensor& output) {
  if (output.size() == 0) return;
  const Shape& tuples = indices.shape();
  const SliceList slices(params.shape(), indices, tuples.num_elements(0, tuples.rank() - 1),
                         static_cast<int>(tuples.back()), policy);
  GatherRows(params, slices.span(), 1, 0, slices.slice_size(), output);
}

namespace {

Kernel GatherKernel(GatherAxes axes) {
  return [axes](Call& call) { Gather(call.input(0), call.input(1), axes, call.output(0)); };
}

Symbols GatherGradient(const Backward& b) {
  const bool has_axis = b.num_inputs() > 2;
  if (!has_axis || (b.constant(2) && b.constant(2).ToInteger() == 0))
    return {SparseRows(b.x(1), b.dy())};
  return {ScatterBack(b.x(), b.dy(), [&](const Symbol& x) {
    return b.Kin("GatherV2", {x, b.x(1), b.x(2)});
  })};
}

const Op kGather =
    Define(
        "Gather(params: Tparams, indices: Tindices) -> (output: Tparams) "
        "where validate_indices: bool = true; Tparams: type; Tindices: index")
        .Shape([](Inference& c) { c.SetShape(0, GatherShape(c.shape(0), c.shape(1), {})); })
        .Kernel(GatherKernel({}))
        .Gradient(GatherGradient);

GatherAxes AxesOf(const Site& site) { return {site.Int(2), site.attrs().GetInt("batch_dims")}; }

const Op kGatherV2 =
    Define(
        "GatherV2(params: Tparams, indices: Tindices, const axis: Taxis) -> (output: Tparams) "
        "where batch_dims: int = 0; Tparams: type; Tindices: {int16, index}; Taxis: index")
        .Shape([](Inference& c) {
          c.shape(2, 0);
          const Shape& params = c.shape_of_rank_at_least(0, 1);
          if (c.attrs().GetInt("batch_dims") == 0) {
            c.SetShape(0, Shape::OfRank(params.rank() - 1 + c.shape(1).rank()));
          }
          c.SetShape(0, GatherShape(params, c.shape(1), AxesOf(c)));
        })
        .Prepare([](const Site& site) { return GatherKernel(AxesOf(site)); })
        .Gradient(GatherGradient);

const Op kGatherNd =
    Define(
        "GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams) "
        "where Tparams: type; Tindices: {int16, index}; bad_indices_policy: string = ''")
        .Shape([](Inference& c) { c.SetShape(0, GatherNdShape(c.shape(0), c.shape(1))); })
        .Prepare([](const Site& site) -> Kernel {
          return [policy = BadIndicesPolicy(site.attrs())](Call& call) {
            GatherNd(call.input(0), call.input(1), policy, call.output(0));
          };
        })
        .Gradient(GatherNdGradient);

}  // namespace
// ScatterNd would take a single vector of indices for many indices.
Symbols GatherNdGradient(const Backward& b) {
  const auto listed = [](const Symbol& x) { return Emit("ExpandDims", {x, Symbol::Int(0)}); };
  return {Emit("ScatterNd", {listed(b.x(1)), listed(b.dy()), b.x().shape().As(b.x(1).dtype())})};
}

}  // namespace ab
