// Data sets that gather elements, and that take them apart.
#include "dataset/batch.h"

#include <deque>

#include "ops/list/containers.h"
#include "ops/list/padding.h"

namespace ab::dataset {
namespace {

// Makes one tensor of a batch from that component of each of its elements.
using Stack = std::function<Tensor(size_t component, std::span<const Tensor> items)>;

int64_t CountOfGroups(int64_t elements, int64_t span, int64_t shift, bool only_whole) {
  if (elements <= 0) return elements;
  const int64_t last_start = elements - (only_whole ? span : 1);
  return last_start < 0 ? 0 : last_start / shift + 1;
}

Recipe Stacked(DatasetPtr input, const Arguments& in, const Stack& stack) {
  const int64_t size = in.Positive("batch_size");
  const bool only_whole = in.Flag("drop_remainder");
  const int64_t count = CountOfGroups(input->size(), size, size, only_whole);
  return {count, [=, input = std::move(input)]() -> Pull {
            return [=, source = Iterator(input)](
                       const Environment& environment) mutable -> MaybeElement {
              std::vector<std::vector<Tensor>> columns(input->types().size());
              while (std::ssize(columns[0]) < size) {
                MaybeElement element = source.Next(environment);
                if (!element && (only_whole || columns[0].empty())) return std::nullopt;
                if (!element) break;
                for (size_t i = 0; i < columns.size(); ++i)
                  columns[i].push_back(std::move((*element)[i]));
              }
              Element batch(columns.size());
              for (size_t i = 0; i < columns.size(); ++i) batch[i] = stack(i, columns[i]);
              return batch;
            };
          }};
}

Recipe Batches(const Arguments& in) { return BatchesOf(in.Input(), in); }

constexpr std::string_view kParallelCopyAttr = "parallel_copy: bool = false";

const Op kBatchDataset = DefineStage("BatchDataset", "batch_size: int64", "", kUsualAttrs, Batches);
const Op kBatchDatasetV2 = DefineStage("BatchDatasetV2", "batch_size: int64, drop_remainder: bool",
                                       kParallelCopyAttr, kUsualAttrs, Batches);
const Op kParallelBatchDataset = DefineStage(
    "ParallelBatchDataset", "batch_size: int64, num_parallel_calls: int64, drop_remainder: bool",
    "parallel_copy: bool = false; deterministic: string = 'default'", kUsualAttrs, Batches);

Recipe PaddedBatches(const Arguments& in) {
  DatasetPtr input = in.Input();
  const Element paddings = in.List("padding_values");
  RequireTypes("the padding", paddings, input->types());
  std::vector<Shape> shapes;
  for (const Tensor& sizes : in.List("padded_shapes")) {
    Require(sizes.rank() == 1, "a padded shape is {}, but must be a vector", sizes);
    shapes.emplace_back(sizes.ToIntegers());
    for (const int64_t size : shapes.back())
      Require(size >= kUnknown, "cannot pad to a size of {}", size);
  }
  Require(shapes.size() == paddings.size(), "there are {} padded shapes for {} components",
          shapes.size(), paddings.size());
  return Stacked(std::move(input), in, [=](size_t component, std::span<const Tensor> items) {
    return StackPadded(items, shapes[component], paddings[component]);
  });
}

constexpr std::string_view kPaddedAttrs =
    "Toutput_types: list(type) >= 1; output_shapes: list(shape) >= 1; N: int >= 1; "
    "metadata: string = ''";

const Op kPaddedBatchDataset =
    DefineStage("PaddedBatchDataset",
                "batch_size: int64, padded_shapes: N*int64, padding_values: Toutput_types", "",
                kPaddedAttrs, PaddedBatches);
const Op kPaddedBatchDatasetV2 =
    DefineStage("PaddedBatchDatasetV2",
                "batch_size: int64, padded_shapes: N*int64, padding_values: Toutput_types, "
                "drop_remainder: bool",
                kParallelCopyAttr, kPaddedAttrs, PaddedBatches);

Recipe Unbatched(const Arguments& in) {
  return {kUncounted, [input = in.Input()]() -> Pull {
            return [source = Iterator(input),
                    rows = Pull()](const Environment& environment) mutable -> MaybeElement {
              while (true) {
                if (MaybeElement row = rows ? rows(environment) : std::nullopt) return row;
                MaybeElement batch = source.Next(environment);
                if (!batch) return std::nullopt;
                rows = RowsOf(std::move(*batch)).start();
              }
            };
          }};
}

const Op kUnbatchDataset = DefineStage("UnbatchDataset", "", "", kUsualAttrs, Unbatched);

// A data set for each component, of every `stride`th element.
Element WindowOf(const std::deque<Element>& elements, int64_t stride) {
  Element window;
  for (size_t component = 0; component < elements[0].size(); ++component) {
    const auto items = std::make_shared<std::vector<Element>>();
    Element parts;
    for (size_t i = 0; i < elements.size(); i += stride)
      items->push_back({parts.emplace_back(elements[i][component])});
    const auto dataset =
        std::make_shared<Dataset>(std::vector{parts[0].dtype()}, RecipeOf(items), parts);
    window.push_back(Tensor::OfObject(DType::kVariant, dataset));
  }
  return window;
}

Recipe Windows(const Arguments& in) {
  const int64_t shift = in.Positive("shift");
  const int64_t stride = in.Positive("stride");
  const int64_t span = CheckedAdd(CheckedMultiply(in.Positive("size") - 1, stride), 1);
  const bool only_whole = in.Flag("drop_remainder");
  const DatasetPtr input = in.Input();
  return {CountOfGroups(input->size(), span, shift, only_whole), [=]() -> Pull {
            return [=, source = Iterator(input), held = std::deque<Element>(),
                    to_drop = int64_t{0}](const Environment& environment) mutable -> MaybeElement {
              for (; to_drop > 0 && !held.empty(); --to_drop) held.pop_front();
              while (to_drop > 0 && source.Next(environment)) --to_drop;
              while (std::ssize(held) < span) {
                MaybeElement element = source.Next(environment);
                if (!element && (only_whole || held.empty())) return std::nullopt;
                if (!element) break;
                held.push_back(std::move(*element));
              }
              to_drop = shift;
              return WindowOf(held, stride);
            };
          }};
}

const Op kWindowDataset =
    DefineStage("WindowDataset", "size: int64, shift: int64, stride: int64, drop_remainder: bool",
                "", kUsualAttrs, Windows);

}  // namespace

Recipe BatchesOf(DatasetPtr input, const Arguments& in) {
  return Stacked(std::move(input), in, [](size_t /*component*/, std::span<const Tensor> items) {
    return StackItems(items[0].dtype(), items[0].shape(), items);
  });
}

}  // namespace ab::dataset
