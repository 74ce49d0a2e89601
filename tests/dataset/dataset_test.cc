// Time, limits and state. tests/python/test_deployed.py has TensorFlow's results for each data set.
#include <future>

#include "framework/prepared.h"
#include "runtime/eager/function_table.h"
#include "support/test_graph.h"

namespace ab {
namespace {

Tensor Long(int64_t value) { return Tensor::Scalar(value); }

// The attributes of an op whose elements are one int64.
Attrs OfLongs(Attrs attrs = {}) {
  attrs.Set("output_types", std::vector{DType::kInt64});
  attrs.Set("output_shapes", std::vector{Shape()});
  return attrs;
}

Tensor Counting(int64_t stop) {
  return RunOp("RangeDataset", {Long(0), Long(stop), Long(1)}, OfLongs());
}

class Pipeline : public testing::Test {
 protected:
  Term Range(int64_t stop) {
    return g_.Add("RangeDataset", {Long(0), Long(stop), Long(1)}, OfLongs());
  }

  // The function is given `before` numbers, and then the captured tensors.
  Attrs Calling(const std::string& attr, int before, const Terms& captured, const Body& body) {
    Terms arguments(before, g_.Constant(Long(0)));
    std::vector<DType> types;
    for (const Term& term : captured)
      types.push_back(arguments.emplace_back(term).output().dtype());
    return OfLongs({{attr, FunctionOf(arguments, body)}, {"Targuments", types}});
  }

  Term Sum(Term dataset) {
    Attrs attrs = Calling("f", 2, {}, [](const Terms& x) -> Terms { return {x[0] + x[1]}; });
    attrs.Set("Tstate", std::vector{DType::kInt64});
    return g_.Add("ReduceDataset", {dataset, Long(0)}, attrs);
  }

  Term NamedIterator() {
    return g_.Add("IteratorV2", {},
                  OfLongs({{"shared_name", std::string()}, {"container", std::string()}}));
  }

  static Term Next(Term iterator) { return Apply("IteratorGetNext", {iterator}, OfLongs()); }

  TestGraph g_;
};

TEST_F(Pipeline, EndsAtItsTimeoutHoweverItSpins) {
  const Term endless = g_.Add("RepeatDataset", {Range(3), Long(-1)}, OfLongs());
  const Attrs never = Calling("predicate", 1, {}, [](const Terms& x) -> Terms {
    return {Apply("Less", {x[0], Long(0)})};
  });
  const Term spinning[] = {
      endless,
      g_.Add("FilterDataset", {endless}, never),
      g_.Add("SkipDataset", {endless, Long(INT64_MAX)}, OfLongs()),
      g_.Add("ShuffleDataset", {endless, Long(INT64_MAX), Long(1), Long(1)}, OfLongs()),
      g_.Add("RepeatDataset", {Range(0), Long(INT64_MAX)}, OfLongs()),
      g_.Add("IgnoreErrorsDataset", {endless}, OfLongs()),
  };
  for (const Term& dataset : spinning) {
    EXPECT_TRUE(Fails(Code::kDeadlineExceeded, "timeout",
                      [&] { g_.Run({Sum(dataset)}, {}, {.timeout_ms = 20}); }));
  }
  EXPECT_TRUE(Equal(g_.Fetch(Sum(Range(5))), Long(10)));
}

TEST_F(Pipeline, AnIteratorKeepsItsPlaceBetweenRuns) {
  const Term iterator = NamedIterator();
  const Term start = Apply("MakeIterator", {Range(2), iterator});
  const Term next = Next(iterator);
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "initializer", [&] { g_.Fetch(next); }));
  for (int pass = 0; pass < 2; ++pass) {
    g_.Do(start);
    EXPECT_TRUE(Equal(g_.Fetch(next), Long(0)));
    EXPECT_TRUE(Equal(g_.Fetch(next), Long(1)));
    EXPECT_TRUE(Fails(Code::kOutOfRange, "end", [&] { g_.Fetch(next); }));
  }
}

TEST_F(Pipeline, AOneShotIteratorStartsOnceAndIsFoundByItsString) {
  const FunctionName factory = {"make"};
  FunctionDef def{.signature = {"make", {}, {{"range", DType::kVariant}}},
                  .returns = {{"range", "numbers:handle:0"}}};
  for (const int64_t n : {5, 9, 1}) {
    def.nodes.push_back(
        {fmt::format("n{}", n), "Const", {}, {{"value", Long(n)}, {"dtype", DType::kInt64}}});
  }
  def.nodes.push_back(
      {"numbers", "RangeDataset", {"n5:output:0", "n9:output:0", "n1:output:0"}, OfLongs()});
  g_.graph().functions()->Add(std::make_shared<const Function>(def));
  const Term iterator = g_.Add("OneShotIterator", {}, OfLongs({{"dataset_factory", factory}}));
  EXPECT_TRUE(Equal(g_.Fetch(Next(iterator)), Long(5)));
  const Tensor handle = g_.Fetch(Apply("IteratorToStringHandle", {iterator}));
  const Term next = Next(Apply("IteratorFromStringHandleV2", {g_.Input(DType::kString)}));
  EXPECT_TRUE(Equal(g_.Fetch(next, {handle}), Long(6)));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "no handle",
                    [&] { g_.Fetch(next, {Tensor::Scalar<String>("other")}); }));
}

