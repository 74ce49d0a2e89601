// Data sets that pass on some or all of their input's elements as they are.
#include <algorithm>
#include <unordered_set>

#include "base/fork.h"
#include "dataset/define.h"

namespace ab::dataset {
namespace {

// In these two, a negative count means all.
Recipe Taken(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const int64_t count = in.Int("count");
  const int64_t all = input->size();
  const int64_t size = count < 0                       ? all
                       : count == 0 || all == kEndless ? count
                                                       : std::min(all, count);
  return {size, [=]() -> Pull {
            return
                [source = Iterator(input), left = count](const Environment& environment) mutable {
                  MaybeElement element = left == 0 ? std::nullopt : source.Next(environment);
                  if (left > 0) --left;
                  return element;
                };
          }};
}

Recipe Skipped(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const int64_t count = in.Int("count");
  const int64_t all = input->size();
  const int64_t size = all < 0 ? all : count < 0 ? 0 : std::max<int64_t>(all - count, 0);
  return {size, [=]() -> Pull {
            return [source = count < 0 ? Iterator() : Iterator(input),
                    left = count](const Environment& environment) mutable {
              while (left > 0 && source.Next(environment)) --left;
              return source.Next(environment);
            };
          }};
}

const Op kTakeDataset = DefineStage("TakeDataset", "count: int64", "", kUsualAttrs, Taken);
const Op kSkipDataset = DefineStage("SkipDataset", "count: int64", "", kUsualAttrs, Skipped);

Recipe Sharded(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const int64_t shards = in.Positive("num_shards");
  const int64_t index = in.Int("index");
  Require(index >= 0 && index < shards, "'index' is {}, but there are {} shards", index, shards);
  const bool needs_all = in.Flag("require_non_empty");
  const int64_t all = input->size();
  return {all < 0 ? all : all / shards + (index < all % shards ? 1 : 0), [=]() -> Pull {
            return [=, source = Iterator(input),
                    seen = int64_t{0}](const Environment& environment) mutable {
              MaybeElement element = source.Next(environment);
              while (element && seen++ % shards != index) element = source.Next(environment);
              for (; element && needs_all && seen < shards; ++seen) {
                Require(source.Next(environment).has_value(),
                        "{} elements are too few for {} shards", seen, shards);
              }
              return element;
            };
          }};
}

const Op kShardDataset = DefineStage("ShardDataset", "num_shards: int64, index: int64",
                                     "require_non_empty: bool = false", kUsualAttrs, Sharded);

Recipe Distinct(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const DType type = input->types().front();
  Require(input->types().size() == 1 &&
              DTypeSet{DType::kInt32, DType::kInt64, DType::kString}.contains(type),
          "each element must be one int32, int64 or string");
  return {kUncounted, [=]() -> Pull {
            return [=, source = Iterator(input), seen = std::unordered_set<std::string>()](
                       const Environment& environment) mutable -> MaybeElement {
              while (MaybeElement element = source.Next(environment)) {
                const Tensor& value = element->front();
                std::string key = type == DType::kString ? std::string(value.scalar<String>())
                                                         : std::to_string(value.ToInteger());
                if (seen.insert(std::move(key)).second) return element;
              }
              return std::nullopt;
            };
          }};
}

const Op kUniqueDataset = DefineStage("UniqueDataset", "", "", kUsualAttrs, Distinct);

Recipe WithoutErrors(const Arguments& in) {
  return {kUncounted, [input = in.Input()]() -> Pull {
            return [source = Iterator(input)](const Environment& environment) mutable {
              while (true) {
                try {
                  return source.Next(environment);
                } catch (const Error&) {
                  environment.CheckAlive();  // The run's own end is not the element's fault.
                }
              }
            };
          }};
}

const Op kIgnoreErrorsDataset = DefineStage("IgnoreErrorsDataset", "", "log_warning: bool = false",
                                            kElementAttrs, WithoutErrors);

Recipe Counted(const Arguments& in) {
  const int64_t size = in.Int("cardinality");
  return {size, [size, input = in.Input()]() -> Pull {
            return [size, source = Iterator(input),
                    seen = int64_t{0}](const Environment& environment) mutable {
              MaybeElement element = source.Next(environment);
              if (element ? ++seen > size && size != kEndless : seen != size) {
                throw FailedPrecondition("the data set is said to have {} elements, but has {}",
                                         size, element ? "more" : std::to_string(seen));
              }
              return element;
            };
          }};
}

const Op kAssertCardinalityDataset =
    DefineStage("AssertCardinalityDataset", "cardinality: int64", "", kElementAttrs, Counted);

// The elements of the first pass that reaches the end. They go with the data set.
class Memory {
 public:
  using Elements = std::shared_ptr<const std::vector<Element>>;

