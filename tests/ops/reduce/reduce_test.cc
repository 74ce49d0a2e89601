#include <cmath>

#include "ops/literals.h"

namespace ab {
namespace {

Tensor Axis(int32_t axis) { return Tensor::Scalar(axis); }
Tensor Ids(std::initializer_list<int32_t> ids) { return Vec<int32_t>(ids); }

TEST(Reductions, AgreeAcrossTypes) {
  const struct {
    std::string_view op;
    Tensor of_columns;
    Tensor of_rows;
  } cases[] = {
      {"Sum", Vec({4, 8, 8}), Vec({12, 8})},
      {"Prod", Vec({3, 15, 16}), Vec({60, 12})},
      {"Max", Vec({3, 5, 4}), Vec({5, 4})},
      {"Min", Vec({1, 3, 4}), Vec({3, 1})},
  };
  for (const DType type : {DType::kFloat, DType::kDouble, DType::kHalf, DType::kUInt8}) {
    const Tensor x = As(type, Mat(2, {3, 5, 4, 1, 3, 4}));
    for (const auto& [op, of_columns, of_rows] : cases) {
      EXPECT_TRUE(Equal(RunOp(op, {x, Axis(0)}), As(type, of_columns))) << op;
      EXPECT_TRUE(Equal(RunOp(op, {x, Axis(-1)}), As(type, of_rows))) << op;
    }
    EXPECT_TRUE(Equal(RunOp("Mean", {x, Axis(0)}), As(type, Vec({2, 4, 4}))));
  }
}

TEST(Reductions, OfBoolsAskAnyOrAll) {
  const Tensor x = Mat<bool>(3, {true, true, true, false, false, false});
  EXPECT_TRUE(Equal(RunOp("Any", {x, Axis(1)}), Vec<bool>({true, true, false})));
  EXPECT_TRUE(Equal(RunOp("All", {x, Axis(1)}), Vec<bool>({true, false, false})));
  EXPECT_TRUE(Equal(RunOp("All", {Vec<bool>({}), Axis(0)}), Tensor::Scalar(true)));
}

TEST(Reductions, CheckTheirAxesAndShareWhatTheyDoNotChange) {
  const Tensor x = Iota({2, 1, 3});
  EXPECT_EQ(RunOp("Sum", {x, Ids({0, 2})}, {{"keep_dims", true}}).shape(), (Shape{1, 1, 1}));
  EXPECT_EQ(RunOp("Mean", {x, Axis(1)}).bytes(), x.bytes());
  EXPECT_TRUE(Refuses("Sum", {x, Ids({0, -3})}, "named twice"));
  EXPECT_TRUE(Refuses("Sum", {x, Axis(3)}, "3"));
  EXPECT_EQ(InferShape("Sum", {Fact::OfShape(x), {DType::kInt32, {1}}}, {{"keep_dims", true}}),
            Shape::OfRank(3));
}

TEST(Mean, DoesNotWrapAndCopesWithNothing) {
  EXPECT_EQ(RunOp("Mean", {Vec<int8_t>({100, 100, 101}), Axis(0)}).scalar<int8_t>(), 100);
  EXPECT_EQ(RunOp("Mean", {Ids({}), Axis(0)}).scalar<int32_t>(), 0);
  EXPECT_TRUE(std::isnan(RunOp("Mean", {Vec({}), Axis(0)}).scalar<float>()));
}

TEST(Norms, SumSquaredMagnitudes) {
  EXPECT_EQ(RunOp("EuclideanNorm", {Vec<Complex64>({{0, -3}, 4}), Axis(0)}).scalar<Complex64>(),
            Complex64(5));
  EXPECT_TRUE(Equal(RunOp("EuclideanNorm", {Vec({-3, 4}), Ids({})}), Vec({3, 4})));
  EXPECT_EQ(RunOp("L2Loss", {Mat(2, {-3, 4})}).scalar<float>(), 12.5);
}

TEST(Scans, RunEitherWayWithOrWithoutTheOwnElement) {
  const Tensor x = Mat(2, {1, 2, 3, 4, 5, 6});
  const Attrs both = {{"exclusive", true}, {"reverse", true}};
  EXPECT_TRUE(Equal(RunOp("Cumsum", {x, Axis(1)}), Mat(2, {1, 3, 6, 4, 9, 15})));
  EXPECT_TRUE(Equal(RunOp("Cumsum", {x, Axis(0)}, both), Mat(2, {4, 5, 6, 0, 0, 0})));
  EXPECT_TRUE(Equal(RunOp("Cumprod", {x, Axis(-1)}, both), Mat(2, {6, 3, 1, 30, 6, 1})));
  EXPECT_TRUE(Close(RunOp("CumulativeLogsumexp", {Vec({-kInf, -kInf, 500, 500}), Axis(0)}),
                    Vec({-kInf, -kInf, 500, 500.69315})));
  const Tensor wide = Iota({2, 600});
  EXPECT_TRUE(Equal(RunOp("Cumsum", {wide, Axis(0)}).Row(1), RunOp("Sum", {wide, Axis(0)})));
}

TEST(ArgMax, TakesTheFirstOfEqualsAndSkipsNan) {
  const Tensor x = Mat(2, {kNan, 2, 2, 1, 0, 0});
  EXPECT_TRUE(Equal(RunOp("ArgMax", {x, Axis(1)}), Vec<int64_t>({1, 0})));
  EXPECT_TRUE(Equal(RunOp("ArgMin", {x, Axis(1)}, {{"output_type", DType::kInt32}}), Ids({1, 1})));
  EXPECT_TRUE(Refuses("ArgMax", {Iota({0, 2}), Axis(0)}, "nothing to choose"));
  EXPECT_TRUE(Refuses("ArgMax", {Iota({}), Axis(0)}, "axis"));
}

TEST(ArgMax, MatchesAPlainLoopOnAMiddleAxis) {
  const Tensor x = RandomTensor({2, 37, 300}, DType::kInt32, -50, 50);
  const Tensor found = RunOp("ArgMax", {x, Axis(1)});
  for (int64_t i = 0; i < found.size(); ++i) {
    const int32_t* column = x.data<int32_t>() + i / 300 * 37 * 300 + i % 300;
    int64_t best = 0;
    for (int64_t k = 0; k < 37; ++k) best = column[k * 300] > column[best * 300] ? k : best;
    ASSERT_EQ(found.data<int64_t>()[i], best);
  }
}

TEST(TopK, SortsDownwardsAndKeepsEqualsInOrder) {
  for (const DType type : {DType::kFloat, DType::kInt8}) {
    const Tensor x = As(type, Mat(2, {-1, 5, -3, 5, -0.0, -2, 0, -1}));
    const std::vector<Tensor> top = RunOpAll("TopKV2", {x, Tensor::Scalar(3)});
    EXPECT_EQ(ToDoubles(top[0]), (std::vector<double>{5, 5, -1, 0, 0, -1}));
    EXPECT_TRUE(Equal(top[1], Mat<int32_t>(2, {1, 3, 0, 0, 2, 3})));
    EXPECT_TRUE(Refuses("TopKV2", {x, Tensor::Scalar(5)}, "top 5 from rows of 4"));
  }
  EXPECT_TRUE(Equal(RunOp("TopK", {Iota({500})}, {{"k", int64_t{2}}}), Vec({499, 498})));
}

TEST(NthElement, CountsFromEitherEnd) {
  const Tensor x = Mat(2, {3, 1, 2, 9, -4, -5, -6, 0});
  EXPECT_TRUE(Equal(RunOp("NthElement", {x, Axis(1)}), Vec({2, -5})));
  EXPECT_TRUE(Equal(RunOp("NthElement", {x, Axis(1)}, {{"reverse", true}}), Vec({3, -4})));
  EXPECT_TRUE(Refuses("NthElement", {x, Axis(4)}, "no element 4"));
}

TEST(InTopK, FavoursTiesAndRejectsBadRows) {
  const Tensor scores = Mat(4, {1, 1, 1, 2, 1, kNan, 1, 2});
  const Tensor want = Vec<bool>({true, false, false, false});
  EXPECT_TRUE(Equal(RunOp("InTopK", {scores, Ids({1, 0, 0, 7})}, {{"k", int64_t{1}}}), want));
  EXPECT_TRUE(Equal(RunOp("InTopKV2", {scores, Ids({1, 0, 0, 7}), Tensor::Scalar(1)}), want));
}

TEST(Segments, FillGapsBetweenSortedIds) {
  const std::vector<Tensor> inputs = {Vec({-1, -3, 5}), Ids({0, 0, 2})};
  EXPECT_TRUE(Equal(RunOp("SegmentSum", inputs), Vec({-4, 0, 5})));
  EXPECT_TRUE(Equal(RunOp("SegmentMean", inputs), Vec({-2, 0, 5})));
  EXPECT_TRUE(Equal(RunOp("SegmentProd", inputs), Vec({3, 1, 5})));
  EXPECT_TRUE(Equal(RunOp("SegmentMax", inputs), Vec({-1, 0, 5})));
  EXPECT_TRUE(Equal(RunOp("SegmentMin", inputs), Vec({-3, 0, 5})));
  EXPECT_EQ(RunOp("SegmentSum", {Iota({0, 2}), Ids({})}).shape(), (Shape{0, 2}));
  EXPECT_TRUE(Refuses("SegmentSum", {inputs[0], Ids({1, 0, 2})}, "must not decrease"));
  EXPECT_TRUE(Refuses("SegmentSum", {inputs[0], Ids({-1, 0, 2})}, "negative"));
  EXPECT_TRUE(Refuses("SegmentSum", {inputs[0], Ids({0})}, "must begin with"));
}

TEST(UnsortedSegments, DropNegativeIdsAndStartFromFiniteLimits) {
  const std::vector<Tensor> inputs = {As(DType::kHalf, Mat(2, {2, 9, 3, 4})),
                                      Mat<int32_t>(2, {2, -1, 0, 2}), Tensor::Scalar(3)};
  const auto run = [&](const char* op) { return As(DType::kFloat, RunOp(op, inputs)); };
  EXPECT_TRUE(Equal(run("UnsortedSegmentSum"), Vec({3, 0, 6})));
  EXPECT_TRUE(Equal(run("UnsortedSegmentProd"), Vec({3, 1, 8})));
  EXPECT_TRUE(Equal(run("UnsortedSegmentMax"), Vec({3, -65504, 4})));
  EXPECT_TRUE(Equal(run("UnsortedSegmentMin"), Vec({3, 65504, 2})));
  EXPECT_TRUE(Refuses("UnsortedSegmentSum", {Vec({1}), Ids({0}), Tensor::Scalar(0)}, "[0, 0)"));
}

TEST(SparseSegments, ReduceChosenRowsAndSendGradientsBack) {
  const Tensor data = Mat(3, {1, 2, 3, 4, 5, 6});
  const Tensor rows = Ids({2, 0, 2, 2, 0});
  const Tensor ids = Ids({0, 0, 0, 0, 1});
  for (const auto& [name, n] : {std::pair("Sum", 1.0F), {"Mean", 4.0F}, {"SqrtN", 2.0F}}) {
    const std::string op = std::string("SparseSegment") + name;
    EXPECT_TRUE(Equal(RunOp(op, {data, rows, ids}), Mat(2, {16 / n, 20 / n, 1, 2})));
    EXPECT_TRUE(Equal(RunOp(op + "WithNumSegments", {data, rows, ids, Tensor::Scalar(3)}),
                      Mat(3, {16 / n, 20 / n, 1, 2, 0, 0})));
    const std::vector<Tensor> backward = {Vec({4, 10}), rows, ids, Tensor::Scalar(3)};
    EXPECT_TRUE(Equal(RunOp(op + "Grad", backward), Vec({4 / n + 10, 0, 12 / n})));
    const std::vector<Tensor> compact = RunOpAll(op + "GradV2", backward);
    EXPECT_TRUE(Equal(compact[0], Vec({4 / n + 10, 12 / n})));
    EXPECT_TRUE(Equal(compact[1], Ids({0, 2})));
  }
  EXPECT_TRUE(Refuses("SparseSegmentSum", {data, Ids({3}), Ids({0})}, "[0, 3)"));
  EXPECT_TRUE(
      Refuses("SparseSegmentSumWithNumSegments", {data, rows, ids, Tensor::Scalar(1)}, "[0, 1)"));
}

}  // namespace
}  // namespace ab
