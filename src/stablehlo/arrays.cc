// Ops that make tensors or move their elements.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/xla/dimensions.h"
#include "stablehlo/bits.h"
#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

Term AsIndices(const Term& x) {
  if (x.dtype == DType::kInt32) return x;
  return (x.dtype == DType::kUInt64 ? Emit("Minimum", {x, x.Scalar(0x1p62)}) : x).As(DType::kInt64);
}

Term SizesIn(const Operation& op, int operand) { return op.x(operand).As(DType::kInt64); }

// Weights are read from the module only to be packed.
Results Constant(const Operation& op) {
  constexpr size_t kFewestDeferredBytes = 64 << 10;
  const mlir::Attribute& value = op.Get("value");
  const mlir::Type& type = op.result();
  Require(value.type != nullptr && value.type->dtype != DType::kInvalid &&
              value.type->shape == type.shape && SizeOf(value.type->dtype) == SizeOf(type.dtype) &&
              value.type->small_bits == type.small_bits &&
              (value.type->dtype == type.dtype || type.quantization != nullptr),
          "its value has another type");
  const std::string_view bytes = value.bytes;
  if (bytes.size() >= kFewestDeferredBytes && type.dtype == DType::kFloat && type.small_bits == 0 &&
      bytes.size() % sizeof(float) == 0 &&
      std::cmp_equal(bytes.size() / sizeof(float), type.shape.num_elements())) {
    auto fill = [bytes, kept = op.translation().bytes](std::span<std::byte> to) {
      std::memcpy(to.data(), bytes.data(), to.size());
    };
    return {Value::Of(
        op.builder().Constant(Tensor::Deferred(type.dtype, type.shape, {std::move(fill)})), &type)};
  }
  const Tensor elements = ElementsOf(value);
  const Term term = op.builder().Constant(elements);
  return {{type.small_bits > 0 ? FromBits(term, type) : term.As(type.dtype), elements.rank(),
           elements.shape() == type.shape ? Term() : op.result_shape(), &type}};
}

// Axis i of the operand becomes axis axes[i] of the result.
Results Broadcast(const Operation& op, const Dims& axes, const Term& shape) {
  const Value& x = op.operand(0);
  const int rank = op.result().shape.rank();
  Require(std::ssize(axes) == op.rank(), "it has {} axes for an operand of {}", axes.size(),
          op.shape());
  xla::OtherAxes(rank, {axes});
  const Dims targets(std::span<const int64_t>(axes).last(x.rank));
  Dims order(targets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t axis) { return targets[axis]; });
  Term term = x.term.Transposed(order);
  const int64_t first = targets.empty() ? rank : std::ranges::min(targets);
  for (const int64_t axis : xla::OtherAxes(rank, {targets})) {
    if (axis > first) term = term.WithAxis(axis - first);
  }
  return {{term, static_cast<int>(rank - first), rank == 0 ? Term() : shape, &op.result()}};
}

Results Reshape(const Operation& op, const Term& shape) {
  const Value& x = op.operand(0);
  const int rank = op.result().shape.rank();
  if (x.rank == 0) return {{x.term, 0, rank == 0 ? Term() : shape, &op.result()}};
  return {Value::Of(x.Whole().Reshaped(shape), &op.result())};
}

Results Iota(const Operation& op, const Term& shape) {
  Builder& b = op.builder();
  const int rank = op.result().shape.rank();
  const int axis = CheckedAxis(op.Int("iota_dimension"), rank);
  Term numbers =
      Emit("Range", {b.Int(0), Emit("GatherV2", {shape, b.Int(axis), b.Int(0)}), b.Int(1)})
          .As(op.result().dtype);
  for (int later = axis + 1; later < rank; ++later) numbers = numbers.WithAxis(-1);
  return {{numbers, rank - axis, shape, &op.result()}};
}

Term Sliced(const Operation& op, const Term& start, const Term& limit, const Term& strides) {
  return op.rank() == 0 ? op.x() : Emit("StridedSlice", {op.x(), start, limit, strides});
}

// With open sizes, JAX writes a dynamic slice as start and start + size. Seen so, its shape is
// known.
Term RealDynamicSlice(const Operation& op) {
  const Term start = op.x(1);
  const Term size = op.builder().Addend(op.x(2), start);
  if (!size) return Sliced(op, SizesIn(op, 1), SizesIn(op, 2), SizesIn(op, 3));
  const Term sizes = size.As(DType::kInt64);
  const Term part = Emit("XlaDynamicSlice", {op.x(), SizesIn(op, 1), sizes});
  return Emit("StridedSlice", {part, Emit("ZerosLike", {sizes}), sizes, SizesIn(op, 3)});
}

