// Data sets of several passes, side by side or one after another.
#include "dataset/join.h"

#include <algorithm>

#include "dataset/define.h"

namespace ab::dataset {
namespace {

// Every input is pulled from even if one fails, so that they stay in step.
MaybeElement NextOfEach(std::vector<Iterator>& sources, const Environment& environment) {
  Element joined;
  std::optional<Error> first_error;
  for (Iterator& source : sources) {
    try {
      MaybeElement part = source.Next(environment);
      if (!part && !first_error) return std::nullopt;
      if (part) std::ranges::move(*part, std::back_inserter(joined));
    } catch (const Error& error) {
      if (!first_error) first_error = error;
    }
  }
  if (first_error) throw Error(*first_error);
  return joined;
}

Recipe Zipped(const Arguments& in) {
  std::vector<DatasetPtr> inputs;
  int64_t size = kEndless;
  for (const Tensor& input : in.List("input_datasets")) {
    const int64_t own = inputs.emplace_back(DatasetIn(input))->size();
    // The least of the sizes is kUncounted if any is.
    if (own != kEndless) size = size == kEndless ? own : std::min(size, own);
  }
  return {size, [inputs]() -> Pull {
            return [sources = std::vector<Iterator>(inputs.begin(), inputs.end())](
                       const Environment& environment) mutable {
              return NextOfEach(sources, environment);
            };
          }};
}

const Op kZipDataset =
    DefineDataset("ZipDataset(input_datasets: N*variant)", "N: int >= 1", kUsualAttrs, Zipped);

Recipe Concatenated(const Arguments& in) {
  const DatasetPtr first = in.Input();
  const DatasetPtr second = DatasetIn(in.call().input(1));
  Require(first->types() == second->types(), "the data sets' elements have different types");
  const auto either_is = [&](int64_t size) {
    return first->size() == size || second->size() == size;
  };
  const int64_t size = either_is(kEndless)     ? kEndless
                       : either_is(kUncounted) ? kUncounted
                                               : CheckedAdd(first->size(), second->size());
  return {size, [=]() -> Pull {
            return
                [source = Iterator(first), rest = second](const Environment& environment) mutable {
                  MaybeElement element = source.Next(environment);
                  if (element || !rest) return element;
                  source = Iterator(std::exchange(rest, nullptr));
                  return source.Next(environment);
                };
          }};
}

const Op kConcatenateDataset =
    DefineStage("ConcatenateDataset", "another_dataset: variant", "", kUsualAttrs, Concatenated);

const Op kRepeatDataset =
    DefineStage("RepeatDataset", "count: int64", "", kUsualAttrs,
                [](const Arguments& in) { return RepeatsOf(in.Input(), in.Int("count")); });

int64_t SizeOfRepeats(int64_t size, int64_t count) {
  if (size == 0 || count == 0) return 0;
  if (count < 0) return kEndless;
  if (size < 0) return size;
  return size > INT64_MAX / count ? kUncounted : size * count;
}

}  // namespace

Recipe RepeatsOf(DatasetPtr input, int64_t count) {
  const int64_t size = SizeOfRepeats(input->size(), count);
  return {size, [count, input = std::move(input)]() -> Pull {
            return [=, source = count == 0 ? Iterator() : Iterator(input), passes = int64_t{0},
                    is_fresh = true](const Environment& environment) mutable -> MaybeElement {
              while (passes != count) {
                const bool was_fresh = std::exchange(is_fresh, false);
                if (MaybeElement element = source.Next(environment)) return element;
                if (was_fresh && count < 0) break;
                // TensorFlow starts a pass even after the last, and so a shuffle draws its seeds.
                source = Iterator(input);
                is_fresh = true;
                ++passes;
              }
              return std::nullopt;
            };
          }};
}

}  // namespace ab::dataset
