// Data sets that call a function on each element. The parallel ones give what the plain ones do,
// in the same order.
#include "base/cores.h"
#include "dataset/batch.h"

namespace ab::dataset {
namespace {

// `inputs` follow the function's captured arguments.
Op DefineCaller(std::string_view name, std::string_view inputs, std::string_view own_attrs,
                Recipe (*make)(const Arguments&)) {
  return DefineStage(
             name,
             fmt::format("other_arguments: Targuments{}{}", inputs.empty() ? "" : ", ", inputs),
             fmt::format("{}; Targuments: list(type) >= 0", own_attrs), kUsualAttrs, make)
      .Expand(LowerFunctions);
}

// A function may end the data set with OUT_OF_RANGE, unless the op has promised to keep its size.
// That code would then read as the end all the same, and so becomes another.
MaybeElement CallOrEnd(const BoundFunction& f, Element arguments, bool keeps_size,
                       const Environment& environment) try {
  return f(std::move(arguments), environment);
} catch (const Error& error) {
  if (error.code() != Code::kOutOfRange) throw;
  if (keeps_size) throw Error(Code::kInvalidArgument, error.message());
  return std::nullopt;
}

Recipe Mapped(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const bool keeps_size = in.Flag("preserve_cardinality");
  return {keeps_size ? input->size() : kUncounted, [=, f = in.Function("f")]() -> Pull {
            return [=, source = Iterator(input)](const Environment& environment) mutable {
              MaybeElement element = source.Next(environment);
              return element ? CallOrEnd(f, std::move(*element), keeps_size, environment)
                             : std::nullopt;
            };
          }};
}

const std::string kMapAttrs =
    "f: func; use_inter_op_parallelism: bool = true; preserve_cardinality: bool = false; ";

const Op kMapDataset =
    DefineCaller("MapDataset", "", kMapAttrs + "force_synchronous: bool = false", Mapped);
const Op kParallelMapDataset = DefineCaller("ParallelMapDataset", "num_parallel_calls: int32",
                                            kMapAttrs + "sloppy: bool = false", Mapped);
const Op kParallelMapDatasetV2 = DefineCaller(
    "ParallelMapDatasetV2", "num_parallel_calls: int64",
    kMapAttrs + "deterministic: string = 'default'; use_unbounded_threadpool: bool = false",
    Mapped);

Recipe MappedBatches(const Arguments& in) {
  return BatchesOf(
      std::make_shared<Dataset>(in.attrs().GetTypes("output_types"), Mapped(in), Element()), in);
}

const Op kMapAndBatchDataset = DefineCaller(
    "MapAndBatchDataset", "batch_size: int64, num_parallel_calls: int64, drop_remainder: bool",
    "f: func; preserve_cardinality: bool = false", MappedBatches);

// The function takes the state and an element, and gives the next state and an element.
Recipe Scanned(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const bool keeps_size = in.Flag("preserve_cardinality");
  return {keeps_size ? input->size() : kUncounted,
          [=, f = in.Function("f"), initial = in.List("initial_state")]() -> Pull {
            return [=, source = Iterator(input),
                    state = initial](const Environment& environment) mutable -> MaybeElement {
              MaybeElement element = source.Next(environment);
              if (!element) return std::nullopt;
              element->insert(element->begin(), state.begin(), state.end());
              element = CallOrEnd(f, std::move(*element), keeps_size, environment);
              if (!element) return std::nullopt;
              Require(element->size() > state.size(),
                      "the function must give the next state and an element");
              const auto end_of_state = element->begin() + std::ssize(state);
              std::move(element->begin(), end_of_state, state.begin());
              element->erase(element->begin(), end_of_state);
              return element;
            };
          }};
}

const Op kScanDataset =
    DefineStage("ScanDataset", "initial_state: Tstate, other_arguments: Targuments",
                "f: func; Tstate: list(type) >= 1; Targuments: list(type) >= 0; "
                "preserve_cardinality: bool = false; use_default_device: bool = true",
                kUsualAttrs, Scanned)
        .Expand(LowerFunctions);

Recipe Tested(const Arguments& in, bool ends_at_first_failure) {
  return {kUncounted, [=, input = in.Input(), predicate = in.Function("predicate")]() -> Pull {
            return [=, source = Iterator(input)](
                       const Environment& environment) mutable -> MaybeElement {
              while (MaybeElement element = source.Next(environment)) {
                if (predicate.Test(*element, environment)) return element;
                if (ends_at_first_failure) break;
              }
              return std::nullopt;
            };
          }};
}

Recipe Filtered(const Arguments& in) { return Tested(in, false); }

const Op kFilterDataset = DefineCaller("FilterDataset", "", "predicate: func", Filtered);
const Op kParallelFilterDataset =
    DefineCaller("ParallelFilterDataset", "num_parallel_calls: int64",
                 "predicate: func; deterministic: string = 'default'", Filtered);
const Op kTakeWhileDataset = DefineCaller("TakeWhileDataset", "", "predicate: func",
                                          [](const Arguments& in) { return Tested(in, true); });

// Takes `block` elements from each of `cycle` open data sets in turn. When one ends, the turn
// passes on, and its place is filled when the turn comes back.
class Interleaving {
 public:
  Interleaving(DatasetPtr input, BoundFunction f, size_t cycle, int64_t block)
      : source_(std::move(input)), f_(std::move(f)), cycle_(cycle), block_(block) {}

