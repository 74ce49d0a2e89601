// What JAX and decoders spell out. Each test runs a graph with and without the passes.
#include <cmath>

#include "support/test_graph.h"

namespace ab {
namespace {

class Idiom : public testing::Test {
 protected:
  std::string Steps(Term y, const Shape& input, double range = 1) {
    return g_.Compare({y}, {RandomTensor(input, DType::kFloat, -range, range)});
  }
  static Term Unary(const std::string& op, Term x) { return Apply(op, {x}); }
  // As StableHLO has it: the last axis goes, and a reshape brings it back.
  static Term Reduced(const std::string& op, Term x) { return Apply(op, {x, -1}); }
  static Term Widened(Term x) { return Apply("ExpandDims", {x, -1}); }
  static Term Cut(Term x, const std::vector<int32_t>& begin, const std::vector<int32_t>& size) {
    return Apply("Slice", {x, Int32s(begin), Int32s(size)});
  }

  TestGraph g_;
  const Term x_ = g_.Input();
};

TEST_F(Idiom, FindsSigmoid) {
  const Term e = Unary("Exp", Unary("Neg", x_));
  EXPECT_EQ(Steps(1.F / (1.F + e), {3, 50}, 20), "Sigmoid");
  EXPECT_EQ(Steps(x_ * (1.F / (e + 1.F)), {3, 50}, 20), "_Activation");
  EXPECT_EQ(Steps(1.F / (2.F + e), {3, 50}), "_Elementwise");
  EXPECT_EQ(Steps(2.F / (1.F + e), {3, 50}), "_Elementwise");
}

TEST_F(Idiom, FindsRelu6) {
  const auto clamped = [&](float low, const Argument& high) {
    return Apply("Minimum", {Apply("Maximum", {x_, low}), high});
  };
  EXPECT_EQ(Steps(clamped(0, 6.F), {3, 50}, 9), "Relu6");
  EXPECT_EQ(Steps(clamped(0, 5.F), {3, 50}, 9), "_Elementwise");
  EXPECT_EQ(Steps(clamped(1, 6.F), {3, 50}, 9), "_Elementwise");
  EXPECT_NE(Steps(clamped(0, Tensor::Of<float>({1, 1}, {6})), {50}, 9), "Relu6");
}

TEST_F(Idiom, FindsErfcByItsValues) {
  const auto pieces = [&](float factor) {
    const Term is_small = Apply("Less", {Unary("Abs", x_), 1.F});
    const Term tail = Unary("Erfc", Unary("Abs", x_)) * factor;
    return Apply("SelectV2", {is_small, 1.F - Unary("Erf", x_),
                              Apply("SelectV2", {Apply("Less", {x_, 0.F}), 2.F - tail, tail})});
  };
  EXPECT_EQ(Steps(pieces(1), {3, 50}, 4), "Erfc");
  EXPECT_NE(Steps(pieces(1.001F), {3, 50}, 4), "Erfc");
}

TEST_F(Idiom, DropsWhatChangesNothing) {
  const Term sine = Unary("Sin", x_);
  EXPECT_EQ(Steps(Apply("Maximum", {sine, -INFINITY}), {7}), "Sin");
  EXPECT_EQ(Steps(Apply("SelectV2", {Tensor::Scalar(false), x_, sine}), {7}), "Sin");
  EXPECT_EQ(Steps(Apply("SelectV2", {Tensor::Scalar(true), 1.F, sine}), {7}), "Sin SelectV2");
}

TEST_F(Idiom, FindsMean) {
  const Term sum = Apply("Sum", {x_, Int32s({1, 2})});
  EXPECT_EQ(Steps(sum / 12.F, {2, 3, 4, 5}), "Mean");
  EXPECT_EQ(Steps(sum / 11.F, {2, 3, 4, 5}), "Sum RealDiv");
}

TEST_F(Idiom, FindsSoftmax) {
  const Term top = Apply("Maximum", {Reduced("Max", x_), -INFINITY});
  const Term terms = Unary("Exp", x_ - Widened(top));
  EXPECT_EQ(Steps(terms / Widened(Reduced("Sum", terms)), {2, 5, 5}, 9), "Softmax");
  const Term down = Apply("Sum", {terms, 1}, {{"keep_dims", true}});
  EXPECT_EQ(Steps(terms / down, {2, 5, 5}).find("Softmax"), std::string::npos);
}

TEST_F(Idiom, KeepsReducedAxesAndSoFindsLayerNorm) {
  const Term mean = Reduced("Sum", x_) / 40.F;
  const Term centred = x_ - Widened(mean);
  const Term variance = Reduced("Sum", centred * centred) / 40.F;
  const Term y = centred * Widened(Unary("Rsqrt", variance + 1e-5F));
  EXPECT_EQ(Steps(y * RandomTensor({40}) + RandomTensor({40}), {2, 3, 40}), "_LayerNorm");
  g_.Compare({y, mean, variance}, {RandomTensor({2, 3, 40})});
}

TEST_F(Idiom, LetsAnEinsumTranspose) {
  const auto product = [&](const Argument& right) {
    return Apply("Einsum", {x_, right}, {{"equation", "bik,bjk->bij"}});
  };
  const auto turned = [](Term y) { return Apply("Transpose", {y, Int32s({1, 2, 0})}); };
  const Term y = product(Unary("Sin", x_));
  EXPECT_EQ(Steps(turned(y), {2, 3, 4}), "Sin Einsum");
  EXPECT_EQ(g_.Compare({turned(y), y}, {RandomTensor({2, 3, 4})}), "Sin Einsum Transpose");
  EXPECT_EQ(Steps(turned(product(RandomTensor({2, 5, 4}))), {2, 3, 4}), "Einsum Transpose");
}

TEST_F(Idiom, TakesThePartOfAConcatenationThatASliceWants) {
  const Term both = Apply("ConcatV2", {Unary("Sin", x_), Unary("Cos", x_), -1});
  EXPECT_EQ(Steps(Cut(both, {0, 0}, {2, 3}), {2, 3}), "Sin");
  EXPECT_EQ(Steps(Cut(both, {0, 3}, {-1, -1}), {2, 3}), "Cos");
  EXPECT_EQ(Steps(Cut(both, {0, 1}, {2, 3}), {2, 3}), "Sin Cos ConcatV2 Slice");
  EXPECT_EQ(
      Steps(Apply("StridedSlice", {both, Int32s({0, 0}), Int32s({2, 6}), Int32s({1, 2})}), {2, 3}),
      "Sin Cos ConcatV2 StridedSlice");
}

TEST_F(Idiom, LeavesADecodersCacheWhereItIs) {
  const Term old = Apply("Unpack", {x_}, {{"num", int64_t{2}}});
  const Term key = g_.Input();
  const auto grown = [&](int first) {
    return Apply("Pack", {Apply("ConcatV2", {old[first], key, 1}),
                          Apply("ConcatV2", {old[1 - first], Unary("Sin", key), 1})});
  };
  const auto updated = [](Term cache) {
    const auto part = [&](int32_t begin, int32_t end, int64_t end_mask) {
      return Apply("StridedSlice",
                   {cache, Int32s({0, 0, begin}), Int32s({0, 0, end}), Int32s({1, 1, 1})},
                   {{"begin_mask", int64_t{3}}, {"end_mask", end_mask}});
    };
    return Apply("XlaDynamicUpdateSlice", {part(0, -1, 3), part(-1, 0, 7), Int32s({0, 0, 2, 0})});
  };
  const std::vector<Tensor> inputs = {RandomTensor({2, 3, 5, 4}), RandomTensor({3, 1, 4})};
  EXPECT_EQ(g_.Compare({updated(grown(0))}, inputs), "Sin Pack XlaDynamicUpdateSlice");
  EXPECT_EQ(g_.Compare({updated(grown(1))}, inputs), "Sin Pack Pack XlaDynamicUpdateSlice");
}

TEST_F(Idiom, MultipliesOnlyTheRowsThatAreWanted) {
  const Term y = Apply("BatchMatMulV2", {x_, RandomTensor({1, 6, 4})}, {{"adj_y", true}});
  const Term last = Apply("StridedSlice", {y, Int32s({0, -1}), Int32s({2, 0}), Int32s({1, 1})},
                          {{"shrink_axis_mask", int64_t{2}}});
  EXPECT_EQ(Steps(last, {2, 5, 4}), "Slice _Dense");
  EXPECT_EQ(Steps(Cut(y, {0, 1, 2}, {2, 2, 2}), {2, 5, 4}), "BatchMatMulV2 Slice");
  EXPECT_EQ(g_.Compare({last, y}, {RandomTensor({2, 5, 4})}), "BatchMatMulV2 StridedSlice");
  EXPECT_EQ(Steps(Unary("Tanh", y + RandomTensor({6})), {2, 5, 4}), "_Dense");
}

TEST_F(Idiom, PicksTheSameTokenFromScreenedScores) {
  const Term tied = Apply("BatchMatMulV2", {x_, RandomTensor({1, 9001, 130})}, {{"adj_y", true}});
  const Term plain = Apply("BatchMatMulV2", {x_, RandomTensor({130, 9001})}) + RandomTensor({9001});
  for (const Term scores : {tied, plain, Unary("Sin", plain), Unary("Relu", plain)}) {
    const Term token = Apply("ArgMax", {scores, -1});
    for (const int64_t rows : {1, 2, 5}) Steps(token, {1, rows, 130});
    g_.Compare({token, scores}, {RandomTensor({1, 1, 130})});
    Steps(Apply("ArgMax", {scores, 1}), {1, 2, 130});
  }
  EXPECT_EQ(Steps(Apply("ArgMax", {tied, 2}), {1, 1, 130}), "_Dense ArgMax");
  EXPECT_EQ(Steps(Apply("ArgMin", {tied, 2}), {1, 1, 130}), "BatchMatMulV2 ArgMin");
}

class SelfAssignment : public testing::Test {
 protected:
  SelfAssignment() { g_.Do(Write(v_, Iota({3}))); }
  static Term Value(Term handle, const Terms& after = {}) {
    return Apply("ReadVariableOp", {handle}, {{"dtype", DType::kFloat}}, after);
  }
  static Term Write(Term handle, const Argument& value, const Terms& after = {}) {
    return Apply("AssignVariableOp", {handle, value}, {}, after);
  }
  static Term Checked(Term x, int64_t size) {
    return Apply("Identity", {Apply("EnsureShape", {x}, {{"shape", Shape{size}}})});
  }

