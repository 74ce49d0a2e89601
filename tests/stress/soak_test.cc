// A server's life in small: eight threads do all that one does, at random, on shared objects.
#include <malloc.h>

#include <atomic>
#include <chrono>
#include <random>
#include <thread>

#include "stress/helpers.h"

namespace anabranch {
namespace {

class Soak {
 public:
  using Random = std::mt19937;
  struct Action {
    const char* name;
    int weight;
    bool (Soak::*is_right)(Random&) const;
  };

  static std::vector<Action> Actions() {
    return {{"warm calls", 30, &Soak::CallWarm},
            {"new shapes", 20, &Soak::CallWithANewShape},
            {"new fetches", 20, &Soak::FetchSomethingNew},
            {"calls on a device", 10, &Soak::CallOnTheDevice},
            {"writes", 5, &Soak::WriteWhileOthersRead},
            {"loads and frees", 5, &Soak::LoadAndFree},
            {"trainings", 3, &Soak::Train},
            {"timeouts", 3, &Soak::TimeOut},
            {"large batches", 1, &Soak::CallWithALargeBatch},
            // A sanitizer's own locks are not safe across a fork.
            {"forks", kIsSanitized ? 0 : 1, &Soak::Fork}};
  }

 private:
  static constexpr int kNodes = 100;
  static constexpr int64_t kWidth = 256;

  static int64_t UpTo(Random& random, int64_t most) {
    return 1 + static_cast<int64_t>(random() % most);
  }

  bool CallWarm(Random& /*random*/) const { return IsRight(Classify(digits_)); }

  bool CallWithANewShape(Random& random) const {
    const Shape shape = {UpTo(random, 100), UpTo(random, 100)};
    return IsRight(Classify(digits_, UpTo(random, 359))) &&
           chain_.Run("x", Filled(shape, 2), {"n50"})[0] == Filled(shape, 52);
  }

  bool FetchSomethingNew(Random& random) const {
    std::vector<std::string> names;
    for (int i = 0; i < 3; ++i) names.push_back("n" + std::to_string(UpTo(random, kNodes)));
    const std::vector<Tensor> got = chain_.Run("x", Vector({0}), names);
    return std::ranges::equal(got, names, [](const Tensor& value, const std::string& name) {
      return value == Vector({std::stof(name.substr(1))});
    });
  }

  bool CallOnTheDevice(Random& random) const {
    const NamedTensors inputs = {{"pixels", SliceRows(pixels_, 0, UpTo(random, 359))}};
    return IsRight(device_.Run(digits_.signature(), inputs).at("probabilities"));
  }

  // Whoever has written last, a run sees all of one write.
  bool WriteWhileOthersRead(Random& random) const {
    shared_.WriteVariable(0, Diagonal(kWidth, static_cast<float>(UpTo(random, 9))));
    const Tensor y = RunY(shared_, Filled({UpTo(random, 8), kWidth}, 1));
    const float weight = y.values<float>()[0];
    return weight >= 1 && weight <= 9 && y == Filled(y.shape(), weight);
  }

  bool LoadAndFree(Random& random) const {
    const Shape shape = {UpTo(random, 8), kWidth};
    return device_.Run(Model(linear_ / "").signature(), {{"x", Filled(shape, 3)}}).at("y") ==
           Filled(shape, 6);
  }

  // One step of this size takes the weight from 1 to the label.
  bool Train(Random& random) const {
    const Model model(tiny_ / "");
    const NamedTensors inputs = {{"x", Filled({4, 1}, 1)}};
    const Tensor labels = Filled({4, 1}, static_cast<float>(UpTo(random, 100)));
    const Context context({.cpus = 2});
    const ParallelDevice device(context);
    const Trainer trainer(
        model, context, device, inputs, labels,
        {.loss = Loss::kMeanSquaredError,
         .optimizer = {.kind = OptimizerOptions::Kind::kSgd, .learning_rate = 0.5}});
    Fit(trainer, inputs, labels, {.epochs = 2});
    trainer.Commit();
    return device_.Run(model.signature(), inputs).at("y") == labels;
  }

  bool TimeOut(Random& /*random*/) const {
    return Fails(TF_DEADLINE_EXCEEDED, "timeout", [&] { RunY(slow_, Diagonal(kWidth, 1)); });
  }