  MaybeElement operator()(const Environment& environment) {
    while (!is_drained_ || open_ > 0) {
      if (turn_ == places_.size()) places_.emplace_back();
      std::optional<Iterator>& place = places_[turn_];
      if (!place && !is_drained_) Fill(place, environment);
      MaybeElement element = place ? place->Next(environment) : std::nullopt;
      if (place && !element) {
        place.reset();
        --open_;
      }
      if (!element || ++taken_ == block_) PassTurn();
      if (element) return element;
    }
    return std::nullopt;
  }

 private:
  void Fill(std::optional<Iterator>& place, const Environment& environment) {
    MaybeElement argument = source_.Next(environment);
    is_drained_ = !argument;
    if (!argument) return;
    place.emplace(f_.MakeDataset(std::move(*argument), environment));
    ++open_;
  }

  void PassTurn() {
    taken_ = 0;
    turn_ = (turn_ + 1) % (is_drained_ ? places_.size() : cycle_);
  }

  Iterator source_;
  BoundFunction f_;
  size_t cycle_;
  int64_t block_;
  std::vector<std::optional<Iterator>> places_;  // It grows to `cycle_` as the turn goes round.
  size_t open_ = 0;
  size_t turn_ = 0;
  int64_t taken_ = 0;
  bool is_drained_ = false;
};

Recipe InCycle(const Arguments& in, size_t cycle, int64_t block) {
  return {kUncounted, [=, input = in.Input(), f = in.Function("f")]() -> Pull {
            return Interleaving(input, f, cycle, block);
          }};
}

const Op kFlatMapDataset = DefineCaller("FlatMapDataset", "", "f: func",
                                        [](const Arguments& in) { return InCycle(in, 1, 1); });

Recipe Interleaved(const Arguments& in) {
  constexpr int64_t kAutotune = -1;
  const bool is_chosen = in.Int("cycle_length") != kAutotune;
  return InCycle(in, is_chosen ? in.Positive("cycle_length") : AvailableCores().count,
                 in.Positive("block_length"));
}

Op DefineInterleave(std::string_view name, std::string_view inputs, std::string_view attrs) {
  return DefineCaller(name, fmt::format("cycle_length: int64, block_length: int64{}", inputs),
                      fmt::format("f: func{}", attrs), Interleaved);
}

constexpr std::string_view kDeterministicAttr = "; deterministic: string = 'default'";

const Op kInterleaveDataset = DefineInterleave("InterleaveDataset", "", "");
const Op kParallelInterleaveDatasetV2 = DefineInterleave(
    "ParallelInterleaveDatasetV2", ", num_parallel_calls: int64", "; sloppy: bool = false");
const Op kParallelInterleaveDatasetV3 = DefineInterleave(
    "ParallelInterleaveDatasetV3", ", num_parallel_calls: int64", kDeterministicAttr);
const Op kParallelInterleaveDatasetV4 = DefineInterleave(
    "ParallelInterleaveDatasetV4",
    ", buffer_output_elements: int64, prefetch_input_elements: int64, num_parallel_calls: int64",
    kDeterministicAttr);
// Readers of files write this one for `num_parallel_reads`.
const Op kLegacyParallelInterleaveDatasetV2 = DefineInterleave(
    "LegacyParallelInterleaveDatasetV2",
    ", buffer_output_elements: int64, prefetch_input_elements: int64", kDeterministicAttr);

}  // namespace
}  // namespace ab::dataset
