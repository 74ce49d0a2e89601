#include "base/threads.h"
#include "ops/conv/geometry.h"
#include "support/test_graph.h"
#include "support/testing.h"

namespace ab {
namespace {

using Doubles = std::vector<double>;

Attrs Moving(const std::string& padding, int64_t stride, const Attrs& more = {}) {
  Attrs attrs = {{"padding", padding}, {"strides", Ints{1, stride, stride, 1}}};
  for (const auto& [name, value] : more) attrs.Set(name, value);
  return attrs;
}

Tensor Ones(const Shape& shape) {
  return Tensor::Of(shape, std::vector<float>(shape.num_elements(), 1));
}

TEST(Conv2D, PutsOddPaddingAfterTheImage) {
  for (const DType type : {DType::kFloat, DType::kDouble, DType::kHalf, DType::kInt32}) {
    const Tensor y =
        RunOp("Conv2D", {Iota({1, 3, 3, 1}, type), Iota({2, 2, 1, 1}, type)}, Moving("SAME", 2));
    EXPECT_EQ(y.shape(), (Shape{1, 2, 2, 1}));
    EXPECT_EQ(ToDoubles(y), (Doubles{19, 10, 7, 0}));
  }
}

TEST(Conv2D, PadsExplicitlyAndDilates) {
  const Attrs attrs = Moving(
      "EXPLICIT", 1,
      {{"explicit_paddings", Ints{0, 0, 0, 0, 1, 0, 0, 0}}, {"dilations", Ints{1, 1, 2, 1}}});
  const Tensor y =
      RunOpWithConstants("Conv2D", {Iota({1, 1, 4, 1}), Ones({1, 2, 1, 1})}, {1}, attrs);
  EXPECT_EQ(ToDoubles(y), (Doubles{1, 2, 4}));
}

TEST(Conv2D, TakesChannelsFirst) {
  const Tensor x = RandomTensor({2, 4, 5, 6});
  const Tensor filter = RandomTensor({3, 2, 2, 6});
  const Attrs attrs = Moving("SAME", 1, {{"data_format", "NCHW"}, {"strides", Ints{1, 1, 2, 2}}});
  EXPECT_TRUE(Equal(ToChannelsLast(RunOp("Conv2D", {x, filter}, attrs)),
                    RunOp("Conv2D", {ToChannelsLast(x), filter}, Moving("SAME", 2))));
}

TEST(Conv2D, InfersWhatItCan) {
  EXPECT_EQ(InferShape(
                "Conv2D",
                {{DType::kFloat, {kUnknown, 9, kUnknown, kUnknown}}, {DType::kFloat, {3, 3, 4, 8}}},
                Moving("VALID", 2)),
            (Shape{kUnknown, 4, kUnknown, 8}));
}

TEST(Conv2D, RefusesImpossibleGeometry) {
  const auto convolve = [](const Shape& filter, const Attrs& attrs) {
    return [=] { RunOp("Conv2D", {Iota({1, 2, 2, 4}), Iota(filter)}, attrs); };
  };
  const Code invalid = Code::kInvalidArgument;
  EXPECT_TRUE(Fails(invalid, "no multiple", convolve({1, 1, 3, 2}, Moving("SAME", 1))));
  EXPECT_TRUE(Fails(invalid, "among 2 groups", convolve({1, 1, 2, 3}, Moving("SAME", 1))));
  EXPECT_TRUE(Fails(invalid, "does not fit", convolve({5, 5, 4, 1}, Moving("VALID", 1))));
  EXPECT_TRUE(Fails(invalid, "is empty", convolve({0, 1, 4, 1}, Moving("SAME", 1))));
  EXPECT_TRUE(Fails(invalid, "'strides' is", convolve({1, 1, 4, 1}, Moving("SAME", 0))));
  EXPECT_TRUE(Fails(invalid, "8 entries", convolve({1, 1, 4, 1}, Moving("EXPLICIT", 1))));
}

TEST(DepthwiseConv2dNative, GivesEachChannelItsOwnOutputs) {
  const Tensor y =
      RunOp("DepthwiseConv2dNative", {Iota({1, 1, 2, 2}), Iota({1, 2, 2, 2})}, Moving("VALID", 1));
  EXPECT_EQ(ToDoubles(y), (Doubles{8, 10, 20, 24}));
}

TEST(FusedConvolutions, ApplyTheirEpilogue) {
  const Attrs attrs = Moving("SAME", 1,
                             {{"Nscale", int64_t{0}},
                              {"Nbias", int64_t{1}},
                              {"Nresidual", int64_t{1}},
                              {"activation", "relu6"}});
  const Tensor x = Iota({1, 1, 2, 2});
  const Tensor bias = Tensor::Vector<float>({-2, 1});
  EXPECT_EQ(ToDoubles(RunOp("_Conv2D", {x, Ones({1, 1, 2, 2}), bias, x}, attrs)),
            (Doubles{0, 3, 5, 6}));
  EXPECT_EQ(ToDoubles(RunOp("_DepthwiseConv2D", {x, Ones({1, 1, 2, 1}), bias, x}, attrs)),
            (Doubles{0, 3, 2, 6}));
}

struct Stage {
  std::string op;
  Shape filter;
  Attrs attrs;
  bool has_residual = false;
};

// With a constant filter and a bias for each stage.
void CheckChain(const Shape& input, const std::vector<Stage>& stages) {
  Tensor want = RandomTensor(input);
  std::vector<Tensor> inputs = {want};
  std::vector<int> constants;
  std::vector<FunctionName> names;
  for (const Stage& stage : stages) {
    Attrs attrs = stage.attrs;
    for (const char* name : {"Nscale", "Nbias", "Nresidual"}) attrs.Set(name, int64_t{0});
    const Shape shape =
        InferShape(stage.op, {Fact::OfShape(want), {DType::kFloat, stage.filter}}, attrs);
    std::vector<Tensor> own = {want, RandomTensor(stage.filter), RandomTensor({shape.back()})};
    if (stage.has_residual) own.push_back(RandomTensor(shape));
    attrs.Set("Nbias", int64_t{1});
    attrs.Set("Nresidual", int64_t{stage.has_residual});
    attrs.Set("activation", "leaky_relu");
    attrs.Set("alpha", 0.5F);
    want = RunOpWithConstants(stage.op, own, {1}, attrs);
    constants.push_back(static_cast<int>(inputs.size()));
    inputs.insert(inputs.end(), own.begin() + 1, own.end());
    names.push_back({stage.op, std::make_shared<Attrs>(attrs)});
  }
  for (const int threads : {1, 0}) {
    const ScopedThreadLimit limit(threads);
    EXPECT_TRUE(
        Equal(RunOpWithConstants("_ConvChain", inputs, constants, {{"stages", names}}), want));
  }
}

TEST(ConvChain, EqualsItsStages) {
  const Stage project = {"_Conv2D", {1, 1, 72, 5}, Moving("VALID", 1), true};
  const Stage expand = {"_Conv2D", {1, 1, 3, 72}, Moving("VALID", 1)};
  const Stage plain = {"_DepthwiseConv2D", {3, 3, 72, 1}, Moving("SAME", 1), true};
  const Stage strided = {"_DepthwiseConv2D", {5, 5, 72, 1}, Moving("VALID", 2)};
  const Stage mostly_padding = {"_DepthwiseConv2D",
                                {2, 2, 72, 1},
                                Moving("EXPLICIT", 3,
                                       {{"explicit_paddings", Ints{0, 0, 20, 20, 0, 0, 0, 0}},
                                        {"dilations", Ints{1, 4, 1, 1}}})};
  CheckChain({1, 5, 5, 3}, {expand, plain, project});
  CheckChain({1, 61, 43, 3}, {expand, plain, project});
  CheckChain({3, 40, 30, 3}, {expand, strided, project});
  CheckChain({9, 14, 17, 3}, {expand, plain, mostly_padding, project});
  CheckChain({1, 101, 90, 3}, {{"_Conv2D", {3, 3, 3, 72}, Moving("SAME", 2)}, plain, project});
}

TEST(ConvChain, RefusesOtherStages) {
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "'MatMul' cannot be a stage", [] {
    RunOp("_ConvChain", {Iota({1}), Iota({1})},
          {{"stages", std::vector<FunctionName>{{"MatMul"}}}});
  }));
}