Term Starts(const Operation& op, int first) {
  Terms starts = op.xs(first);
  if (starts.empty()) return op.builder().Ints({});
  for (Term& start : starts) start = AsIndices(start);
  return Emit("Pack", starts);
}

Terms Pad(const Operation& op) {
  const Dims low = op.Ints("edge_padding_low");
  const Dims high = op.Ints("edge_padding_high");
  const Dims interior = op.Ints("interior_padding");
  Builder& b = op.builder();
  Dims sides;
  for (size_t i = 0; i < std::min(low.size(), high.size()); ++i)
    sides.append(Dims{low[i], high[i]});
  if (low.size() != high.size() || low.empty() || std::ranges::min(sides) < 0 ||
      interior != Dims(low.size()))
    return {Emit("XlaPad", {op.x(), op.x(1), b.Ints(low), b.Ints(high), b.Ints(interior)})};
  const Term amounts = b.Constant(Tensor::OfIntegers(DType::kInt64, {std::ssize(low), 2}, sides));
  const Term value = op.x(1);
  const bool is_zero = value.constant && Identical(value.constant, value.Scalar(0).constant);
  return {is_zero ? Emit("Pad", {op.x(), amounts}) : Emit("PadV2", {op.x(), amounts, value})};
}

// Whether it takes whole slices along one axis, and puts the indices' axes in that one's place.
bool IsPlainGather(const Operation& op, const xla::Indexing& indexing, const Dims& sizes) {
  const Shape& operand = op.shape();
  const int64_t batch_rank = op.rank(1) - 1;
  if (indexing.indexed_axes.size() != 1 || indexing.collapsed_axes != indexing.indexed_axes ||
      !indexing.operand_batch_axes.empty() || indexing.index_axis != batch_rank ||
      !operand.is_complete() || std::ssize(sizes) != operand.rank())
    return false;
  const int axis = CheckedAxis(indexing.indexed_axes[0], operand.rank());
  Dims whole = operand;
  whole[axis] = 1;
  Dims window_axes;
  for (int i = 0; i < operand.rank(); ++i) {
    if (i != axis) window_axes.push_back(i < axis ? i : i - 1 + batch_rank);
  }
  return operand[axis] > 0 && sizes == whole && indexing.window_axes == window_axes;
}

Terms Gather(const Operation& op, const Term& sizes) {
  const xla::Indexing indexing{
      op.Ints("offset_dims"),           op.Ints("collapsed_slice_dims"),
      op.Ints("start_index_map"),       op.Int("index_vector_dim"),
      op.Ints("operand_batching_dims"), op.Ints("start_indices_batching_dims")};
  const Term indices = AsIndices(op.x(1));
  if (sizes.constant && IsPlainGather(op, indexing, sizes.constant.ToIntegers())) {
    const int64_t axis = indexing.indexed_axes[0];
    const Term rows =
        Emit("ClipByValue", {indices.WithoutAxes({indexing.index_axis}), indices.Scalar(0),
                             indices.Scalar(static_cast<double>(op.shape()[axis] - 1))});
    return {Emit("GatherV2", {op.x(), rows, op.builder().Int(axis)})};
  }
  return {Emit("XlaGather", {op.x(), indices, sizes.As(indices.dtype)},
               {{"dimension_numbers", indexing.Serialize()}, {"indices_are_sorted", false}})};
}

Terms Scatter(const Operation& op) {
  const int count = op.num_results();
  const xla::Indexing indexing{
      op.Ints("update_window_dims"),           op.Ints("inserted_window_dims"),
      op.Ints("scatter_dims_to_operand_dims"), op.Int("index_vector_dim"),
      op.Ints("input_batching_dims"),          op.Ints("scatter_indices_batching_dims")};
  Terms inputs = {op.Body(), AsIndices(op.x(count))};
  std::vector<DType> types;
  for (int i = 0; i < count; ++i) types.push_back(op.result(i).dtype);
  for (int i = 0; i < 2 * count; ++i)
    inputs.push_back(op.x(i < count ? i : i + 1).As(types[i % count]));
  return EmitAll("_Scatter", inputs, {{"T", types}, {"dimension_numbers", indexing.Serialize()}});
}

