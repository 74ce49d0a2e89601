// Ragged tensors inside variants, which is how data sets and tf.map_fn carry them.
#include <algorithm>

#include "ops/list/containers.h"
#include "ops/ragged/splits.h"

namespace ab {
namespace {

struct PackedRagged final : Object {
  static constexpr std::string_view kKind = "ragged tensor";

  std::string Describe() const override { return std::string(kKind); }

  std::vector<Splits> levels;  // The outermost first.
  Tensor values;
};

ObjectPtr RowOfRagged(const PackedRagged& whole, int64_t row) {
  const auto part = std::make_shared<PackedRagged>();
  if (whole.levels.empty()) {
    part->values = whole.values.Row(row);
    return part;
  }
  int64_t begin = whole.levels[0][row];
  int64_t end = whole.levels[0][row + 1];
  for (const Splits& level : std::span(whole.levels).subspan(1)) {
    std::vector<int64_t> splits;
    for (int64_t i = begin; i <= end; ++i) splits.push_back(level[i] - level[begin]);
    part->levels.emplace_back(Tensor::Vector(splits));
    begin = level[begin];
    end = level[end];
  }
  part->values = whole.values.Rows(begin, end);
  return part;
}

void PackRagged(Call& call) {
  const auto whole = std::make_shared<PackedRagged>();
  whole->values = call.input(call.num_inputs() - 1).Detached();
  for (int i = 0; i + 1 < call.num_inputs(); ++i) {
    const Splits level(call.input(i).Detached());
    if (i > 0) whole->levels.back().RequireTotal(level.rows());
    whole->levels.push_back(level);
  }
  if (!whole->levels.empty()) whole->levels.back().RequireTotal(whole->values.dim(0));
  Tensor& packed = call.output(0);
  for (int64_t i = 0; i < packed.size(); ++i)
    packed.data<ObjectPtr>()[i] = packed.rank() == 0 ? whole : RowOfRagged(*whole, i);
}

const Op kRaggedTensorToVariant =
    Define(
        "RaggedTensorToVariant(rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: Tvalues) -> "
        "(encoded_ragged: variant) where RAGGED_RANK: int >= 0; Tvalues: type; "
        "Tsplits: index = int64; batched_input: bool")
        .Shape([](Inference& c) {
          const int levels = c.num_inputs() - 1;
          const bool is_batch = c.attrs().GetBool("batched_input");
          c.SetShape(0, is_batch ? Shape{kUnknown} : Shape{});
          for (int i = 0; i < levels; ++i) RowsOfSplits(c, i);
          if (levels == 0 && !is_batch) return;
          const int64_t values = c.shape_of_rank_at_least(levels, 1)[0];
          if (is_batch) c.SetShape(0, {levels == 0 ? values : RowsOfSplits(c, 0)});
        })
        .Kernel(PackRagged);

std::vector<const PackedRagged*> PartsOfRagged(const Call& call) {
  const Tensor& packed = call.input(0);
  const int64_t ranks = call.attrs().GetInt("output_ragged_rank");
  int64_t own = call.attrs().GetInt("input_ragged_rank");
  if (own < 0) own = std::max<int64_t>(ranks - packed.rank(), 0);
  Require(ranks == own + packed.rank() || (ranks == 0 && own == 0 && packed.rank() == 1),
          "{} of ragged rank {} do not make one of ragged rank {}", packed, own, ranks);
  std::vector<const PackedRagged*> parts;
  for (int64_t i = 0; i < packed.size(); ++i) {
    const PackedRagged& part = packed.Part(i, {}).object<PackedRagged>();
    Require(
        std::ssize(part.levels) == own && part.values.dtype() == call.attrs().GetType("Tvalues"),
        "part {} has the ragged rank {} and values of {}, which the attributes do not allow", i,
        part.levels.size(), part.values.dtype());
    Require(ranks == 0 || part.values.rank() > 0, "part {} is a scalar, and so has no rows", i);
    parts.push_back(&part);
  }
  return parts;
}

// The tensor's dimensions become levels above those of its parts.
void UnpackRagged(Call& call) {
  const Shape& shape = call.input(0).shape();
  const std::vector<const PackedRagged*> parts = PartsOfRagged(call);
  const int levels = call.num_outputs() - 1;
  const DType type = call.attrs().GetType("Tvalues");
  std::vector<Tensor> values(parts.size());
  std::ranges::transform(parts, values.begin(), &PackedRagged::values);
  if (levels == 0) {
    const Shape each = values.empty() ? Shape() : values[0].shape();
    return call.SetOutput(0, shape.is_scalar() ? values[0] : StackItems(type, each, values));
  }

  std::vector<std::vector<int64_t>> splits(levels, {0});
  const auto add_row = [&](int level, int64_t length) {
    splits[level].push_back(splits[level].back() + length);
  };
  for (int axis = 1; axis < shape.rank(); ++axis) {
    const int64_t rows = shape.num_elements(0, axis);
    Require(rows <= INT32_MAX, "{} has too many rows", shape);
    for (int64_t row = 0; row < rows; ++row) add_row(axis - 1, shape[axis]);
  }
  std::vector<int64_t> lengths;
  for (const PackedRagged* part : parts) {
    lengths.push_back(part->values.dim(0));
    int level = shape.rank();
    if (level > 0)
      add_row(level - 1, part->levels.empty() ? lengths.back() : part->levels[0].rows());
    for (const Splits& own : part->levels) {
      for (int64_t row = 0; row < own.rows(); ++row) add_row(level, own.Length(row));
      ++level;
    }
  }
  for (int i = 0; i < levels; ++i) {
    call.SetOutput(
        i, Tensor::OfIntegers(call.attrs().GetType("Tsplits"), {std::ssize(splits[i])}, splits[i]));
  }
  const Shape row_shape = values.empty() ? Shape() : values[0].shape().Slice(1);
  call.SetOutput(levels, ConcatItems(type, row_shape, values, lengths));
}

const Op kRaggedTensorFromVariant =
    Define(
        "RaggedTensorFromVariant(encoded_ragged: variant) -> (output_nested_splits: "
        "output_ragged_rank*Tsplits, output_dense_values: Tvalues) where "
        "input_ragged_rank: int >= -1; output_ragged_rank: int >= 0; Tvalues: type; "
        "Tsplits: index = int64")
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          for (int i = 0; i + 1 < c.num_outputs(); ++i) c.SetShape(i, {kUnknown});
        })
        .Kernel(UnpackRagged);

}  // namespace
}  // namespace ab
