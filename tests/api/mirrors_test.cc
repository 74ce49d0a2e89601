// What a context keeps of a model, and for how long.
#include "api/models.h"

namespace anabranch {
namespace {

Floats OnDevice(const ParallelDevice& device, const Model& model) {
  return Values(device.Run(model.signature(), {{"x", Filled({2, 1}, 1)}}).at("y"));
}

TEST(Mirrors, HaveTheWeightsThatTrainingCommits) {
  const Folder folder;
  const Model model(WriteLinearModel(folder, Diagonal(1, 1)));
  const Context context({.cpus = 2});
  const ParallelDevice device(context);
  EXPECT_EQ(OnDevice(device, model), (Floats{1, 1}));
  const NamedTensors inputs = {{"x", Filled({2, 1}, 1)}};
  const Trainer trainer(
      model, context, device, inputs, Filled({2, 1}, 5),
      {.loss = Loss::kMeanSquaredError,
       .optimizer = {.kind = OptimizerOptions::Kind::kSgd, .learning_rate = 0.5}});
  Fit(trainer, inputs, Filled({2, 1}, 5));
  EXPECT_EQ(OnDevice(device, model), (Floats{1, 1}));
  trainer.Commit();
  EXPECT_EQ(Values(RunY(model, Filled({1, 1}, 1))), Floats{5});
  EXPECT_EQ(OnDevice(device, model), (Floats{5, 5}));
  EXPECT_EQ(OnDevice(ParallelDevice(context), model), (Floats{5, 5}));
}

TEST(Mirrors, OfAnAddedFunctionOutliveTheModelAndItsFiles) {
  const Context context;
  std::vector<std::string> names;
  for (const float weight : {1.F, 2.F, 3.F}) {
    const Folder folder;
    names.push_back(context.Add(Model(WriteLinearModel(folder, Diagonal(1, weight))).signature()));
  }
  for (const int i : {0, 1, 2})
    EXPECT_EQ(Values(Apply(context, names[i], {Filled({1, 1}, 1)})), Floats{1.F + i});
}

// Each is 16 MiB, so that only the last two stay loaded.
TEST(Mirrors, OfAnAddedFunctionComeBackAfterTheirModelWasUnloaded) {
  constexpr int64_t kSize = 2048;
  const Context context;
  const Folder folders[2];
  for (const Folder& folder : folders) WriteLinearModel(folder, Diagonal(kSize, 2));
  const auto add = [&](const Folder& folder, float weight = 0) {
    const Model model(folder / "");
    if (weight != 0) model.WriteVariable(0, Diagonal(kSize, weight));
    return context.Add(model.signature());
  };
  const auto call = [&](const std::string& name) {
    return Values(Apply(context, name, {Filled({1, kSize}, 1)}));
  };
  const std::string plain = add(folders[0]);
  const std::string written = add(folders[0], 3);
  const std::string bereft = add(folders[1]);
  std::filesystem::remove_all(folders[1] / "variables");
  for (int i = 0; i < 3; ++i) add(folders[0]);
  EXPECT_EQ(call(plain), Floats(kSize, 2));
  EXPECT_EQ(call(written), Floats(kSize, 3));
  EXPECT_EQ(call(bereft), Floats(kSize, 2));
}

}  // namespace
}  // namespace anabranch
