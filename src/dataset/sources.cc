// Data sets of tensors and numbers.
#include "dataset/define.h"
#include "framework/prepared.h"

namespace ab::dataset {
namespace {

constexpr std::string_view kComponentAttrs =
    "Toutput_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
constexpr std::string_view kReplicateAttr = "replicate_on_split: bool = false";

Recipe OneElement(const Arguments& in) {
  return RecipeOf(std::make_shared<const std::vector<Element>>(1, in.List("components")));
}

const Op kTensorDataset =
    DefineDataset("TensorDataset(components: Toutput_types)", "", kComponentAttrs, OneElement)
        .Stateful(Effect::kReads);

Recipe Slices(const Arguments& in) { return RowsOf(in.List("components")); }

const Op kTensorSliceDataset =
    DefineDataset("TensorSliceDataset(components: Toutput_types)",
                  "is_files: bool = false; replicate_on_split: bool = false", kComponentAttrs,
                  Slices)
        .Stateful(Effect::kReads);

// The arithmetic is unsigned, since a range may span more than the greatest int64.
Recipe Range(const Arguments& in) {
  const int64_t start = in.Int("start");
  const int64_t stop = in.Int("stop");
  const int64_t step = in.Int("step");
  Require(step != 0, "'step' must not be zero");
  const std::vector<DType>& types = in.attrs().GetTypes("output_types");
  const DType type = types.front();
  Require(types.size() == 1 && (kInteger | kFloating).contains(type),
          "a range has one integer or floating type");
  const auto [low, high] = step > 0 ? std::pair(start, stop) : std::pair(stop, start);
  const uint64_t stride = step > 0 ? step : -static_cast<uint64_t>(step);
  const uint64_t count = low < high ? (static_cast<uint64_t>(high) - low - 1) / stride + 1 : 0;
  // That is how Python writes a counter.
  const bool is_endless = stop == (step > 0 ? INT64_MAX : INT64_MIN) || count > INT64_MAX;
  return {is_endless ? kEndless : static_cast<int64_t>(count), [=]() -> Pull {
            return [=, next = uint64_t{0}](const Environment&) mutable -> MaybeElement {
              if (next == count) return std::nullopt;
              Element number = {Tensor::Scalar(static_cast<int64_t>(start + next++ * step))};
              if (type == DType::kInt64) return number;
              return RunOnce("Cast", std::move(number), {{"DstT", type}});
            };
          }};
}

const Op kRangeDataset = DefineDataset("RangeDataset(start: int64, stop: int64, step: int64)",
                                       kReplicateAttr, kUsualAttrs, Range)
                             .Stateful(Effect::kReads);

}  // namespace
}  // namespace ab::dataset