Term SizeOfAxis(const Operation& op) {
  const int axis = CheckedAxis(op.Int("dimension"), op.rank());
  const Value& x = op.operand(0);
  if (op.shape()[axis] != kUnknown) return op.builder().Int(op.shape()[axis]);
  return x.spread ? Emit("GatherV2", {x.spread, op.builder().Int(axis), op.builder().Int(0)})
                  : x.term.dim(axis);
}

}  // namespace

void AddArrayRules(Rules& rules) {
  using Op = const Operation&;
  const auto moving = [](auto rule) {
    return Moving([rule](Op op) -> Terms { return {rule(op)}; });
  };
  rules["constant"] = {Constant};
  rules["iota"] = {[](Op op) { return Iota(op, op.result_shape()); }};
  rules["dynamic_iota"] = {[](Op op) { return Iota(op, SizesIn(op, 0)); }};
  rules["reshape"] = {[](Op op) { return Reshape(op, op.result_shape()); }};
  rules["dynamic_reshape"] = {[](Op op) { return Reshape(op, SizesIn(op, 1)); }};
  rules["broadcast_in_dim"] = {
      [](Op op) { return Broadcast(op, op.Ints("broadcast_dimensions"), op.result_shape()); }};
  rules["dynamic_broadcast_in_dim"] = {
      [](Op op) { return Broadcast(op, op.Ints("broadcast_dimensions"), SizesIn(op, 1)); }};
  rules["broadcast"] = moving([](Op op) {
    return Emit("BroadcastTo", {op.x(), Emit("ConcatV2", {op.IntsTerm("broadcast_sizes"),
                                                          op.x().shape(), op.builder().Int(0)})});
  });
  rules["@AllocateBuffer"] = {[](Op op) -> Results {
    const Term zero = op.builder().Constant(Tensor::Zeros(op.result().dtype, {}));
    return {{zero, 0, op.num_operands() > 0 ? SizesIn(op, 0) : op.result_shape(), &op.result()}};
  }};
  rules["transpose"] = moving([](Op op) { return op.x().Transposed(op.Ints("permutation")); });
  rules["reverse"] = moving([](Op op) {
    return Emit("ReverseV2", {op.x(), op.IntsTerm("dimensions")});
  });
  rules["concatenate"] = moving([](Op op) {
    return op.num_operands() == 1
               ? op.x()
               : Emit("ConcatV2", Joined(op.xs(), {op.builder().Int(op.Int("dimension"))}));
  });
  rules["slice"] = moving([](Op op) {
    return Sliced(op, op.IntsTerm("start_indices"), op.IntsTerm("limit_indices"),
                  op.IntsTerm("strides"));
  });
  rules["real_dynamic_slice"] = moving(RealDynamicSlice);
  rules["dynamic_slice"] = moving([](Op op) {
    const Term starts = Starts(op, 1);
    return Emit("XlaDynamicSlice", {op.x(), starts, op.IntsTerm("slice_sizes").As(starts.dtype)});
  });
  rules["dynamic_update_slice"] = moving([](Op op) {
    return Emit("XlaDynamicUpdateSlice", {op.x(), op.x(1), Starts(op, 2)});
  });
  rules["pad"] = Moving(Pad);
  rules["dynamic_pad"] = moving([](Op op) {
    return Emit("XlaPad", {op.x(), op.x(1), SizesIn(op, 2), SizesIn(op, 3), SizesIn(op, 4)});
  });
  rules["gather"] = Moving([](Op op) { return Gather(op, op.IntsTerm("slice_sizes")); });
  rules["dynamic_gather"] = Moving([](Op op) { return Gather(op, SizesIn(op, 2)); });
  rules["scatter"] = Moving(Scatter);
  rules["torch_index_select"] = moving([](Op op) {
    return Emit("GatherV2", {op.x(), AsIndices(op.x(1)), op.builder().Int(op.Int("dim"))},
                {{"batch_dims", op.Int("batch_dims")}});
  });
  rules["bitcast_convert"] =
      moving([](Op op) { return Bitcast(op.x(), *op.operand(0).type, op.result()); });
  rules["get_dimension_size"] = moving([](Op op) { return SizeOfAxis(op).As(DType::kInt32); });
  rules["set_dimension_size"] = moving([](Op op) {
    return Emit("XlaSetDynamicDimensionSize",
                {op.x(), op.builder().Int(op.Int("dimension")).As(DType::kInt32), op.x(1)});
  });
}

}  // namespace ab::stablehlo
