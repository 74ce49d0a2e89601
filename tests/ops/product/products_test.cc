#include <map>

#include "compute/reduce/softmax.h"
#include "support/testing.h"

namespace ab {
namespace {

Tensor Floats32(const Shape& shape, const std::vector<float>& values) {
  return Tensor::Of(shape, values);
}

// Einsum from its definition, for equations without an ellipsis. A size of 1 is broadcast.
Tensor Contract(const std::vector<std::string>& terms, const std::vector<Tensor>& inputs,
                const std::string& result) {
  std::map<char, int64_t> sizes;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (int axis = 0; axis < inputs[i].rank(); ++axis) {
      sizes[terms[i][axis]] = std::max(sizes[terms[i][axis]], inputs[i].dim(axis));
    }
  }
  Shape shape;
  for (const char label : result) shape.push_back(sizes[label]);
  Tensor out = Tensor::Zeros(DType::kFloat, shape);
  int64_t total = 1;
  for (const auto& [label, size] : sizes) total *= size;
  std::map<char, int64_t> at;
  const auto index = [&](const std::string& term, const Tensor& tensor) {
    int64_t offset = 0;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      offset = offset * tensor.dim(axis) + at[term[axis]] % tensor.dim(axis);
    }
    return offset;
  };
  for (int64_t n = 0; n < total; ++n) {
    int64_t rest = n;
    for (const auto& [label, size] : sizes) at[label] = std::exchange(rest, rest / size) % size;
    float product = 1;
    for (size_t i = 0; i < terms.size(); ++i) {
      product *= inputs[i].data<float>()[index(terms[i], inputs[i])];
    }
    out.data<float>()[index(result, out)] += product;
  }
  return out;
}

TEST(MatMul, TransposesEitherInput) {
  const Tensor a = RandomTensor({5, 5});
  const Tensor b = RandomTensor({5, 5});
  EXPECT_TRUE(Close(RunOp("MatMul", {a, b}), Contract({"ik", "kj"}, {a, b}, "ij")));
  EXPECT_TRUE(Close(RunOp("SparseMatMul", {a, b}, {{"transpose_a", true}}),
                    Contract({"ki", "kj"}, {a, b}, "ij")));
  EXPECT_TRUE(Close(RunOpWithConstants("MatMul", {a, b}, {1}, {{"transpose_b", true}}),
                    Contract({"ik", "jk"}, {a, b}, "ij")));
}

TEST(MatMul, ServesOtherTypes) {
  for (const DType type : {DType::kDouble, DType::kHalf, DType::kInt64, DType::kUInt8}) {
    const Tensor product =
        RunOp("MatMul", {Iota({2, 3}, type), Iota({2, 3}, type)}, {{"transpose_b", true}});
    EXPECT_EQ(ToDoubles(product), (std::vector<double>{5, 14, 14, 50}));
  }
}

TEST(MatMul, WrapsIntegersAround) {
  const Tensor x = Tensor::Of<int32_t>({1, 1}, {-65537});
  EXPECT_TRUE(Equal(RunOp("MatMul", {x, x}), Tensor::Of<int32_t>({1, 1}, {131073})));
}

TEST(MatMul, SumsNothingToZero) {
  EXPECT_TRUE(Equal(RunOpWithConstants("MatMul", {Iota({2, 0}), Iota({0, 3})}, {1}),
                    Tensor::Zeros(DType::kFloat, {2, 3})));
}

TEST(MatMul, NamesTheSizesThatDiffer) {
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "[8,6] by [3,10]: 6 and 3", [] {
    RunOp("MatMul", {Iota({8, 6}), Iota({3, 10})});
  }));
}

TEST(BatchMatMul, BroadcastsFromVersionTwo) {
  const Tensor a = RandomTensor({2, 1, 3, 4});
  for (const Shape& shape : {Shape{1, 5, 4, 6}, Shape{2, 5, 4, 6}, Shape{1, 1, 4, 6}}) {
    const Tensor b = RandomTensor(shape);
    const Tensor want = Contract({"xyik", "xykj"}, {a, b}, "xyij");
    EXPECT_TRUE(Close(RunOp("BatchMatMulV2", {a, b}), want));
    EXPECT_TRUE(Close(RunOpWithConstants("BatchMatMulV2", {a, b}, {1}), want));
    EXPECT_TRUE(Fails(Code::kInvalidArgument, "same batch", [&] { RunOp("BatchMatMul", {a, b}); }));
  }
}