  Elements Recall() {
    const std::lock_guard lock(mutex_);
    return elements_;
  }
  void Keep(Elements elements) {
    const std::lock_guard lock(mutex_);
    if (!elements_) elements_.swap(elements);
  }

 private:
  Mutex mutex_;
  Elements elements_;
};

Recipe Cached(const Arguments& in) {
  if (!in.List("filename")[0].scalar<String>().empty())
    throw Unimplemented("a cache in a file is not supported. Call cache() without a file name.");
  const DatasetPtr input = in.Input();
  return {input->size(), [input, memory = std::make_shared<Memory>()]() -> Pull {
            if (Memory::Elements kept = memory->Recall()) return RecipeOf(std::move(kept)).start();
            return [=, source = Iterator(input), seen = std::make_shared<std::vector<Element>>()](
                       const Environment& environment) mutable {
              MaybeElement element = source.Next(environment);
              if (element) seen->push_back(*element);
              if (!element || std::ssize(*seen) == input->size())
                memory->Keep(std::exchange(seen, std::make_shared<std::vector<Element>>()));
              return element;
            };
          }};
}

const Op kCacheDataset = DefineStage("CacheDataset", "filename: string", "", kUsualAttrs, Cached);
const Op kCacheDatasetV2 =
    DefineStage("CacheDatasetV2", "filename: string, cache: resource", "", kUsualAttrs, Cached)
        .Stateful(Effect::kReads);

Recipe Unchanged(const Arguments& in) {
  const DatasetPtr input = in.Input();
  return {input->size(), [input]() -> Pull {
            return [source = Iterator(input)](const Environment& environment) mutable {
              return source.Next(environment);
            };
          }};
}

// These tell TensorFlow how to spend threads and memory, and change no element.
Op DefineHint(std::string_view name, std::string_view inputs, std::string_view attrs = "") {
  return DefineStage(name, inputs, attrs, kElementAttrs, Unchanged);
}

constexpr std::string_view kConfigsAttr = "optimization_configs: list(string) = []";

const Op kHints[] = {
    DefineHint("FinalizeDataset", "", "has_captured_ref: bool = false"),
    DefineHint("MaxIntraOpParallelismDataset", "max_intra_op_parallelism: int64"),
    DefineHint("ModelDataset", "", "algorithm: int = 0; cpu_budget: int = 0; ram_budget: int = 0"),
    DefineHint("NonSerializableDataset", ""),
    DefineHint("OptimizeDataset", "optimizations: string", kConfigsAttr),
    DefineHint("OptimizeDatasetV2",
               "optimizations_enabled: string, optimizations_disabled: string, "
               "optimizations_default: string",
               kConfigsAttr),
    DefineHint("OptionsDataset", "", "serialized_options: string; metadata: string = ''"),
    DefineHint("PrefetchDataset", "buffer_size: int64",
               "slack_period: int = 0; legacy_autotune: bool = true; buffer_size_min: int = 0; "
               "metadata: string = ''"),
    DefineHint("PrivateThreadPoolDataset", "num_threads: int64"),
    DefineHint("RewriteDataset", "rewrite_name: string"),
};

}  // namespace
}  // namespace ab::dataset