  bool CallWithALargeBatch(Random& random) const {
    const Shape shape = {UpTo(random, 1000), 1000};
    return chain_.Run("x", Filled(shape, 0), {"n1", "n3"})[1] == Filled(shape, 3);
  }

  bool Fork(Random& random) const {
    return HoldsInAChild([&] {
      return CallWithANewShape(random) && FetchSomethingNew(random) && CallOnTheDevice(random) &&
             WriteWhileOthersRead(random) && LoadAndFree(random);
    });
  }

  // A thousand products, for a timeout of a millisecond.
  static std::string SlowNodes() {
    std::string nodes = Node("x", "Placeholder") + Node("p0", "Identity", {"x"});
    for (int i = 1; i <= 1000; ++i)
      nodes += Node(i == 1000 ? "y" : "p" + std::to_string(i), "MatMul",
                    {"p" + std::to_string(i - 1), "x"});
    return nodes;
  }

  const Folder linear_, tiny_, chain_folder_, slow_folder_;
  const Tensor pixels_ = ReadNpy(kDigits + "pixels.npy");
  const Model digits_{kDigits + "model"};
  const Model shared_{WriteLinearModel(linear_, Diagonal(kWidth, 2))};
  const std::string tiny_path_ = WriteLinearModel(tiny_, Diagonal(1, 1));
  const Model slow_{WriteSavedModel(slow_folder_, SlowNodes()), {.timeout_seconds = 1e-3}};
  const CSession chain_{WriteSavedModel(chain_folder_, ChainOfNodes(kNodes))};
  const ParallelDevice device_{Context({.cpus = 2})};
};

void SoakFor(std::chrono::seconds duration) {
  constexpr int kPhases = 10;
  const Soak soak;
  const std::vector<Soak::Action> actions = Soak::Actions();
  // A child would wait for ever for a function's static that another thread was initialising.
  for (Soak::Random random; const Soak::Action& action : actions)
    ASSERT_TRUE(action.weight == 0 || (soak.*action.is_right)(random)) << action.name;
  std::vector<int> weights;
  for (const Soak::Action& action : actions) weights.push_back(action.weight);
  std::vector<std::atomic<int64_t>> counts(actions.size());
  std::vector<int64_t> resident;
  std::vector<int64_t> in_use;
  // Each phase has new threads, as a server's come and go.
  for (int phase = 0; phase < kPhases && !testing::Test::HasFailure(); ++phase) {
    const auto end =
        std::chrono::steady_clock::now() + std::chrono::milliseconds(duration) / kPhases;
    std::vector<std::jthread> threads;
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&, seed = 8 * phase + t] {
        Soak::Random random(seed);
        std::discrete_distribution<size_t> choose(weights.begin(), weights.end());
        while (std::chrono::steady_clock::now() < end) {
          const size_t i = choose(random);
          ASSERT_TRUE((soak.*actions[i].is_right)(random)) << actions[i].name << ", seed " << seed;
          ++counts[i];
        }
      });
    }
    threads.clear();
    resident.push_back(ResidentBytes());
    in_use.push_back(static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd));
  }
  for (size_t i = 0; i < actions.size(); ++i)
    std::printf("%ld %s%s", counts[i].load(), actions[i].name,
                i + 1 < actions.size() ? ", " : "\nMiB resident:");
  for (const int64_t bytes : resident) std::printf(" %ld", bytes / kMiB);
  std::printf("\nMiB in use:");
  for (const int64_t bytes : in_use) std::printf(" %ld", bytes / kMiB);
  std::printf("\n");
  if (kIsSanitized || resident.size() < kPhases) return;
  // In the short form, the caches are still filling.
  const int64_t allowed = kIdleArenaBytes + Amount(kPlanCacheBytes, 0);
  for (const std::vector<int64_t>& bytes : {in_use, resident})
    EXPECT_LE(std::ranges::max(bytes), bytes[1] + bytes[1] / 5 + allowed);
}

TEST(Soak, ResultsStayRightAndMemoryFlat) {
  InAFreshProcess([] { SoakFor(std::chrono::seconds(Amount(10, 600))); });
}

}  // namespace
}  // namespace anabranch
