// Shuffling. With a seed, the order is TensorFlow's.
#include <deque>

#include "dataset/define.h"
#include "dataset/join.h"
#include "framework/resources.h"
#include "ops/random/seeds.h"

namespace ab::dataset {
namespace {

// Gives each pass over a data set its stream of random numbers.
class Seeds final : public Resource {
 public:
  static constexpr std::string_view kKind = "seed generator";

  Seeds(int64_t seed, int64_t seed2, bool differ)
      : first_(StreamOfSeeds(seed, seed2)), words_(first_), differ_(differ) {}

  Philox Next() {
    if (!differ_) return first_;
    const std::lock_guard lock(mutex_);
    const uint32_t seed = words_();
    return {seed, 0, words_()};
  }

  std::string Describe() const override { return std::string(kKind); }

 private:
  Mutex mutex_;
  const Philox first_;
  PhiloxWords words_;
  const bool differ_;
};

std::shared_ptr<Seeds> SeedsOf(const Arguments& in) {
  for (const Tensor& handle : in.List("seed_generator")) {
    if (auto given = std::dynamic_pointer_cast<Seeds>(handle.scalar<ObjectPtr>())) return given;
  }
  Require(!in.List("seed").empty(), "'seed_generator' is no seed generator");
  return std::make_shared<Seeds>(in.Int("seed"), in.Int("seed2"),
                                 in.Flag("reshuffle_each_iteration"));
}

Recipe Shuffled(const Arguments& in) {
  const DatasetPtr input = in.Input();
  const bool holds_all = in.Int("buffer_size") == kUncounted;
  const int64_t room = holds_all ? INT64_MAX : in.Positive("buffer_size");
  return {input->size(), [=, seeds = SeedsOf(in)]() -> Pull {
            return [room, source = Iterator(input), random = PhiloxWords(seeds->Next()),
                    held = std::deque<Element>()](
                       const Environment& environment) mutable -> MaybeElement {
              while (std::ssize(held) < room) {
                MaybeElement element = source.Next(environment);
                if (!element) break;
                held.push_back(std::move(*element));
              }
              if (held.empty()) return std::nullopt;
              held.front().swap(held[random() % held.size()]);
              Element chosen = std::move(held.front());
              held.pop_front();
              return chosen;
            };
          }};
}

Recipe ShuffledRepeats(const Arguments& in) {
  const int64_t count = in.Int("count");
  Require(count > 0 || count == -1, "'count' is {}, but must be positive, or -1 for no end", count);
  return RepeatsOf(std::make_shared<Dataset>(in.Input()->types(), Shuffled(in), Element()), count);
}

const std::string kSeededInputs = "buffer_size: int64, seed: int64, seed2: int64";
constexpr std::string_view kReshuffleAttr = "reshuffle_each_iteration: bool = true";

const Op kShuffleDataset =
    DefineStage("ShuffleDataset", kSeededInputs, kReshuffleAttr, kUsualAttrs, Shuffled);
const Op kShuffleDatasetV2 =
    DefineStage("ShuffleDatasetV2", "buffer_size: int64, seed_generator: resource", "", kUsualAttrs,
                Shuffled)
        .Stateful(Effect::kReads);
const Op kShuffleDatasetV3 =
    DefineStage("ShuffleDatasetV3", kSeededInputs + ", seed_generator: resource", kReshuffleAttr,
                kUsualAttrs, Shuffled)
        .Stateful(Effect::kReads);
const Op kShuffleAndRepeatDataset =
    DefineStage("ShuffleAndRepeatDataset", kSeededInputs + ", count: int64", kReshuffleAttr,
                kUsualAttrs, ShuffledRepeats);
const Op kShuffleAndRepeatDatasetV2 =
    DefineStage("ShuffleAndRepeatDatasetV2",
                kSeededInputs + ", count: int64, seed_generator: resource", kReshuffleAttr,
                kUsualAttrs, ShuffledRepeats)
        .Stateful(Effect::kReads);

const Op kAnonymousSeedGenerator =
    Define(
        "AnonymousSeedGenerator(seed: int64, seed2: int64, reshuffle: bool) -> "
        "(handle: resource, deleter: variant)")
        .Stateful(Effect::kReads)
        .AllocatesOutputs()
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          const Arguments in(call);
          SetHandle(call,
                    std::make_shared<Seeds>(in.Int("seed"), in.Int("seed2"), in.Flag("reshuffle")));
        });

// It goes with its last handle.
const Op kDeleteSeedGenerator =
    Define("DeleteSeedGenerator(handle: resource, deleter: variant) -> ()")
        .Stateful()
        .Kernel([](Call& call) { call.input(0).object<Seeds>(); });

// A handle that asks a data set to keep its own state.
struct NoResource final : Resource {
  std::string Describe() const override { return "stand-in for a resource"; }
};

Op DefineStandIn(const std::string& name) {
  return Define(name + "() -> (handle: resource)")
      .Stateful(Effect::kReads)
      .AllocatesOutputs()
      .Shape(ScalarShape)
      .Kernel([](Call& call) { SetHandle(call, std::make_shared<NoResource>()); });
}

const Op kDummySeedGenerator = DefineStandIn("DummySeedGenerator");
const Op kDummyMemoryCache = DefineStandIn("DummyMemoryCache");

}  // namespace
}  // namespace ab::dataset