TEST(BatchMatMul, ConjugatesAnAdjoint) {
  const Tensor x = Tensor::Of<Complex64>({1, 1, 1}, {{1, 2}});
  EXPECT_TRUE(Equal(RunOp("BatchMatMul", {x, x}, {{"adj_x", true}}),
                    Tensor::Of<Complex64>({1, 1, 1}, {{5, 0}})));
}

TEST(BatchMatMul, WidensBytesInVersionThree) {
  const Tensor mixed =
      RunOp("BatchMatMulV3", {Iota({1, 3}, DType::kBFloat16), Iota({3, 1}, DType::kInt8)},
            {{"Tout", DType::kBFloat16}});
  EXPECT_EQ(ToDoubles(mixed), std::vector<double>{5});
  EXPECT_TRUE(Equal(RunOp("BatchMatMulV3",
                          {Tensor::Of<int8_t>({1, 1}, {-100}), Tensor::Of<uint8_t>({1, 1}, {200})},
                          {{"Tout", DType::kInt32}}),
                    Tensor::Of<int32_t>({1, 1}, {-20000})));
}

TEST(BatchMatMul, InfersPartialShapes) {
  EXPECT_EQ(InferShape("BatchMatMulV2",
                       {{DType::kFloat, {kUnknown, 3, kUnknown}}, {DType::kFloat, {4, 5}}}),
            (Shape{kUnknown, 3, 5}));
}

Attrs Parts(int64_t scale, int64_t bias, int64_t residual) {
  return {{"Nscale", scale}, {"Nbias", bias}, {"Nresidual", residual}};
}

TEST(Dense, AppliesItsEpilogueInOrder) {
  Attrs attrs = Parts(1, 1, 1);
  attrs.Set("activation", "relu");
  const std::vector<Tensor> inputs = {Floats32({1, 2}, {1, 2}), Floats32({2, 2}, {1, 2, 3, 4}),
                                      Floats32({2}, {2, -1}), Floats32({2}, {1, 1}),
                                      Floats32({2}, {5, 5})};
  EXPECT_TRUE(Equal(RunOpWithConstants("_Dense", inputs, {1}, attrs), Floats32({1, 2}, {20, 0})));
}

TEST(Dense, TakesAnyRank) {
  const Tensor x = RandomTensor({2, 3, 4});
  const Tensor w = RandomTensor({5, 4});
  Attrs attrs = Parts(0, 0, 0);
  attrs.Set("transpose_b", true);
  EXPECT_TRUE(Close(RunOp("_Dense", {x, w}, attrs), Contract({"abk", "nk"}, {x, w}, "abn")));
  EXPECT_EQ(RunOp("_Dense", {Iota({4}), w}, attrs).shape(), Shape{5});
}

TEST(Dense, RefusesAShortBias) {
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "'bias' has the shape [2], but needs 3", [] {
    RunOp("_Dense", {Iota({1, 2}), Iota({2, 3}), Iota({2})}, Parts(0, 1, 0));
  }));
}

Tensor MaskedSoftmax(const Tensor& scores, float scale, const Tensor& mask) {
  Tensor result = scores.Clone();
  float* x = result.data<float>();
  for (int64_t i = 0; i < result.size(); ++i) {
    int64_t index = 0;
    for (int axis = 0; axis < mask.rank(); ++axis) {
      const int64_t position = i / scores.shape().num_elements(axis + 1, 4) % scores.dim(axis);
      index = index * mask.dim(axis) + position % mask.dim(axis);
    }
    x[i] = x[i] * scale + mask.data<float>()[index];
  }
  compute::Softmax(x, x, result.size() / result.dim(3), result.dim(3));
  return result;
}

TEST(Attention, EqualsItsSteps) {
  for (const int64_t queries : {1, 7, 193}) {
    const Tensor query = RandomTensor({2, queries, 3, 20});
    const Tensor key = RandomTensor({2, 1, 20, 19});  // Shared by the heads.
    const Tensor value = RandomTensor({2, 19, 3, 5});
    const Tensor shared = key.Reshaped({2, 20, 19});
    const Tensor scores = RunOp("Einsum", {query, shared}, {{"equation", "bqhd,bdk->bhqk"}});
    Attrs attrs = {{"scale", 0.5F},
                   {"query_perm", Ints{0, 2, 1, 3}},
                   {"key_perm", Ints{0, 1, 3, 2}},
                   {"value_perm", Ints{0, 2, 1, 3}},
                   {"output_perm", Ints{2, 0, 1, 3}}};
    for (const Shape& shape :
         {Shape{2, 1, 1, 19}, Shape{1, 3, queries, 19}, Shape{1, 1, queries, 1}, Shape{}}) {
      const Tensor mask = shape.is_scalar() ? Tensor::Scalar(0.0F) : RandomTensor(shape);
      const Tensor weights = MaskedSoftmax(scores, 0.5F, mask);
      const Tensor want = RunOp("Einsum", {weights, value}, {{"equation", "bhqk,bkhv->qbhv"}});
      std::vector<Tensor> inputs = {query, key, value};
      if (!shape.is_scalar()) inputs.push_back(mask);
      EXPECT_TRUE(Close(RunOp("_Attention", inputs, attrs), want)) << ToString(shape);
    }
  }
}

