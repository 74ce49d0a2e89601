// The fusions of convolutions and pools.
#include "compiler/arena.h"
#include "compiler/fusion.h"

namespace ab {
namespace {

Term Pooled(const std::string& op, Term x, int64_t side = 2) {
  return Apply(op, {x},
               {{"padding", std::string("SAME")},
                {"ksize", Ints{1, side, side, 1}},
                {"strides", Ints{1, 2, 2, 1}}});
}
Term Joined(Term a, Term b) { return Apply("ConcatV2", {a, b, -1}); }

TEST_F(Fusion, GivesAConvolutionItsPaddingAndBatchNorm) {
  const Term padded = Apply("Pad", {x_, Pairs({0, 0, 0, 1, 4, 2, 0, 0})});
  const Term y = Convolve(padded, R({3, 3, 2, 4}), "VALID", 2);
  EXPECT_EQ(Steps(Of("Relu6", BatchNorm(y, 4)), {2, 8, 3, 2}), "_Conv2D");
  EXPECT_EQ(Steps(BatchNorm(y, 4, "NCHW"), {2, 8, 3, 2}), "_Conv2D FusedBatchNormV3");
  const Term deeper = Apply("Pad", {x_, Pairs({0, 0, 0, 0, 0, 0, 1, 0})});
  EXPECT_EQ(Steps(Convolve(deeper, R({1, 1, 3, 4}), "VALID"), {1, 2, 2, 2}), "Pad _Conv2D");
}

TEST_F(Fusion, ChainsConvolutionsAroundADepthwiseOne) {
  const Term wide = Of("Relu6", Convolve(x_, R({1, 1, 4, 24})));
  const Term y = Convolve(Of("Relu6", Depthwise(wide, R({3, 3, 24, 1}))), R({1, 1, 24, 4})) + x_;
  EXPECT_EQ(Steps(y, {2, 9, 7, 4}), "_ConvChain");
  EXPECT_EQ(g_.Compare({y, wide}, {R({1, 5, 5, 4})}), "_Conv2D _ConvChain");
  const Term fed = Convolve(Depthwise(x_, R({3, 3, 4, 2})), g_.Input(), "SAME", 2);
  EXPECT_EQ(g_.Compare({fed}, {R({1, 5, 5, 4}), R({1, 1, 8, 3})}), "_ConvChain");
}

TEST_F(Fusion, MakesTilesOfATransposedConvolutionThatDoesNotOverlap) {
  const auto steps = [&](int64_t window, int32_t height) {
    return Steps(
        Apply("Conv2DBackpropInput", {Int32s({2, height, 10, 3}), R({window, window, 3, 4}), x_},
              {{"padding", std::string("SAME")}, {"strides", Ints{1, 2, 2, 1}}}),
        {2, 3, 5, 4});
  };
  EXPECT_EQ(steps(2, 6), "_Conv2D DepthToSpace");
  EXPECT_EQ(steps(2, 5), "Conv2DBackpropInput");
  EXPECT_EQ(steps(3, 6), "Conv2DBackpropInput");
}

TEST_F(Fusion, FindsDilatedConvolutions) {
  const Tensor block = Int32s({2, 3});
  const Term parts = Apply("SpaceToBatchND", {x_, block, Pairs({2, 3, 3, 5})});
  for (const Term y :
       {Convolve(parts, R({3, 3, 2, 4}), "VALID"), Depthwise(parts, R({3, 3, 2, 1}), "VALID")}) {
    const Term whole = Apply("BatchToSpaceND", {y, block, Pairs({0, 1, 0, 2})});
    EXPECT_TRUE(Steps(Of("Relu", whole), {2, 7, 7, 2}).starts_with('_'));
    EXPECT_TRUE(g_.Ops().ends_with("Conv2D"));
  }
  const Term halves = Apply("SpaceToBatchND", {x_, Int32s({2}), Pairs({4, 1})});
  const Term line = Convolve(Apply("ExpandDims", {halves, 1}), R({1, 3, 2, 4}), "VALID");
  const Term y = Apply("BatchToSpaceND", {Reshape(line, {4, -1, 4}), Int32s({2}), Pairs({0, 1})});
  EXPECT_EQ(Steps(y + 1.F, {2, 7, 2}), "_Conv2D");
}

TEST_F(Fusion, WidensAConvolutionWithFewChannels) {
  for (const char* padding : {"SAME", "VALID"}) {
    for (const int64_t stride : {1, 2}) {
      for (const int64_t width : {47, 48, 52}) {
        const Term y = Convolve(x_, R({3, 5, 3, 2}), padding, stride) * R({2}) + R({2});
        EXPECT_EQ(Steps(Of("Relu", y), {2, 11, width, 3}), "_Conv2D");
      }
    }
  }
  const Term y = Convolve(x_, R({3, 3, 1, 1})) + x_;
  const Tensor image = R({1, 16, 16, 1});
  g_.Compare({y}, {image});
  const Output feed = x_.output();
  const Output fetch = y.output();
  const std::string stages =
      g_.session().Examine({{&feed, 1}, {&fetch, 1}}, {&image, 1},
                           [&](const CompiledProgram& compiled, const Environment& environment) {
                             return compiled.Explain({&image, 1}, environment);
                           });
  EXPECT_EQ(stages.find("float[3,3,1,1]", stages.find("== fuse")), std::string::npos);
}

TEST_F(Fusion, LetsAPoolPadOnlyWhatIsNotNegative) {
  const auto pool = [](Term x, int32_t side) {
    return Apply(
        "MaxPool", {Apply("Pad", {x, Pairs({0, 0, side, 1, 1, 1, 0, 0})})},
        {{"ksize", Ints{1, 3, 3, 1}}, {"strides", Ints{1, 2, 2, 1}}, {"padding", "VALID"}});
  };
  EXPECT_EQ(Steps(pool(Of("Relu", x_), 1), {1, 6, 7, 2}), "Relu MaxPool");
  EXPECT_EQ(Steps(pool(Of("Relu", x_), 3), {1, 6, 7, 2}), "Relu Pad MaxPool");
  EXPECT_EQ(Steps(pool(x_, 1), {1, 6, 7, 2}), "Pad MaxPool");
}

TEST_F(Fusion, ChainsLightLayersOnlyWhereImagesAreLarge) {
  const Term encoded = Of("Relu", Convolve(x_, R({3, 3, 16, 16})));
  const Term y = Pooled("MaxPool", Convolve(encoded, R({3, 3, 16, 16})), 3);
  EXPECT_EQ(Steps(y, {1, 131, 75, 16}), "_ConvChain");
  EXPECT_EQ(Steps(y, {1, 20, 20, 16}), "_Conv2D _Conv2D MaxPool");
  EXPECT_EQ(Steps(Convolve(encoded, R({5, 5, 16, 64})), {1, 131, 75, 16}), "_Conv2D _Conv2D");
}

TEST_F(Fusion, ChainsADecodersUpsamplingAndItsSkip) {
  const Term wide = Apply("Conv2DBackpropInput", {Int32s({2, 102, 90, 16}), R({2, 2, 16, 8}), x_},
                          {{"padding", std::string("SAME")}, {"strides", Ints{1, 2, 2, 1}}});
  const Term y = Convolve(Joined(g_.Input(), wide + R({16})), R({3, 3, 32, 16}));
  EXPECT_EQ(g_.Compare({y}, {R({2, 51, 45, 8}), R({2, 102, 90, 16})}), "_ConvChain");
}

TEST_F(Fusion, NeverMakesADenseBlocksConcatenations) {
  Term all = x_;
  for (const int64_t channels : {21, 29, 37})
    all = Joined(all, Convolve(Of("Elu", BatchNorm(all, channels)), R({1, 1, channels, 8})));
  EXPECT_EQ(Steps(Pooled("MaxPool", all), {2, 5, 7, 21}),
            "_ConvChain _ConvChain _ConvChain _Join MaxPool");
}

TEST_F(Fusion, MakesAConcatenationOnceIfSeveralOnlyReadIt) {
  const Term both = Joined(x_, Of("Tanh", x_));
  EXPECT_EQ(g_.Compare({Pooled("MaxPool", both), Pooled("AvgPool", both)}, {R({1, 4, 4, 8})}),
            "Tanh ConcatV2 MaxPool AvgPool");
}

TEST_F(Fusion, ScalesEachExamplesChannelsOnTheWayToAConvolution) {
  const Term gates = Of("Sigmoid", Apply("Mean", {x_, Int32s({1, 2})}, kKeepDims));
  for (const Shape& image : {Shape{3, 4, 5, 24}, Shape{3, 50, 60, 24}})
    EXPECT_EQ(Steps(Convolve(gates * x_, R({1, 1, 24, 6})), image), "Mean Sigmoid _ConvChain");
}

TEST_F(Fusion, ScalesTheFilterForOneLargeExample) {
  const Term gates = Of("Sigmoid", Apply("Mean", {x_, Int32s({1, 2})}, kKeepDims));
  const Term y = Of("Relu", Convolve(gates * x_, R({1, 1, 24, 6}), "SAME", 2) + R({6}));
  EXPECT_EQ(Steps(y, {1, 9, 8, 24}), "Mean Sigmoid Mul _Conv2D");
  EXPECT_EQ(Steps(y, {1, 3, 2, 24}), "Mean Sigmoid _ConvChain");
}

TEST_F(Fusion, NormalisesColoursOnTheWayToAConvolution) {
  const auto stem = [](Term x, int64_t colours) {
    return Convolve((x - R({colours})) / Positive({colours}), R({3, 3, colours, 16}), "SAME", 2);
  };
  EXPECT_EQ(Steps(stem(x_, 3), {2, 211, 209, 3}), "_ConvChain");
  for (const int64_t colours : {1, 2, 3, 4, 7})
    EXPECT_EQ(Steps(stem(x_, colours), {2, 5, 23, colours}), "_Join _Conv2D");
  EXPECT_EQ(Steps(stem(Of("Tanh", x_), 3), {1, 5, 23, 3}), "_Elementwise _Conv2D");
}

TEST_F(Fusion, SkipsTheZerosOfAConvolutionsInput) {
  const Term y = Convolve(Of("Relu", x_ - 0.5F), R({3, 3, 72, 130}), "SAME", 2);
  EXPECT_EQ(Steps(y, {2, 9, 11, 72}), "_Elementwise _Conv2D");
}

TEST_F(Fusion, TakesAGlobalMeanBeforeAProduct) {
  const Term product =
      Reshape(Apply("MatMul", {Reshape(Of("Exp", x_), {-1, 6}), R({6, 6})}), {2, 3, 4, 6});
  const Term y = product * R({6}) + R({6}) + x_;
  const auto mean = [](Term of, const std::vector<int32_t>& axes) {
    return Apply("Mean", {of, Int32s(axes)}, kKeepDims);
  };
  EXPECT_EQ(Steps(mean(y, {1, 2}), {2, 3, 4, 6}), "Exp Mean Mean _Dense");
  EXPECT_EQ(Steps(mean(y, {1, 3}), {2, 3, 4, 6}), "Exp _Dense Mean");
  EXPECT_EQ(Steps(mean(Of("Relu", y), {1, 2}), {2, 3, 4, 6}), "Exp _Dense Mean");
}

TEST_F(Fusion, AveragesBeforeAPointwiseConvolution) {
  const Term y = Convolve(x_, R({1, 1, 6, 4})) + R({4});
  EXPECT_EQ(Steps(Pooled("AvgPool", y, 3), {2, 7, 6, 6}), "AvgPool _Conv2D");
  EXPECT_EQ(Steps(Pooled("AvgPool", Of("Relu", y)), {2, 7, 6, 6}), "_Conv2D AvgPool");
  EXPECT_EQ(Steps(Pooled("MaxPool", y), {2, 7, 6, 6}), "_Conv2D MaxPool");
}

TEST_F(Fusion, ComputesNoPixelsThatStridesSkip) {
  const auto skipping = [](Term y) { return Convolve(y, R({1, 1, 4, 5}), "VALID", 2); };
  const Term inner = Of("Relu", Convolve(x_, R({3, 3, 4, 3})));
  const Term block = Of("Relu", Convolve(inner, R({1, 1, 3, 4})) + x_);
  const Term both = skipping(block) * skipping(block);
  for (const Shape& image : {Shape{2, 7, 8, 4}, Shape{1, 3, 2, 4}})
    EXPECT_EQ(Steps(both, image), "_Conv2D StridedSlice _Conv2D _Conv2D _Conv2D Mul");
  const Term gated = Of("Exp", Convolve(x_, R({2, 3, 4, 4}), "VALID", 2)) * R({4});
  EXPECT_EQ(Steps(skipping(gated), {1, 12, 13, 4}), "_Conv2D _Elementwise _Conv2D");
  EXPECT_EQ(g_.Compare({both, block}, {R({1, 7, 8, 4})}), "_Conv2D _Conv2D _Conv2D _Conv2D Mul");
}

TEST_F(Fusion, KeepsAClassifiersHeadOutOfBytes) {
  const Term features = Apply("Mean", {Convolve(x_, R({1, 1, 4, 4})), Int32s({1, 2})});
  const Output feed = x_.output();
  const Output fetch = Dense(features).output();
  const Shape shape = {1, 8, 8, 4};
  const Program program = Specialise(g_.session().Lower({{&feed, 1}, {&fetch, 1}}), {&shape, 1},
                                     {.precision = Precision::kInt8});
  const auto precision = [](const Step& step) {
    return static_cast<Precision>(step.instance->attrs.GetInt("precision"));
  };
  EXPECT_EQ(precision(program.steps.front()), Precision::kInt8);
  EXPECT_EQ(precision(program.steps.back()), Precision::kBFloat16);
}

TEST_F(Fusion, AddsToAResidualWhereItLiesUnlessItIsReadAgain) {
  const auto images_in_arena = [&](Term y) {
    const Shape shape = {1, 8, 8, 16};
    Steps(y, shape);
    const Output feed = x_.output();
    const Output fetch = y.output();
    const Program program = g_.session().Lower({{&feed, 1}, {&fetch, 1}});
    return LayOutArena(Specialise(program, {&shape, 1}, {})).size / (8 * 8 * 16 * sizeof(float));
  };
  const Term residual = Of("Sin", x_);
  const Term sum = Convolve(x_, R({1, 1, 16, 16})) + residual;
  EXPECT_EQ(images_in_arena(Of("Sin", sum)), 1);
  EXPECT_EQ(images_in_arena(Apply("Atan2", {sum, residual})), 2);
  EXPECT_EQ(images_in_arena(Of("Sin", Convolve(residual, R({1, 1, 16, 16})) + residual)), 2);
  EXPECT_EQ(images_in_arena(Of("Sin", Convolve(x_, R({3, 3, 16, 16})) + residual)), 2);
}

}  // namespace
}  // namespace ab
