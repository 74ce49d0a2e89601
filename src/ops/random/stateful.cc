// Random ops whose every run goes on where the last one stopped.
#include <atomic>
#include <numeric>

#include "base/memory.h"
#include "framework/op.h"
#include "framework/resources.h"
#include "ops/random/distributions.h"
#include "ops/random/seeds.h"

namespace ab {
namespace {

// A stream, and how much of it has been handed out.
class Generator : public Resource {
 public:
  static constexpr std::string_view kKind = "random generator";

  Generator(uint64_t seed, uint64_t seed2)
      : seeded_(seed != 0 || seed2 != 0), start_(StreamOfSeeds(seed, seed2)) {}

  Philox Reserve(uint64_t blocks) { return start_.Skipped(used_.fetch_add(blocks)); }

  std::string Describe() const override { return std::string(kKind); }

  // Replicas run at once, so a seed repeats only if each has its own place in the stream.
  std::shared_ptr<Resource> Mirror() const override {
    if (!seeded_) return nullptr;
    auto mirror = std::make_shared<Generator>(start_.key, start_.counter_high);
    mirror->used_ = used_.load();
    return mirror;
  }

 private:
  bool seeded_;
  Philox start_;
  std::atomic<uint64_t> used_{0};
};

// Finds a node's Generator. It is kept among the resources and not in the kernel, because a node
// has a kernel for each shape. Eager ops have no names, and share one if their attributes agree.
class NodeStream {
 public:
  explicit NodeStream(const Site& site)
      : name_(site.instance().Describe() + ToString(site.attrs())),
        seed_(site.attrs().GetInt("seed")),
        seed2_(site.attrs().GetInt("seed2")) {}

  Philox Reserve(const Call& call, uint64_t blocks) const {
    const auto make = [&] { return std::make_shared<Generator>(seed_, seed2_); };
    Resources* resources = call.environment().resources;
    if (resources == nullptr) return make()->Reserve(blocks);
    // No container that a model may name starts with an underscore.
    return resources->FindOrCreate<Generator>("_random", name_, make)->Reserve(blocks);
  }

  Philox ReserveForOutput(const Call& call) const {
    return Reserve(call, call.output(0).size() * kBlocksPerElement);
  }

 private:
  std::string name_;
  uint64_t seed_;
  uint64_t seed2_;
};

Op DefineRandom(const std::string& signature, const std::string& attrs) {
  return Define(signature + " where seed: int = 0; seed2: int = 0; " + attrs).Stateful();
}

Op DefineFloating(const std::string& name, Distribution fill) {
  return DefineRandom(name + "(const shape: T) -> (output: dtype)", "dtype: floating; T: index")
      .Shape([](Inference& c) { c.SetShape(0, c.ValueAsShape(0)); })
      .Prepare([fill](const Site& site) -> Kernel {
        return [fill, stream = NodeStream(site)](Call& call) {
          fill(stream.ReserveForOutput(call), call.output(0));
        };
      });
}

const Op kRandomUniform = DefineFloating("RandomUniform", FillUniform);
const Op kRandomStandardNormal = DefineFloating("RandomStandardNormal", FillNormal);
const Op kTruncatedNormal = DefineFloating("TruncatedNormal", FillTruncatedNormal);

const Op kRandomUniformInt =
    DefineRandom("RandomUniformInt(const shape: T, minval: Tout, maxval: Tout) -> (output: Tout)",
                 "Tout: index; T: index")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          c.shape(2, 0);
          c.SetShape(0, c.ValueAsShape(0));
        })
        .Prepare([](const Site& site) -> Kernel {
          return [stream = NodeStream(site)](Call& call) {
            FillBetween(stream.ReserveForOutput(call), call.input(1), call.input(2),
                        call.output(0));
          };
        });

// Fisher and Yates's shuffle of the first axis.
void Shuffle(const NodeStream& stream, Call& call) {
  const Tensor& value = call.input(0);
  if (value.size() <= 1) return CopyElements(value, 0, call.output(0), 0, value.size());
  const int64_t rows = value.dim(0);
  const int64_t row_size = value.size() / rows;
  PhiloxWords words(stream.Reserve(call, CeilDiv(rows - 1, 4)));
  const Scratch<int64_t> order(rows);
  std::iota(order.data(), order.data() + rows, 0);
  for (int64_t i = 0; i < rows; ++i) {
    std::swap(order[i], order[i + words() % (rows - i)]);
    CopyElements(value, order[i] * row_size, call.output(0), i * row_size, row_size);
  }
}

const Op kRandomShuffle =
    DefineRandom("RandomShuffle(value: T) -> (output: T)", "T: type")
        .Shape(SameShape)
        .Prepare([](const Site& site) -> Kernel {
          return [stream = NodeStream(site)](Call& call) { Shuffle(stream, call); };
        });

const Op kMultinomial =
    DefineRandom("Multinomial(logits: T, const num_samples: int32) -> (output: output_dtype)",
                 "T: real; output_dtype: index = int64")
        .Shape(CategoriesShape)
        .ComputesInFloat()
        .Prepare([](const Site& site) -> Kernel {
          // As much as TensorFlow sets aside, so that later runs agree too.
          const uint64_t blocks =
              2 * kBlocksPerElement * site.shape(0)[0] * RoundUp(site.Int(1), 4);
          return [stream = NodeStream(site), blocks](Call& call) {
            FillCategories(stream.Reserve(call, blocks), call.input(0), call.output(0));
          };
        });

}  // namespace
}  // namespace ab