TEST(Attention, RefusesWhatDoesNotFit) {
  const Tensor x = Iota({4, 2});
  const Code invalid = Code::kInvalidArgument;
  EXPECT_TRUE(Fails(invalid, "do not fit", [&] { RunOp("_Attention", {x, x, Iota({3, 2})}); }));
  EXPECT_TRUE(Fails(invalid, "the mask", [&] { RunOp("_Attention", {x, x, x, Iota({2, 4, 4})}); }));
  EXPECT_TRUE(Fails(invalid, "no order", [&] {
    RunOp("_Attention", {x, x, x}, {{"key_perm", Ints{1, 1}}});
  }));
}

TEST(Einsum, MatchesItsDefinition) {
  const std::vector<std::vector<std::string>> equations = {{"ab", "ba"},
                                                           {"aab", "b"},
                                                           {"a", "aa"},
                                                           {"abc", ""},
                                                           {"ab", "bc", "ac"},
                                                           {"ab", "bc", "ca"},
                                                           {"abc", "cde", "abde"},
                                                           {"abcd", "dce", "abe"},
                                                           {"aecd", "abcd", "acbe"},
                                                           {"acbe", "aecd", "abcd"},
                                                           {"ab", "ab", "ab"},
                                                           {"ab", "cd", "ac"},
                                                           {"aab", "bc", "cac"},
                                                           {"", "ab", "ba"},
                                                           {"a", "a", ""},
                                                           {"ab", "cd", "cadb"},
                                                           {"af", "fb", "afb"}};
  for (std::vector<std::string> terms : equations) {
    const std::string result = terms.back();
    terms.pop_back();
    std::vector<Tensor> inputs;
    for (const std::string& term : terms) {
      Shape shape;
      for (const char label : term) shape.push_back((label - 'a' + 1) % 6 + 1);
      inputs.push_back(RandomTensor(shape));
    }
    const std::string equation =
        terms[0] + (terms.size() > 1 ? "," + terms[1] : "") + "->" + result;
    const Tensor want = Contract(terms, inputs, result);
    EXPECT_TRUE(Close(RunOp("Einsum", inputs, {{"equation", equation}}), want)) << equation;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      EXPECT_TRUE(Close(RunOpWithConstants("Einsum", inputs, {i}, {{"equation", equation}}), want))
          << equation;
    }
  }
}

TEST(Einsum, BroadcastsItsEllipsis) {
  const Tensor a = RandomTensor({3, 2, 1, 4});
  const Tensor b = RandomTensor({5, 4, 6});
  EXPECT_TRUE(Close(RunOp("Einsum", {a, b}, {{"equation", "i...k,...kj->...ij"}}),
                    Contract({"ixyk", "ykj"}, {a, b}, "xyij")));
}

TEST(Einsum, RefusesBadEquations) {
  const auto refuses = [](const std::string& equation, std::string_view text) {
    return Fails(Code::kInvalidArgument, text, [&] {
      RunOp("Einsum", {Iota({2, 3})}, {{"equation", equation}});
    });
  };
  EXPECT_TRUE(refuses("ab", "exactly one '->'"));
  EXPECT_TRUE(refuses("a,b->", "has 2 inputs"));
  EXPECT_TRUE(refuses("abc->a", "3 labels"));
  EXPECT_TRUE(refuses("aa->a", "both 2 and 3"));
  EXPECT_TRUE(refuses("ab->c", "no input has"));
  EXPECT_TRUE(refuses("a...->a", "needs a '...'"));
  EXPECT_TRUE(refuses("a..b->a", "at most one '...'"));
}

TEST(BatchMatMulV3, WidensAConstantOfBytes) {
  const Tensor product = RunOpWithConstants(
      "BatchMatMulV3", {Iota({1, 2}), Iota({2, 2}, DType::kInt8)}, {1}, {{"Tout", DType::kFloat}});
  EXPECT_TRUE(Equal(product, Tensor::Of<float>({1, 2}, {2, 3})));
}

}  // namespace
}  // namespace ab
