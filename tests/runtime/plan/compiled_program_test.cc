#include <thread>

#include "support/test_graph.h"

namespace ab {
namespace {

Tensor F(float value) { return Tensor::Scalar(value); }
Term Read(Term handle, const Terms& after = {}) {
  return Apply("ReadVariableOp", {handle}, {{"dtype", DType::kFloat}}, after);
}
Term Assign(Term handle, const Argument& value, const Terms& after = {}) {
  return Apply("AssignVariableOp", {handle, value}, {}, after);
}
Terms Twice(const Terms& v) { return {Apply("Less", {v[0], 2})}; }

class Variables : public testing::Test {
 protected:
  Variables() { g_.Do(Assign(v_, 2.F)); }

  TestGraph g_;
  const Term v_ = g_.Variable();
};

TEST_F(Variables, AreFoldedUntilWritten) {
  const Term y = g_.Input() * Apply("Square", {Read(v_)});
  EXPECT_TRUE(Equal(g_.Fetch(y, {F(1)}), F(4)));
  EXPECT_EQ(g_.Ops(), "Mul");
  const int bindings = g_.Count("bind");
  g_.Fetch(y, {Iota({3})});
  EXPECT_EQ(g_.Count("bind"), bindings);
  g_.Do(Apply("AssignAddVariableOp", {v_, 1.F}));
  EXPECT_TRUE(Equal(g_.Fetch(y, {F(1)}), F(9)));
  g_.Do(Assign(v_, Iota({3})));
  EXPECT_TRUE(Equal(g_.Fetch(y, {F(1)}), Tensor::Vector<float>({0, 1, 4})));
}

TEST_F(Variables, StopBeingFoldedIfWrittenOften) {
  const Term y = Read(v_) * 2.F;
  const Term step = Apply("AssignAddVariableOp", {v_, 1.F});
  for (int i = 0; i < 50; ++i) {
    EXPECT_TRUE(Equal(g_.Fetch(y), F(4.F + 2.F * static_cast<float>(i))));
    g_.Do(step);
  }
  EXPECT_LE(g_.Count("bind"), 5);
}

TEST_F(Variables, KeepAValueThatWasReadBeforeAWrite) {
  const Term before = Read(v_);
  const Term after = Read(v_, {Apply("AssignAddVariableOp", {v_, 1.F}, {}, {before})});
  for (const float start : {2.F, 3.F}) {
    const std::vector<Tensor> values = g_.Run({before, after});
    EXPECT_TRUE(Equal(values[0], F(start)));
    EXPECT_TRUE(Equal(values[1], F(start + 1)));
  }
}

TEST_F(Variables, MayChangeShapeDuringARun) {
  g_.Do(Assign(v_, Iota({1})));
  const Term size = Apply("Size", {Read(v_, {Assign(v_, Apply("Tile", {Read(v_), Int32s({2})}))})});
  for (int32_t want = 2; want < 100; want *= 2) {
    EXPECT_TRUE(Equal(g_.Fetch(size), Tensor::Scalar(want)));
  }
}

TEST_F(Variables, AreWrittenInsideCallsAndLoops) {
  const Terms loop = While({g_.Constant(0), v_}, Twice, [](const Terms& v) {
    CallOf({v[1]}, [](const Terms& handle) {
      Assign(handle[0], Read(handle[0]) * 2.F);
      return handle;
    });
    return Terms{v[0] + 1, v[1]};
  });
  const Term y = Read(v_, {loop[0]});
  EXPECT_TRUE(Equal(g_.Fetch(y), F(8)));
  EXPECT_TRUE(Equal(g_.Fetch(y), F(32)));
}

TEST_F(Variables, AreFoldedThroughNestedLoops) {
  const Terms y = While({g_.Constant(0), g_.Input(), v_}, Twice, [](const Terms& outer) {
    const Terms inner = While(outer, Twice, [](const Terms& v) {
      return Terms{v[0] + 1, v[1] * Read(v[2]), v[2]};
    });
    return Terms{outer[0] + 1, inner[1], inner[2]};
  });
  EXPECT_TRUE(Equal(g_.Fetch(y[1], {F(1)}), F(8)));
  EXPECT_EQ(g_.Ops().find("ReadVariableOp"), std::string::npos);
}

TEST_F(Variables, AreWrittenThroughAHandleChosenAtRunTime) {
  const Term both = Apply("Pack", {v_, g_.Variable()});
  const Term chosen = Apply("GatherV2", {both, g_.Input(DType::kInt32), 0});
  const Term y = Read(v_, {Assign(chosen, 7.F)});
  EXPECT_TRUE(Equal(g_.Fetch(y, {Tensor::Scalar(0)}), F(7)));
}

TEST_F(Variables, AreWrittenThroughAHandleThatIsFed) {
  const Term y = Read(v_, {Apply("AssignAddVariableOp", {g_.Input(DType::kResource), 1.F})});
  const Term other = g_.Variable();
  g_.Do(Assign(other, 0.F));
  for (const float want : {3.F, 4.F, 5.F, 6.F}) {
    EXPECT_TRUE(Equal(g_.Fetch(y, {g_.Fetch(v_)}), F(want)));
    EXPECT_TRUE(Equal(g_.Fetch(y, {g_.Fetch(other)}), F(want)));
  }
}

TEST(CompiledProgram, RecoversOnceAVariableIsInitialised) {
  TestGraph g;
  const Term v = g.Variable();
  const Term y = Read(v) + 1.F;
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "has no value", [&] { g.Fetch(y); }));
  g.Do(Assign(v, 1.F));
  EXPECT_TRUE(Equal(g.Fetch(y), F(2)));
}

