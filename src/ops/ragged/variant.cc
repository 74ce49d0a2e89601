// Ragged tensors inside variants, which is how they pass through lists, loops and data sets.
#include "ops/ragged/splits.h"

namespace ab {
namespace {

// Nothing changes it once it is made.
struct RaggedValue final : Object {
  std::string Describe() const override { return "ragged tensor"; }

  int64_t rows() const { return levels.empty() ? values.dim(0) : std::ssize(levels[0]) - 1; }

  std::vector<std::vector<int64_t>> levels;  // Their splits, outermost first.
  Tensor values;
};

ObjectPtr RowOfRagged(const RaggedValue& whole, int64_t row) {
  auto part = std::make_shared<RaggedValue>();
  if (whole.levels.empty()) {
    part->values = whole.values.Row(row).Clone();
    return part;
  }
  int64_t begin = whole.levels[0][row];
  int64_t end = whole.levels[0][row + 1];
  for (const std::vector<int64_t>& level : std::span(whole.levels).subspan(1)) {
    std::vector<int64_t>& splits = part->levels.emplace_back();
    for (int64_t i = begin; i <= end; ++i) splits.push_back(level[i] - level[begin]);
    begin = level[begin];
    end = level[end];
  }
  part->values = whole.values.Rows(begin, end).Clone();
  return part;
}

const Op kRaggedTensorToVariant =
    Define(
        "RaggedTensorToVariant(rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: Tvalues) "
        "-> (encoded_ragged: variant) where RAGGED_RANK: int >= 0; Tvalues: type; "
        "Tsplits: index = int64; batched_input: bool")
        .Shape([](Inference& c) {
          const int depth = c.num_inputs() - 1;
          if (!c.attrs().GetBool("batched_input")) {
            c.SetShape(0, {});
          } else {
            c.SetShape(0, {depth > 0 ? RowsOfSplits(c, 0) : c.shape_of_rank_at_least(0, 1)[0]});
          }
          for (int i = 0; i < depth; ++i) c.shape(i, 1);
          if (depth > 0) c.shape_of_rank_at_least(depth, 1);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const int depth = call.num_inputs() - 1;
          auto whole = std::make_shared<RaggedValue>();
          for (int i = 0; i < depth; ++i) {
            Splits(call.input(i)).RequireTotal(call.input(i + 1).dim(0) - (i + 1 < depth ? 1 : 0));
            const Dims splits = call.input(i).ToIntegers();
            whole->levels.emplace_back(splits.begin(), splits.end());
          }
          whole->values = call.input(depth).Detached();
          if (!call.attrs().GetBool("batched_input"))
            return call.SetOutput(0, Tensor::OfObject(DType::kVariant, std::move(whole)));
          ObjectPtr* rows = call.Allocate(0, {whole->rows()}).data<ObjectPtr>();
          for (int64_t row = 0; row < whole->rows(); ++row) rows[row] = RowOfRagged(*whole, row);
        });

using RaggedParts = std::vector<const RaggedValue*>;

// Joins the values along their first axis, or along a new one.
Tensor JoinedValues(const RaggedParts& parts, DType dtype, bool stacks) {
  if (parts.empty()) return Tensor(dtype, {0});
  const auto shape_of_row = [&](const RaggedValue* part) {
    Require(stacks || part->values.rank() > 0, "a scalar cannot be a row of a ragged tensor");
    return part->values.shape().Slice(stacks ? 0 : 1);
  };
  const Shape row = shape_of_row(parts[0]);
  int64_t rows = 0;
  for (const RaggedValue* part : parts) {
    Require(shape_of_row(part) == row, "values of the shapes {} and {} cannot be joined",
            parts[0]->values.shape(), part->values.shape());
    rows = CheckedAdd(rows, stacks ? 1 : part->values.dim(0));
  }
  Tensor joined(dtype, Concat(Shape{rows}, row));
  int64_t at = 0;
  for (const RaggedValue* part : parts) {
    CopyElements(part->values, 0, joined, at, part->values.size());
    at += part->values.size();
  }
  return joined;
}

// The levels of `parts`, which have `depth` each, when they are laid out in this shape.
std::vector<std::vector<int64_t>> StackedLevels(const RaggedParts& parts, const Shape& shape,
                                                int64_t depth) {
  std::vector<std::vector<int64_t>> levels;
  for (int axis = 1; axis < shape.rank(); ++axis) {
    std::vector<int64_t>& level = levels.emplace_back(CheckedAdd(shape.num_elements(0, axis), 1));
    for (size_t i = 1; i < level.size(); ++i) level[i] = level[i - 1] + shape[axis];
  }
  if (shape.rank() > 0) {
    std::vector<int64_t>& level = levels.emplace_back(1);
    for (const RaggedValue* part : parts) level.push_back(level.back() + part->rows());
  }
  for (int64_t i = 0; i < depth; ++i) {
    std::vector<int64_t>& level = levels.emplace_back(1);
    for (const RaggedValue* part : parts) {
      const int64_t before = level.back();
      for (const int64_t end : std::span(part->levels[i]).subspan(1)) level.push_back(before + end);
    }
  }
  return levels;
}

void RaggedFromVariant(Call& call) {
  const Tensor& encoded = call.input(0);
  const int depth = call.num_outputs() - 1;
  const DType dtype = call.attrs().GetType("Tvalues");
  const bool is_dense_batch = depth == 0 && encoded.rank() == 1;
  const int64_t inner = is_dense_batch ? 0 : depth - encoded.rank();
  const int64_t declared = call.attrs().GetInt("input_ragged_rank");
  Require(inner >= 0 && (declared == -1 || declared == inner),
          "output_ragged_rank, {}, must be the input's rank, {}, plus input_ragged_rank", depth,
          encoded.rank());
  RaggedParts parts;
  for (const ObjectPtr& object : encoded.values<ObjectPtr>()) {
    const auto* part = dynamic_cast<const RaggedValue*>(object.get());
    Require(part != nullptr, "each element must come from RaggedTensorToVariant");
    Require(std::ssize(part->levels) == inner && part->values.dtype() == dtype,
            "expected {} with {} levels, not {} with {}", dtype, inner, part->values.dtype(),
            part->levels.size());
    parts.push_back(part);
  }
  call.SetOutput(
      depth, encoded.rank() == 0 ? parts[0]->values : JoinedValues(parts, dtype, is_dense_batch));
  if (depth == 0) return;
  int output = 0;
  for (const std::vector<int64_t>& level : StackedLevels(parts, encoded.shape(), inner)) {
    call.SetOutput(output++,
                   Tensor::OfIntegers(call.attrs().GetType("Tsplits"), {std::ssize(level)}, level));
  }
}

const Op kRaggedTensorFromVariant =
    Define(
        "RaggedTensorFromVariant(encoded_ragged: variant) "
        "-> (output_nested_splits: output_ragged_rank*Tsplits, output_dense_values: Tvalues) "
        "where input_ragged_rank: int >= -1; output_ragged_rank: int >= 0; Tvalues: type; "
        "Tsplits: index = int64")
        .Shape([](Inference& c) {
          for (int i = 0; i + 1 < c.num_outputs(); ++i) c.SetShape(i, {kUnknown});
        })
        .AllocatesOutputs()
        .Kernel(RaggedFromVariant);

}  // namespace
}  // namespace ab