TEST_F(Pipeline, ThreadsShareAnIteratorsElements) {
  const Term iterator = NamedIterator();
  const Attrs doubles = Calling("f", 1, {}, [](const Terms& x) -> Terms { return {x[0] + x[0]}; });
  g_.Do(Apply("MakeIterator", {g_.Add("MapDataset", {Range(400)}, doubles), iterator}));
  const Tensor handle = g_.Fetch(iterator);
  Resources* const resources = g_.session().resources().get();
  const auto pull = [&] {
    int64_t sum = 0;
    for (int i = 0; i < 200; ++i) {
      sum += RunOnce("IteratorGetNext", {handle}, OfLongs(), Environment::Sealed(resources))[0]
                 .ToInteger();
    }
    return sum;
  };
  auto other = std::async(std::launch::async, pull);
  const int64_t own = pull();
  EXPECT_EQ(own + other.get(), 399 * 400);
}

TEST_F(Pipeline, AnIteratorThatPullsFromItselfFails) {
  const Term iterator = NamedIterator();
  const Attrs pulls =
      Calling("f", 1, {iterator}, [](const Terms& x) -> Terms { return {Next(x[1])}; });
  g_.Do(Apply("MakeIterator", {g_.Add("MapDataset", {Range(2), iterator}, pulls), iterator}));
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "its own", [&] { g_.Fetch(Next(iterator)); }));
}

TEST_F(Pipeline, AVariableThatItsFunctionWritesIsNotFolded) {
  const Term count = g_.Variable(DType::kInt64);
  g_.Do(Apply("AssignVariableOp", {count, Long(0)}));
  const Attrs adds = Calling("f", 1, {count}, [](const Terms& x) -> Terms {
    Apply("AssignAddVariableOp", {x[1], x[0]});
    return {x[0]};
  });
  const Term sum = Sum(g_.Add("MapDataset", {Range(4), count}, adds));
  const Term after = Apply("ReadVariableOp", {count}, {{"dtype", DType::kInt64}}, {sum});
  EXPECT_TRUE(Equal(g_.Fetch(after), Long(6)));
  EXPECT_TRUE(Equal(g_.Fetch(after), Long(12)));
}

TEST_F(Pipeline, AFunctionIsNeverGivenOtherTypes) {
  const Attrs of_longs = Calling("f", 1, {}, [](const Terms& x) { return x; });
  const Term floats = g_.Add("TensorDataset", {1.0F}, {{"output_shapes", std::vector{Shape()}}});
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "must have the types (int64)",
                    [&] { g_.Fetch(Sum(g_.Add("MapDataset", {floats}, of_longs))); }));
}

TEST_F(Pipeline, AnEagerDataSetOutlivesItsFunction) {
  const Attrs squares = Calling("f", 1, {}, [](const Terms& x) -> Terms { return {x[0] * x[0]}; });
  Resources resources;
  const Environment environment = Environment::Sealed(&resources);
  Tensor dataset = RunOp("SkipDataset", {Counting(4), Long(3)}, OfLongs());
  {
    FunctionTable functions;
    functions.Add(g_.graph().functions()->Get(squares.GetFunction("f").name));
    dataset = functions.ForOp(GetOp("MapDataset"))->Run(squares, {&dataset, 1}, environment)[0];
  }
  EXPECT_TRUE(
      Equal(RunOnce("DatasetToSingleElement", {dataset}, OfLongs(), environment)[0], Long(9)));
}

TEST(Dataset, IsRefusedBeforeItCanOverflowTheStack) {
  Tensor dataset = Counting(1);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "500 deep", [&] {
    while (true) dataset = RunOp("TakeDataset", {dataset, Long(1)}, OfLongs());
  }));
  EXPECT_TRUE(Equal(RunOp("DatasetToSingleElement", {dataset}, OfLongs()), Long(0)));
}

TEST(Dataset, IsRefusedBeforeItDoublesWithoutBound) {
  Tensor dataset = Counting(1);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "stages", [&] {
    while (true) dataset = RunOp("ZipDataset", {dataset, dataset}, OfLongs());
  }));
}

TEST(Dataset, CountsRangesOfAnyWidth) {
  const auto size = [](int64_t start, int64_t stop, int64_t step) {
    const Tensor range = RunOp("RangeDataset", {Long(start), Long(stop), Long(step)}, OfLongs());
    return RunOp("DatasetCardinality", {range}).ToInteger();
  };
  EXPECT_EQ(size(INT64_MIN, INT64_MAX - 1, INT64_MAX), 2);
  EXPECT_EQ(size(INT64_MAX, -2, INT64_MIN), 2);
  EXPECT_EQ(size(0, INT64_MAX, 1), -1);
}

TEST(Dataset, NamesTheCacheThatItLacks) {
  EXPECT_TRUE(Fails(Code::kUnimplemented, "in a file", [] {
    RunOp("CacheDataset", {Counting(1), Tensor::Scalar<String>("file")}, OfLongs());
  }));
}

}  // namespace
}  // namespace ab