TEST(Conv2DBackpropInput, AddsOverlappingWindows) {
  const Tensor values = Tensor::Of<float>({1, 1, 2, 1}, {1, 10});
  for (const std::vector<int32_t>& sizes : {std::vector{1, 1, 5, 1}, std::vector{1, 5}}) {
    const Tensor y = RunOpWithConstants("Conv2DBackpropInput",
                                        {Tensor::Vector(sizes), Ones({1, 3, 1, 1}), values}, {1},
                                        Moving("VALID", 2));
    EXPECT_EQ(ToDoubles(y), (Doubles{1, 1, 11, 10, 10}));
  }
}

TEST(Conv2DBackpropInput, RefusesAGradientOfAnotherShape) {
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "gives [1,4,4,1]", [] {
    RunOp("Conv2DBackpropInput",
          {Tensor::Vector<int32_t>({1, 4, 4, 1}), Ones({1, 1, 1, 1}), Ones({1, 3, 3, 1})},
          Moving("SAME", 1));
  }));
}

TEST(MaxPool, ServesIntegersToo) {
  for (const DType type : {DType::kFloat, DType::kInt8}) {
    const Tensor y = RunOp("MaxPool", {Iota({1, 3, 3, 1}, type)},
                           Moving("SAME", 2, {{"ksize", Ints{1, 2, 2, 1}}}));
    EXPECT_EQ(ToDoubles(y), (Doubles{4, 5, 7, 8}));
  }
}