TEST(CompiledProgram, KeepsPlansForRecentShapesOnly) {
  constexpr int kShapes = 30'000;  // Their plans exceed the cache's bound.
  TestGraph g;
  const Term y = g.Input() * 2.F;
  for (int size = 1; size <= kShapes; ++size) g.Fetch(y, {Iota({0, size})});
  g.Fetch(y, {Iota({0, kShapes - 1000})});
  EXPECT_EQ(g.Count("specialise"), kShapes);
  g.Fetch(y, {Iota({0, 1})});
  EXPECT_EQ(g.Count("specialise"), kShapes + 1);
}

TEST(CompiledProgram, GivesOutputsThatLaterRunsLeaveAlone) {
  TestGraph g;
  const Term y = Apply("Reshape", {g.Input() * 2.F, Int32s({1})});
  const std::vector<Tensor> first = g.Run({y, y}, {F(1)});
  g.Run({y, y}, {F(5)});
  for (const Tensor& output : first) EXPECT_TRUE(Equal(output, Tensor::Vector<float>({2})));
}

TEST(CompiledProgram, RunsAgainAfterAnErrorInMidRun) {
  TestGraph g;
  const Term x = g.Input() + 1.F;
  const Term y = Apply("GatherV2", {x * x, g.Input(DType::kInt32), 0}) + 1.F;
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(Fails(Code::kInvalidArgument, "GatherV2", [&] {
      g.Fetch(y, {Iota({3}), Tensor::Scalar(3)});
    }));
    EXPECT_TRUE(Equal(g.Fetch(y, {Iota({3}), Tensor::Scalar(2)}), F(10)));
  }
}

TEST(CompiledProgram, StopsAnEndlessLoopAtItsTimeout) {
  TestGraph g;
  const Term y = While(
      {g.Input(DType::kBool), g.Constant(1.F)}, [](const Terms& v) { return Terms{v[0]}; },
      [](const Terms& v) {
        return Terms{v[0], v[1] * 2.F};
      })[1];
  EXPECT_TRUE(Fails(Code::kDeadlineExceeded, "timeout",
                    [&] { g.Run({y}, {Tensor::Scalar(true)}, {.timeout_ms = 5}); }));
  EXPECT_TRUE(Equal(g.Fetch(y, {Tensor::Scalar(false)}), F(1)));
}

TEST(CompiledProgram, ServesManyThreadsWhileAVariableChanges) {
  constexpr int kRuns = 200;
  TestGraph g;
  const Term count = g.Variable();
  g.Do(Assign(count, 0.F));
  const Term x = g.Input();
  const Terms fetches = {Apply("Sum", {(x + 1.F) - x, 0}), Read(count)};
  const Term step = Apply("AssignAddVariableOp", {count, 1.F});
  {
    std::vector<std::jthread> threads;
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&, t] {
        for (int i = 0; i < kRuns; ++i) {
          const int size = 1 + (i + t) % 5;
          g.Do(step);
          const std::vector<Tensor> results = g.Run(fetches, {Iota({size})});
          EXPECT_EQ(results[0].scalar<float>(), size);
          EXPECT_GT(results[1].scalar<float>(), i);
        }
      });
    }
  }
  EXPECT_TRUE(Equal(g.Fetch(fetches[1]), F(4 * kRuns)));
}

}  // namespace
}  // namespace ab
