#include <cmath>
#include <numbers>

#include "compiler/fusion.h"

namespace ab {
namespace {

TEST_F(Fusion, FindsActivationsInTheirArithmetic) {
  const float root_two = std::numbers::sqrt2_v<float>;
  const Term cubic = x_ + 0.044715F * Apply("Pow", {x_, 3.F});
  for (const Term y : {x_ * Of("Sigmoid", x_), x_ * Of("Relu6", x_ + 3.F) / 6.F,
                       0.5F * x_ * (1.F + Of("Erf", x_ / root_two)),
                       0.5F * x_ * Of("Erfc", Of("Neg", x_) * (1 / root_two)),
                       x_ * (0.5F * (1.F + Of("Tanh", 0.7978845608F * cubic)))}) {
    EXPECT_EQ(Steps(y, {3, 5}), "_Activation");
  }
}

TEST_F(Fusion, LeavesWhatOnlyResemblesAnActivation) {
  EXPECT_EQ(Steps(x_ * Of("Sigmoid", x_ * 1.702F), {5}), "_Elementwise");
  EXPECT_EQ(Steps(x_ * Of("Sigmoid", x_ * Tensor::Of<float>({1, 1}, {1})), {5}), "_Elementwise");
}

TEST_F(Fusion, FindsRectifiersInAnySpelling) {
  const Tensor a = R({5});
  const Term relu = Of("Relu", x_);
  for (const Term y : {relu + a * Of("Relu", Of("Neg", x_)), relu + a * (x_ - Of("Abs", x_)) * 0.5F,
                       Apply("Select", {Apply("Greater", {x_, 0.F}), x_, x_ * a}),
                       Apply("Maximum", {x_, 0.F}) + Apply("Minimum", {x_, 0.F}) * a}) {
    EXPECT_EQ(Steps(y, {300, 5}), "_Elementwise");
    Steps(y, {0, 5});
  }
  EXPECT_EQ(Steps(Apply("Maximum", {x_ * 0.1F, x_}), {3, 5}), "LeakyRelu");
  EXPECT_EQ(Steps(Apply("Maximum", {x_, 0.F}), {3, 5}), "Relu");
  EXPECT_EQ(Steps(Apply("Maximum", {x_, 0.5F}), {3, 5}), "Maximum");
  EXPECT_EQ(Steps(Apply("Maximum", {x_, x_ * 2.F}), {3, 5}), "_Elementwise");
}

TEST_F(Fusion, FindsAQuantizedModelsRounding) {
  const auto rounded = [](Term x) {
    return Apply("Maximum", {Apply("Minimum", {Of("Rint", x * 4.F), 30.F}), -3.F}) * 0.25F;
  };
  EXPECT_EQ(Steps(rounded(x_), {30, 5}), "_Activation");
  EXPECT_EQ(Steps(rounded(Of("Relu", x_)), {30, 5}), "_Activation");
  EXPECT_EQ(Steps(rounded(Of("Relu6", Of("Exp", x_ * 3.F))), {30, 5}), "_Elementwise _Activation");
  EXPECT_EQ(Steps(rounded(Of("Relu", Dense(x_))), {3, 4}), "_Dense");
}

TEST_F(Fusion, GroupsElementwiseSteps) {
  const Term gate = Of("Sigmoid", x_);
  const Term y = Apply("LeakyRelu", {gate * R({7, 3}) + (1.F - gate) * Of("Tanh", x_) - R({3})});
  EXPECT_EQ(Steps(y, {1000, 7, 3}), "_Elementwise");
  EXPECT_EQ(g_.Compare({y, gate}, {R({2, 7, 3})}), "Sigmoid _Elementwise");
  EXPECT_EQ(Steps(Of("Relu", BatchNorm(x_, 3)), {2, 9, 40, 3}), "_Elementwise");
  EXPECT_EQ(Steps(Of("Exp", x_ + x_), {}), "_Elementwise");
  EXPECT_EQ(Steps(Of("Exp", x_ * R({7, 1})), {7, 3}), "Mul Exp");
}

TEST_F(Fusion, ReadsThePartsOfASplitInPlace) {
  const auto gated = [](Term parts) { return Of("Sigmoid", parts[2]) * parts[0] + parts[1]; };
  const Attrs three = {{"num_split", int64_t{3}}};
  const Term columns = Apply("Split", {-1, x_}, three);
  EXPECT_EQ(Steps(gated(columns), {2, 40, 3 * 70}), "_Elementwise");
  EXPECT_EQ(Steps(gated(columns), {3, 3 * 700}), "_Elementwise");
  EXPECT_EQ(Steps(Apply("Sum", {gated(columns), 0}), {90, 3 * 70}), "_Elementwise");
  EXPECT_EQ(Steps(gated(columns), {9, 3 * 5}), "Split _Elementwise");
  EXPECT_EQ(Steps(gated(Apply("Split", {1, x_}, three)), {2, 6, 70}), "Split _Elementwise");
  const Term uneven = Apply("SplitV", {x_, Int32s({80, -1, 80}), 1}, three);
  EXPECT_EQ(Steps(Of("Tanh", uneven[2]) * uneven[0], {4, 167}), "_Elementwise");
}

TEST_F(Fusion, GivesAProductItsEpilogue) {
  const Term y = Of("Relu", Apply("BiasAdd", {Dense(x_), R({4})}) * R({4}) + x_);
  EXPECT_EQ(Steps(y, {3, 4}), "_Dense");
  EXPECT_EQ(Steps(y, {0, 4}), "_Dense");
  const Term heads = Apply("Einsum", {x_, R({4, 2, 3})}, {{"equation", "abc,cde->abde"}});
  EXPECT_EQ(Steps(heads + R({2, 3}), {2, 5, 4}), "_Dense");
  EXPECT_EQ(Steps(Apply("Einsum", {x_, R({4, 3})}, {{"equation", "a,ab->b"}}) + 1.F, {4}),
            "_Dense");
  EXPECT_EQ(Steps(Apply("MatMul", {x_, R({0, 4})}) + 1.F, {3, 0}), "_Dense");
}

TEST_F(Fusion, KeepsFromAnEpilogueWhatDoesNotFit) {
  const Term product = Dense(x_);
  EXPECT_EQ(Steps(product + product, {3, 4}), "MatMul AddV2");
  EXPECT_EQ(Steps(product + R({1, 1, 4}), {3, 4}), "MatMul AddV2");
  EXPECT_EQ(Steps(product * R({4, 1}), {4, 4}), "MatMul Mul");
  EXPECT_EQ(Steps(Reshape(product, {4, 3}) + R({3}), {3, 4}), "_Dense AddV2");
  EXPECT_EQ(Steps((product + x_) * 2.F, {3, 4}), "_Dense Mul");
  EXPECT_EQ(g_.Compare({Of("Relu", product), product}, {R({3, 4})}), "MatMul Relu");
}

TEST_F(Fusion, WorksOnShapesThatDependOnData) {
  const Term rows = Apply("Where", {Apply("Greater", {Apply("Sum", {x_, 1}), 0.F})});
  const Term some = Apply("GatherNd", {x_, rows});
  EXPECT_TRUE(Steps(Of("Tanh", Dense(some) + R({4})), {9, 4}).ends_with("GatherNd _Dense"));
}

TEST_F(Fusion, WorksUnderASwitch) {
  const Term y = SwitchAndMerge(
      g_.Input(DType::kBool), {x_}, [&](const Terms& v) { return Terms{Of("Relu", Dense(v[0]))}; },
      [](const Terms& v) { return v; });
  for (const bool taken : {true, false}) {
    EXPECT_TRUE(g_.Compare({y}, {R({3, 4}), Tensor::Scalar(taken)}).ends_with("_Dense Merge"));
  }
}

TEST_F(Fusion, GivesAProductItsParametricRelu) {
  const auto rectified = [](Term y, int64_t channels) {
    return Of("Relu", y) + R({channels}) * Of("Relu", Of("Neg", y));
  };
  // Thin, with a partial vector, and wide enough for Winograd's method.
  for (const int64_t channels : {2, 21, 64}) {
    const Shape image = {1, 12, 16, channels};
    const Term y = Convolve(x_, R({3, 3, channels, channels})) + R({channels}) + x_;
    EXPECT_EQ(Steps(rectified(y, channels), image), "_Conv2D");
    const Term depthwise = rectified(Depthwise(x_, R({3, 3, channels, 1})), channels);
    EXPECT_EQ(Steps(depthwise, image), "_DepthwiseConv2D");
    EXPECT_EQ(Steps(rectified(Convolve(depthwise, R({1, 1, channels, 40})), 40), image),
              "_ConvChain");
    for (const int64_t rows : {1, 50})
      EXPECT_EQ(Steps(rectified(Apply("MatMul", {x_, R({700, channels})}), channels), {rows, 700}),
                "_Dense");
  }
}

TEST_F(Fusion, CancelsTransposesAcrossElementwiseSteps) {
  const auto first = [](Term x) { return Transpose(x, {0, 3, 1, 2}); };
  const Term y = Of("Relu", first(Convolve(x_, R({1, 1, 3, 3}))) + R({3, 1, 1}) + first(x_));
  EXPECT_EQ(Steps(Transpose(y, {0, 2, 3, 1}), {2, 4, 5, 3}), "_Conv2D");
  EXPECT_EQ(Steps(Transpose(y, {1, 0, 2, 3}), {2, 4, 5, 3}), "_Conv2D Transpose");
  EXPECT_EQ(Steps(first(x_) + Transpose(x_, {0, 2, 3, 1}), {3, 3, 3, 3}),
            "Transpose Transpose AddV2");
}

TEST_F(Fusion, LetsAProductTransposeItsRightFactor) {
  const auto product = [&](const std::vector<int32_t>& order, bool adjoint) {
    return Steps(Apply("BatchMatMulV2", {x_, Transpose(x_, order)}, {{"adj_y", adjoint}}),
                 {19, 19, 19});
  };
  EXPECT_EQ(product({0, 2, 1}, false), "BatchMatMulV2");
  EXPECT_EQ(product({0, 2, 1}, true), "BatchMatMulV2");
  EXPECT_EQ(product({2, 0, 1}, false), "Transpose BatchMatMulV2");
  EXPECT_EQ(Steps(Apply("MatMul", {x_, Transpose(x_, {1, 0})}), {26, 5}), "MatMul");
}

TEST_F(Fusion, FindsLayerNormsOverTheLastAxisOnly) {
  const auto norm = [&](int32_t axis) {
    const Term mean = Apply("Mean", {x_, axis}, kKeepDims);
    const Term variance = Apply("Mean", {Apply("SquaredDifference", {x_, mean}), axis}, kKeepDims);
    const Term scale = Of("Rsqrt", variance + 1e-3F) * R({5});
    return x_ * scale + (R({5}) - mean * scale);
  };
  EXPECT_EQ(Steps(norm(-1), {5, 5}), "_LayerNorm");
  EXPECT_TRUE(Steps(norm(0), {5, 5}).starts_with("Mean"));
  const Term centred = x_ - Apply("Mean", {x_, 1}, kKeepDims);
  const Term deviation = Of("Sqrt", Apply("Mean", {Of("Square", centred), 1}, kKeepDims) + 1e-5F);
  EXPECT_EQ(Steps(centred / deviation * R({5}) + R({5}), {3, 5}), "_LayerNorm");
  const Term variance = Apply("Mean", {Of("Square", centred), 1}, kKeepDims);
  EXPECT_EQ(Steps(centred * Of("Rsqrt", variance - -0.5F), {3, 5}), "_LayerNorm");
}

TEST_F(Fusion, FindsALayerNormWrittenAsABatchNorm) {
  const Term rows = Apply("FusedBatchNormV3",
                          {Reshape(x_, {1, 3, 5, 1}), Tensor::Vector<float>({1, 1, 1}),
                           Tensor::Zeros(DType::kFloat, {3}), R({0}), R({0})},
                          {{"data_format", "NCHW"}});
  EXPECT_EQ(Steps(Reshape(rows, {3, 5}) * R({5}) + R({5}), {3, 5}), "_LayerNorm");
}

class Attention : public Fusion {
 protected:
  Term Mix(Term weights) {
    return Transpose(Apply("BatchMatMulV2", {weights, heads_}), {0, 2, 1, 3});
  }
  std::string Steps(const Terms& y) {
    // The first query may see no key at all.
    Tensor allowed = RandomTensor({2, 1, 5, 5}, DType::kBool);
    std::fill_n(allowed.data<bool>(), 5, false);
    return g_.Compare(y, {R({2, 5, 3, 4}), allowed});
  }