  TestGraph g_;
  const Term v_ = g_.Variable();
};

TEST_F(SelfAssignment, LeavesAVariableFolded) {
  const Term value = Checked(Value(v_), 3);
  const Term y = Apply("Mul", {g_.Input(), Apply("Square", {value})}, {}, {Write(v_, value)});
  EXPECT_TRUE(Equal(g_.Fetch(y, {Iota({3})}), Tensor::Vector<float>({0, 1, 8})));
  EXPECT_EQ(g_.Ops(), "Mul");
  g_.Do(Write(v_, Tensor::Vector<float>({2, 2, 2})));
  EXPECT_TRUE(Equal(g_.Fetch(y, {Iota({3})}), Tensor::Vector<float>({0, 4, 8})));
}

TEST_F(SelfAssignment, StillUndoesAWriteInBetween) {
  const Term before = Value(v_);
  const Term restored = Write(v_, before, {Write(v_, 9.F, {before})});
  EXPECT_TRUE(Equal(g_.Fetch(Value(v_, {restored})), Iota({3})));
}

TEST_F(SelfAssignment, IsNotACopyOfAnotherVariable) {
  const Term other = g_.Variable();
  g_.Do(Write(other, 5.F));
  g_.Do(Write(v_, Value(other)));
  EXPECT_TRUE(Equal(g_.Fetch(Value(v_)), Tensor::Scalar(5.F)));
}

TEST_F(SelfAssignment, StillFailsWhereItWould) {
  EXPECT_THROW(g_.Do(Write(v_, Checked(Value(v_), 4))), Error);
  const Term unset = g_.Variable();
  EXPECT_THROW(g_.Do(Write(unset, Value(unset))), Error);
}

}  // namespace
}  // namespace ab