TEST(MaxPool, RefusesWindowsOfOnlyPadding) {
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "less than the window", [] {
    RunOp(
        "MaxPool", {Iota({1, 3, 3, 1})},
        Moving("EXPLICIT", 1,
               {{"ksize", Ints{1, 2, 2, 1}}, {"explicit_paddings", Ints{0, 0, 2, 0, 0, 0, 0, 0}}}));
  }));
}

TEST(MaxPoolV2, PoolsChannels) {
  const Tensor window = Tensor::Vector<int32_t>({1, 1, 1, 2});
  const Tensor y = RunOp("MaxPoolV2", {Iota({1, 1, 2, 4}), window, window}, {{"padding", "VALID"}});
  EXPECT_TRUE(Equal(y, Tensor::Of<float>({1, 1, 2, 2}, {1, 3, 5, 7})));
}

TEST(AvgPool, LeavesPaddingOutOfTheAverage) {
  const Attrs attrs = Moving("SAME", 1, {{"ksize", Ints{1, 1, 1, 2}}, {"data_format", "NCHW"}});
  EXPECT_EQ(ToDoubles(RunOp("AvgPool", {Iota({1, 2, 1, 2})}, attrs)), (Doubles{0.5, 1, 2.5, 3}));
}

TEST(MaxPool, OfAFormThatWeLackFailsOnlyWhenItRuns) {
  TestGraph g;
  const Term pooled = g.Add("MaxPool", {RandomTensor({5, 5, 5, 5})},
                            {{"ksize", Ints{1, 2, 3, 4}},
                             {"strides", Ints{1, 1, 1, 1}},
                             {"padding", std::string("VALID")}});
  EXPECT_TRUE(Fails(Code::kUnimplemented, "to pool channels", [&] { g.Fetch(pooled); }));
}

}  // namespace
}  // namespace ab