  const Term allowed_ = g_.Input(DType::kBool);
  const Term heads_ = Transpose(x_, {0, 2, 1, 3});
  const Term scores_ = Apply("BatchMatMulV2", {heads_, heads_}, {{"adj_y", true}}) / 2.F;
};

TEST_F(Attention, TakesInTransposesAndAddedMasks) {
  EXPECT_EQ(Steps({Mix(Of("Softmax", scores_))}), "_Attention");
  EXPECT_EQ(Steps({Mix(Of("Softmax", scores_ + R({2, 1, 1, 5}) + 1e-9F))}), "_Attention");
  EXPECT_EQ(Steps({Mix(Of("Softmax", R({3, 5, 5}) + scores_ - R({5})))}), "Neg AddV2 _Attention");
}

TEST_F(Attention, TakesInMasksThatMultiply) {
  EXPECT_EQ(Steps({Mix(Of("Softmax", scores_ * R({5, 5}) + R({2, 1, 1, 5})))}), "_Attention");
  EXPECT_EQ(Steps({Mix(Of("Softmax", R({5, 1}) * scores_))}), "_Attention");
}

TEST_F(Attention, TakesInMasksThatSelect) {
  const Term weights = Of("Softmax", Apply("SelectV2", {allowed_, scores_ * 100.F, -1e9F}));
  EXPECT_EQ(Steps({Mix(weights)}), "SelectV2 _Attention");
  EXPECT_EQ(Steps({Mix(Apply("SelectV2", {allowed_, weights, 0.F}))}),
            "SelectV2 _Attention Any SelectV2");
}

TEST_F(Attention, FollowsScoresWhoseLeadingAxesAreReshapedAsInSwin) {
  const auto with_term = [&](const std::vector<int32_t>& frame, const Tensor& term) {
    const Term sum = Reshape(scores_ + R({1, 3, 5, 5}), frame) + term;
    return Steps({Mix(Of("Softmax", Reshape(sum, {2, 3, 5, 5})))});
  };
  EXPECT_EQ(with_term({1, 2, 3, 5, 5}, R({1, 2, 1, 5, 5})), "AddV2 _Attention");
  EXPECT_EQ(with_term({6, 5, 5}, R({1, 1, 5})), "AddV2 _Attention");
  EXPECT_EQ(with_term({3, 2, 5, 5}, R({2, 5, 1})), "BroadcastTo AddV2 _Attention");
  EXPECT_EQ(with_term({2, 3, 25}, R({25})).find("_Attention"), std::string::npos);
}

TEST_F(Attention, TakesInTransposesBehindJoinedHeadsAsInWhisper) {
  const Term heads = Reshape(heads_, {6, 5, 4});
  const auto attended = [&](Term scores) {
    const Term mixed = Apply("BatchMatMulV2", {Of("Softmax", scores), heads});
    return Steps({Transpose(Reshape(mixed, {2, 3, 5, 4}), {0, 2, 1, 3})});
  };
  const Term scores = Apply("BatchMatMulV2", {heads, heads}, {{"adj_y", true}});
  EXPECT_EQ(attended(scores), "_Attention");
  EXPECT_EQ(attended(scores + R({6, 1, 5})), "_Attention");
  EXPECT_EQ(attended(Reshape(Reshape(scores, {2, 3, 5, 5}) + R({2, 1, 5, 5}), {6, 5, 5})),
            "_Attention");
}

TEST_F(Attention, TakesInMasksThatSelectWhatIsHiddenAsInDeberta) {
  const Term heads = Reshape(heads_, {6, 5, 4});
  const Term scores = Apply("BatchMatMulV2", {heads, heads}, {{"adj_y", true}}) + R({6, 5, 5});
  const Term hidden = Of("LogicalNot", allowed_);
  const Term masked = Apply("SelectV2", {hidden, -INFINITY, Reshape(scores, {2, 3, 5, 5})});
  const Term weights = Apply("SelectV2", {hidden, 0.F, Of("Softmax", masked + 1e-9F)});
  const std::string steps = Steps({Apply("BatchMatMulV2", {Reshape(weights, {6, 5, 5}), heads})});
  EXPECT_NE(steps.find("_Attention"), std::string::npos) << steps;
}

TEST_F(Attention, IsDoneOnlyForTheTokensThatAreWanted) {
  const auto dense = [](Term x) { return Apply("MatMul", {Reshape(x, {10, 12}), R({12, 12})}); };
  const Term queries = Transpose(Reshape(dense(x_), {2, 5, 3, 4}), {0, 2, 1, 3});
  const Term scores =
      Apply("BatchMatMulV2", {queries, heads_}, {{"adj_y", true}}) + R({2, 1, 5, 5});
  const Term attended = Reshape(dense(Mix(Of("Softmax", scores))), {120}) + Reshape(x_, {120});
  const Term y = Reshape(dense(Of("Tanh", attended)), {2, 5, 12}) * R({12});
  const auto cut = [&](const std::vector<int32_t>& begin, const std::vector<int32_t>& size) {
    return Apply("Slice", {y, Int32s(begin), Int32s(size)});
  };
  const std::string early = "Slice _Dense Slice _Attention _Dense _Dense";
  EXPECT_EQ(Steps({cut({0, 0, 0}, {2, 1, 12})}), early);
  EXPECT_EQ(Steps({cut({0, 3, 0}, {2, 2, 12})}), early);
  EXPECT_EQ(Steps({cut({1, 0, 0}, {1, 5, 12})}), "_Dense _Attention _Dense _Dense");
  const std::string late = "_Dense _Attention _Dense _Dense Slice";
  EXPECT_EQ(Steps({cut({0, 0, 4}, {2, 5, 4})}), late);
  EXPECT_EQ(Steps({cut({0, 1, 0}, {2, 1, 6})}), late);
  EXPECT_EQ(Steps({cut({0, 0, 0}, {2, 1, 12}), y}), late);
}

TEST_F(Attention, IsLeftIfItsWeightsAreNeededOrItsMaskIsMild) {
  const Term weights = Of("Softmax", scores_);
  EXPECT_EQ(Steps({Mix(weights), weights}).find("_Attention"), std::string::npos);
  const Term mild = Of("Softmax", Apply("SelectV2", {allowed_, scores_, -2.F}));
  EXPECT_EQ(Steps({Mix(mild)}).find("_Attention"), std::string::npos);
}

TEST_F(Fusion, HoistsTheInputProjectionOutOfALoop) {
  const Terms y = While(
      {g_.Constant(0), g_.Constant(R({2, 4})), Apply("TensorListFromTensor", {x_, -1})},
      [](const Terms& v) {
        return Terms{Apply("Less", {v[0], 5})};
      },
      [&](const Terms& v) {
        const Term row =
            Apply("TensorListGetItem", {v[2], v[0], -1}, {{"element_dtype", DType::kFloat}});
        return Terms{v[0] + 1, Of("Tanh", Dense(row) + Dense(v[1])), v[2]};
      });
  EXPECT_EQ(Steps(y[1], {5, 2, 4}),
            "_Dense TensorListFromTensor While(Less; AddV2 TensorListGetItem _Dense)");
}

}  // namespace
}  // namespace ab
