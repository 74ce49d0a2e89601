// What a model tells about itself and about its runs.
#include "api/models.h"

namespace anabranch {
namespace {

class Inspection : public testing::Test {
 protected:
  const Folder folder_;
  const Model model_{WriteLinearModel(folder_, Diagonal(3, 2))};
  const NamedTensors inputs_{{"x", Filled({5, 3}, 1)}};
};

TEST_F(Inspection, ListsSignaturesAndTrainableVariables) {
  const std::vector<Signature> signatures = model_.signatures();
  ASSERT_EQ(signatures.size(), 1);
  EXPECT_EQ(signatures[0].name(), "serving_default");
  EXPECT_EQ(model_.trainable(), std::vector{true});
}

TEST_F(Inspection, ChecksForMissingOpsWithoutRunning) {
  EXPECT_NO_THROW(model_.signature().Check());
  const Folder other;
  const Model odd(WriteSavedModel(other, Node("x", "Placeholder") + Node("y", "NoSuchOp", {"x"})));
  EXPECT_TRUE(Fails(TF_UNIMPLEMENTED, "NoSuchOp", [&] { odd.signature().Check(); }));
}

TEST_F(Inspection, ShowsTheProgramForGivenShapes) {
  const std::string text = model_.signature().Explain(inputs_);
  EXPECT_TRUE(text.starts_with("== lower")) << text;
  EXPECT_NE(text.find("float[5,3]"), std::string::npos) << text;
  const std::string drawing = model_.signature().Draw(inputs_);
  EXPECT_TRUE(drawing.starts_with("digraph")) << drawing;
  EXPECT_NE(drawing.find("MatMul"), std::string::npos) << drawing;
}

TEST_F(Inspection, ProfilesEachStepOfEachRun) {
  Profile profile;
  for (int run = 0; run < 2; ++run) model_.signature().Run(inputs_, &profile);
  const std::vector<AB_ProfileStep> steps = profile.steps();
  ASSERT_EQ(steps.size(), 1);
  EXPECT_STREQ(steps[0].node, "y");
  EXPECT_EQ(steps[0].calls, 2);
  EXPECT_EQ(steps[0].flops, 2 * (2 * 5 * 3 * 3));
  const std::vector<AB_ProfileEvent> events = profile.events();
  ASSERT_EQ(events.size(), 2);
  EXPECT_LT(events[0].start, events[1].start);
  EXPECT_NEAR(events[0].seconds + events[1].seconds, steps[0].seconds, 1e-9);
}

}  // namespace
}  // namespace anabranch
