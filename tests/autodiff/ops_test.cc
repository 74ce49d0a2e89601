#include "autodiff/check.h"

namespace ab {
namespace {

void Check(const std::string& op, const std::vector<Tensor>& inputs, const Attrs& attrs = {}) {
  EXPECT_TRUE(MatchesDifferences(op, inputs, attrs));
}

Tensor Scalar32(int32_t value) { return Tensor::Scalar(value); }
Tensor Matrix32(int64_t rows, const std::vector<int32_t>& values) {
  return Tensor::Of({rows, std::ssize(values) / rows}, values);
}
std::string Word(const char* text) { return text; }

// The op has `count` outputs.
void CheckAll(const std::string& op, int count, const std::vector<Tensor>& inputs,
              const Attrs& attrs) {
  const Body apply = [&](const Terms& x) {
    const Term first = Apply(op, {x.begin(), x.end()}, attrs);
    return Terms{first, first[count - 1]};
  };
  EXPECT_TRUE(MatchesDifferences(apply, inputs)) << op;
}

TEST(Gradient, OfFunctionsOfOneNumber) {
  for (const char* op :
       {"Abs",       "Neg",       "Square",   "Exp",      "Expm1",    "Sin",     "Cos",
        "Tan",       "Asin",      "Acos",     "Atan",     "Sinh",     "Cosh",    "Tanh",
        "Asinh",     "Atanh",     "Sigmoid",  "Erf",      "Erfc",     "Log1p",   "Relu",
        "LeakyRelu", "Elu",       "Selu",     "Softplus", "Softsign", "Softmax", "LogSoftmax",
        "L2Loss",    "Identity",  "Snapshot", "DeepCopy", "Floor",    "Ceil",    "Round",
        "Sign",      "ZerosLike", "OnesLike"}) {
    Check(op, {Doubles({2, 3}, -0.9, 0.9)});
  }
  for (const char* op : {"Sqrt", "Rsqrt", "Log", "Reciprocal", "Inv", "Acosh"})
    Check(op, {Doubles({4}, 1.1, 3)});
  Check("Relu6", {Doubles({20}, -3, 9)});
  Check("Cast", {RandomTensor({3})}, {{"DstT", DType::kDouble}});
}

TEST(Gradient, OfFunctionsThatBroadcast) {
  for (const char* op :
       {"Add", "AddV2", "Sub", "Mul", "MulNoNan", "Div", "RealDiv", "DivNoNan", "FloorDiv",
        "FloorMod", "Maximum", "Minimum", "SquaredDifference", "Pow", "Atan2"}) {
    Check(op, {Doubles({2, 1, 3}, 0.5, 3), Doubles({4, 1}, 0.5, 3)});
    Check(op, {Doubles({}, 0.5, 3), Doubles({2}, 0.5, 3)});
  }
  Check("AddN", {Doubles({2}), Doubles({2}), Doubles({2})});
  Check("ClipByValue", {Doubles({12}, -3, 3), Doubles({}, -1, -0.5), Doubles({12}, 0.5, 1)});
  Check("Select", {Tensor::Vector<bool>({true, false}), Doubles({2, 3}), Doubles({2, 3})});
  Check("SelectV2", {Tensor::Vector<bool>({true, false, true}), Doubles({2, 1}), Doubles({})});
  Check("BiasAdd", {Doubles({2, 3, 4}), Doubles({4})});
  Check("BiasAdd", {Doubles({2, 3, 4}), Doubles({3})}, {{"data_format", Word("NCHW")}});
}

TEST(Gradient, OfReductions) {
  for (const char* op : {"Sum", "Mean", "Prod", "Max", "Min"}) {
    Check(op, {Doubles({2, 3, 4}), Int32s({0, -1})});
    Check(op, {Doubles({2, 3}), Tensor::Scalar<int64_t>(1)}, {{"keep_dims", true}});
    Check(op, {Doubles({}), Int32s({})});
  }
  Check("Prod", {Tensor::Of<double>({3, 3}, {0, 2, 3, 0, 0, 4, 5, 6, 7}), Scalar32(1)});
  for (const bool flag : {false, true})
    Check("Cumsum", {Doubles({2, 4}), Scalar32(1)}, {{"exclusive", flag}, {"reverse", !flag}});
  Check("TopKV2", {Doubles({2, 2, 5}), Scalar32(3)});
  Check("SegmentSum", {Doubles({3, 2}), Int32s({0, 0, 2})});
  Check("UnsortedSegmentSum", {Doubles({2, 2, 3}), Matrix32(2, {1, -1, 1, 0}), Scalar32(3)});
  Check("SoftmaxCrossEntropyWithLogits", {Doubles({2, 1}), Tensor::Of<double>({2, 1}, {1, 1})});
  CheckAll("SparseSoftmaxCrossEntropyWithLogits", 2, {Doubles({2, 3}), Int32s({2, 0})}, {});
  // The op takes for granted that each row of labels adds up to one.
  const Body entropy = [](const Terms& x) {
    return Terms{Apply("SoftmaxCrossEntropyWithLogits", {x[0], Apply("Softmax", {x[1]})})};
  };
  EXPECT_TRUE(MatchesDifferences(entropy, {Doubles({2, 3}), Doubles({2, 3})}));
}

TEST(Gradient, OfRearrangements) {
  const Tensor x = Doubles({2, 3, 4});
  Check("Reshape", {x, Int32s({4, -1})});
  Check("ExpandDims", {x, Scalar32(1)});
  Check("Squeeze", {Doubles({1, 3})});
  Check("Transpose", {x, Int32s({1, 2, 0})});
  Check("ReverseV2", {x, Int32s({0, 2})});
  Check("Roll", {x, Scalar32(1), Scalar32(2)});
  Check("ReverseSequence", {x, Tensor::Vector<int64_t>({2, 3})}, {{"seq_dim", int64_t{1}}});
  Check("Tile", {x, Int32s({2, 1, 3})});
  Check("BroadcastTo", {Doubles({3, 1}), Int32s({2, 3, 4})});
  Check("Fill", {Int32s({2, 3}), Doubles({})});
  Check("MatrixBandPart", {x, Scalar32(1), Scalar32(0)});
  Check("Slice", {x, Int32s({1, 0, 1}), Int32s({1, -1, 2})});
  Check("StridedSlice", {x, Int32s({1, 2}), Int32s({2, 0}), Int32s({1, -1})},
        {{"shrink_axis_mask", int64_t{1}}});
  const Tensor sides = Matrix32(3, {0, 1, 2, 0, 1, 1});
  Check("Pad", {x, sides});
  Check("PadV2", {x, sides, Doubles({})});
  for (const char* mode : {"REFLECT", "SYMMETRIC"})
    Check("MirrorPad", {x, sides}, {{"mode", Word(mode)}});
  Check("ConcatV2", {x, Doubles({2, 1, 4}), Scalar32(-2)});
  Check("Pack", {x, x}, {{"axis", int64_t{-1}}});
  CheckAll("Unpack", 3, {x}, {{"num", int64_t{3}}, {"axis", int64_t{1}}});
  CheckAll("Split", 4, {Scalar32(2), x}, {{"num_split", int64_t{4}}});
  CheckAll("SplitV", 2, {x, Int32s({1, -1}), Scalar32(1)}, {{"num_split", int64_t{2}}});
  CheckAll("IdentityN", 2, {x, Doubles({2})}, {});
  Check("DepthToSpace", {Doubles({1, 2, 1, 8})}, {{"block_size", int64_t{2}}});
  Check("SpaceToDepth", {Doubles({1, 2, 4, 2})}, {{"block_size", int64_t{2}}});
  Check("SpaceToBatchND", {x, Int32s({2}), Matrix32(1, {1, 0})});
  Check("BatchToSpaceND", {x, Int32s({2}), Matrix32(1, {1, 0})});
}

TEST(Gradient, OfGathers) {
  const Tensor x = Doubles({2, 3, 2});
  Check("Gather", {x, Int32s({1, 1})});
  for (const int axis : {0, 1, -1})
    Check("GatherV2", {x, Matrix32(2, {1, 0, 1, 1}), Scalar32(axis)});
  Check("GatherV2", {x, Scalar32(1), Scalar32(0)});
  Check("GatherV2", {x, Matrix32(2, {2, 2, 0, 1}), Scalar32(1)}, {{"batch_dims", int64_t{1}}});
  Check("GatherNd", {x, Matrix32(3, {1, 2, 0, 0, 1, 2})});
  Check("ScatterNd", {Matrix32(3, {1, 0, 1}), Doubles({3, 2}), Int32s({4, 2})});
}

TEST(Gradient, OfProducts) {
  for (const bool left : {false, true}) {
    for (const bool right : {false, true}) {
      const Shape a = left ? Shape{3, 2} : Shape{2, 3};
      const Shape b = right ? Shape{4, 3} : Shape{3, 4};
      Check("MatMul", {Doubles(a), Doubles(b)}, {{"transpose_a", left}, {"transpose_b", right}});
      const Attrs adjoints = {{"adj_x", left}, {"adj_y", right}};
      Check("BatchMatMul", {Doubles(Concat({2}, a)), Doubles(Concat({2}, b))}, adjoints);
      Check("BatchMatMulV2", {Doubles(Concat({2, 1}, a)), Doubles(Concat({3}, b))}, adjoints);
      Check("BatchMatMulV2", {RandomTensor(Concat({2, 3}, a)), RandomTensor(b)}, adjoints);
    }
  }
  const std::pair<const char*, std::vector<Shape>> einsums[] = {
      {"abc,cde->abde", {{2, 2, 3}, {3, 2, 2}}},
      {"...ij,...jk->...ik", {{2, 1, 2, 3}, {3, 3, 2}}},
      {"...d,de->...e", {{2, 2, 3}, {3, 2}}},
      {"i...j,j...->i...", {{2, 3, 2}, {2, 2, 3}}},
      {"abc,cd->d", {{2, 3, 2}, {2, 4}}},
      {"ii->i", {{3, 3}}},
      {"ii->", {{3, 3}}},
      {"ab->ba", {{2, 3}}},
      {"a...b->...", {{2, 3, 2}}}};
  for (const auto& [equation, shapes] : einsums) {
    std::vector<Tensor> inputs;
    for (const Shape& shape : shapes) inputs.push_back(Doubles(shape));
    Check("Einsum", inputs, {{"equation", Word(equation)}});
  }
}

TEST(Gradient, OfImageOps) {
  const Tensor image = Doubles({2, 5, 4, 2});
  for (const char* padding : {"SAME", "VALID"}) {
    for (const int64_t stride : {1, 2}) {
      Attrs attrs = {{"strides", Ints{1, stride, stride, 1}}, {"padding", Word(padding)}};
      Check("Conv2D", {image, Doubles({3, 2, 2, 3})}, attrs);
      Check("DepthwiseConv2dNative", {image, Doubles({3, 3, 2, 2})}, attrs);
      const Tensor filter = Doubles({3, 3, 2, 3});
      Check("Conv2DBackpropInput",
            {Int32s({2, 5, 4, 2}), filter, RunOp("Conv2D", {image, filter}, attrs)}, attrs);
      attrs.Set("ksize", Ints{1, 2, 3, 1});
      Check("MaxPool", {image}, attrs);
      Check("AvgPool", {image}, attrs);
      attrs.Erase("ksize");
      attrs.Erase("strides");
      Check("MaxPoolV2", {image, Int32s({1, 2, 2, 1}), Int32s({1, 1, 2, 1})}, attrs);
    }
  }
  Check("Dilation2D", {Doubles({2, 5, 4, 3}), Doubles({2, 3, 3})},
        {{"strides", Ints{1, 1, 2, 1}}, {"rates", Ints{1, 2, 1, 1}}, {"padding", Word("SAME")}});
  Check("Conv3D", {Doubles({1, 3, 3, 2, 2}), Doubles({2, 2, 1, 2, 2})},
        {{"strides", Ints{1, 1, 2, 1, 1}}, {"padding", Word("SAME")}});
  for (const char* op : {"ResizeBilinear", "ResizeNearestNeighbor"}) {
    for (const bool centered : {false, true})
      Check(op, {RandomTensor({1, 3, 4, 2}), Int32s({5, 3})}, {{"half_pixel_centers", centered}});
  }
  for (const char* op : {"FusedBatchNorm", "FusedBatchNormV3"}) {
    for (const bool is_training : {false, true}) {
      Check(op,
            {RandomTensor({2, 2, 3, 2}), RandomTensor({2}), RandomTensor({2}), RandomTensor({2}),
             RandomTensor({2}, DType::kFloat, 1, 2)},
            {{"is_training", is_training}});
    }
  }
}

// Floats have kernels of their own, and doubles are checked above.
TEST(Gradient, OfTunedConvolutionsIsThatOfPlainOnes) {
  const auto gradients = [](const char* op, const std::vector<Tensor>& inputs, const Attrs& attrs,
                            DType type) {
    TestGraph g;
    const Terms x = {g.Input(), g.Input()};
    const Attrs as = {{"DstT", type}};
    return g.Run(
        GradientsOf(Apply("Sin", {Apply(op, {Apply("Cast", {x[0]}, as), Apply("Cast", {x[1]}, as)},
                                        attrs)}),
                    x),
        inputs);
  };
  const auto check = [&](const char* op, const Shape& filter, const Attrs& attrs) {
    const std::vector<Tensor> inputs = {RandomTensor({3, 9, 10, filter[2]}),
                                        RandomTensor(filter, DType::kFloat, -0.3, 0.3)};
    const std::vector<Tensor> got = gradients(op, inputs, attrs, DType::kFloat);
    const std::vector<Tensor> want = gradients(op, inputs, attrs, DType::kDouble);
    for (const int i : {0, 1})
      EXPECT_TRUE(Close(got[i], want[i])) << op << ToString(filter) << ToString(attrs);
  };
  for (const char* padding : {"SAME", "VALID"}) {
    for (const auto& [stride, dilation] : {std::pair{1, 1}, {2, 1}, {3, 1}, {1, 2}}) {
      const Attrs attrs = {{"strides", Ints{1, stride, stride, 1}},
                           {"dilations", Ints{1, dilation, dilation, 1}},
                           {"padding", Word(padding)}};
      check("DepthwiseConv2dNative", {3, 3, 40, 1}, attrs);
      check("DepthwiseConv2dNative", {2, 5, 8, 1}, attrs);
      check("Conv2D", {1, 1, 5, 19}, attrs);
    }
  }
}

TEST(Gradient, OfAScaleIsSummedAsItIsComputed) {
  for (const int64_t channels : {24, 600}) {
    TestGraph g;
    const Terms x = {g.Input(), g.Input(), g.Input()};
    const Term y = Apply("Relu6", {x[0] * x[1] + x[2]});
    const std::string steps = g.Compare(
        GradientsOf(y * y, {x[1]}),
        {RandomTensor({3, 150, channels}), RandomTensor({channels}), RandomTensor({channels})});
    EXPECT_EQ(steps.find("Sum"), std::string::npos) << steps;
  }
}

TEST(Gradient, ThroughComplexNumbers) {
  const Attrs real = {{"Tout", DType::kDouble}};
  const auto check = [&](const std::function<Term(Term, Term)>& function) {
    const Body parts = [&](const Terms& x) {
      const Attrs type = {{"Tout", DType::kComplex128}};
      const Term z = function(Apply("Complex", {x[0], x[1]}, type),
                              Apply("Complex", {x[1], x[0] * x[0]}, type));
      return Terms{Apply("Real", {z}, real), Apply("Imag", {z}, real),
                   Apply("ComplexAbs", {z}, real), Apply("Angle", {z}, real)};
    };
    return MatchesDifferences(parts, {Doubles({3, 3}), Doubles({3, 3})});
  };
  for (const char* op : {"Conj", "Exp", "Sqrt", "Tanh", "Sigmoid", "Log", "FFT", "IFFT"})
    EXPECT_TRUE(check([&](Term z, Term) { return Apply(op, {z}); })) << op;
  for (const char* op : {"Mul", "RealDiv", "Pow", "MatMul", "BatchMatMulV2"})
    EXPECT_TRUE(check([&](Term z, Term w) { return Apply(op, {z, w}); })) << op;

  for (const int32_t length : {4, 7, 8}) {
    const Body there_and_back = [&](const Terms& x) {
      const Term bins = Apply("RFFT", {x[0], Int32s({length})}, {{"Tcomplex", DType::kComplex128}});
      return Terms{
          Apply("ComplexAbs", {bins}, real),
          Apply("IRFFT", {bins * bins, Int32s({length - 2})}, {{"Treal", DType::kDouble}})};
    };
    EXPECT_TRUE(MatchesDifferences(there_and_back, {Doubles({2, 8})})) << length;
  }
}

TEST(Gradient, NamesAnOpThatHasNone) {
  TestGraph g;
  const Term x = g.Input();
  EXPECT_TRUE(
      Fails(Code::kUnimplemented, "Lgamma", [&] { GradientsOf(Apply("Lgamma", {x}), {x}); }));
  EXPECT_TRUE(Fails(Code::kUnimplemented, "no way", [&] {
    GradientsOf(Apply("PreventGradient", {x}, {{"message", Word("no way")}}), {x});
  }));
  EXPECT_EQ(GradientsOf(Apply("StopGradient", {Apply("Lgamma", {x})}), {x})[0].node, nullptr);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "depends", [&] { GradientsOf(x, {g.Input()}); }));
}

}  // namespace
}  // namespace ab
