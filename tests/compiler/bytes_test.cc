// Quantized graphs, whose scales are powers of two so that the unfused floats are exact too.
#include <cmath>

#include "support/test_graph.h"

namespace ab {
namespace {

class KeepingBytes : public testing::Test {
 protected:
  static Term Rounded(Term x, float scale, float least = -100) {
    const Term steps = Apply("Rint", {x * (1 / scale)});
    return Apply("Maximum", {Apply("Minimum", {steps, least + 255}), least}) * scale;
  }

  static Tensor Steps(const Shape& shape, double most = 127) {
    Tensor weights = RandomTensor(shape, DType::kFloat, -most, most);
    for (float& w : weights.values<float>()) w = std::rint(w) / 128;
    weights.data<float>()[0] = 1.F / 128;
    return weights;
  }

  static Term Layer(const std::string& op, Term x, const Argument& filter) {
    return Apply(op, {x, filter},
                 {{"padding", std::string("SAME")}, {"strides", Ints{1, 1, 1, 1}}});
  }

  std::string Ops(Term y, const Shape& input) { return g_.Compare({y}, {RandomTensor(input)}); }

  TestGraph g_;
  const Term x_ = Rounded(g_.Input(), 1.F / 128);
};

TEST_F(KeepingBytes, GoesThroughAMobileNetworksBlock) {
  const Term wide = Rounded(Apply("Relu6", {Layer("Conv2D", x_, Steps({1, 1, 5, 24}))}), 1.F / 64);
  const Term mixed = Rounded(Layer("DepthwiseConv2dNative", wide, Steps({3, 3, 24, 1})), 1.F / 32);
  const Term thin = Rounded(Layer("Conv2D", mixed, Steps({1, 1, 24, 5})) + Steps({5}), 1.F / 16);
  EXPECT_EQ(Ops(Rounded(thin + x_, 1.F / 16), {2, 9, 7, 5}),
            "_ToBytes _Conv2D _DepthwiseConv2D _Conv2D _AddBytes _FromBytes");
}

TEST_F(KeepingBytes, MovesThem) {
  const Term y = Rounded(Layer("Conv2D", x_, Steps({3, 3, 32, 6})), 1.F / 16);
  const Term padded = Apply("Pad", {y, Tensor::Of<int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0})});
  const Term pooled = Apply("MaxPool", {padded},
                            {{"padding", std::string("VALID")},
                             {"ksize", Ints{1, 2, 2, 1}},
                             {"strides", Ints{1, 2, 2, 1}}});
  const Term turned = Apply("Transpose", {pooled, Int32s({0, 2, 1, 3})});
  const Term rows = Apply("Reshape", {Apply("ConcatV2", {pooled, turned, 3}), Int32s({-1, 12})});
  EXPECT_EQ(Ops(Apply("MatMul", {rows, Steps({12, 3})}), {1, 12, 12, 32}),
            "_ToBytes _Conv2D PadV2 MaxPool Transpose ConcatV2 _Dense");
}

TEST_F(KeepingBytes, LooksUpAnyFunctionOfOneValue) {
  for (const Term y : {Apply("Tanh", {x_ * 3.F}), x_ * Apply("Sigmoid", {x_}), x_,
                       Apply("LeakyRelu", {x_ - 0.25F}, {{"alpha", 0.25F}})})
    EXPECT_EQ(Ops(Rounded(y, 1.F / 64), {300}), "_ToBytes _MapBytes _FromBytes");
  EXPECT_EQ(Ops(Rounded(x_ * Steps({3}), 1.F / 64), {9, 3}), "_Activation Mul _Activation");
}

TEST_F(KeepingBytes, SumsWholeSteps) {
  EXPECT_EQ(Ops(Apply("Softmax", {x_}), {4, 70}), "_ToBytes _SoftmaxOfBytes");
  EXPECT_EQ(Ops(Apply("Mean", {x_, 1}), {4, 70}), "_ToBytes _FromBytes Mean Mul");
  EXPECT_TRUE(Ops(Apply("BatchMatMulV2", {x_, x_}), {2, 9, 9}).ends_with("BatchMatMulV2 Mul"));
}

TEST_F(KeepingBytes, ComputesInFloatWhatHasNoIntegerKernel) {
  for (const Term y :
       {Layer("Conv2D", x_, Steps({3, 3, 4, 6}, 400)), Layer("Conv2D", x_, Steps({1, 1, 2, 6})),
        Layer("DepthwiseConv2dNative", x_, Steps({3, 3, 4, 2}))}) {
    EXPECT_TRUE(Ops(Rounded(y, 1.F / 16), {2, 5, 5, 4}).ends_with("Conv2D _FromBytes"));
    Ops(Rounded(y, 1.F / 16), {0, 5, 5, 4});
  }
}

}  // namespace
}  // namespace ab
