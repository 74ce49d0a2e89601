// The ops whose output is a fixed arrangement of their input's elements.
#include "ops/array/literals.h"

namespace ab {
namespace {

constexpr DType kFloat = DType::kFloat;

TEST(Shape, DescribesItsInput) {
  const Tensor x = Iota({2, 3});
  EXPECT_TRUE(Equal(RunOp("Shape", {x}), IntVector({2, 3})));
  EXPECT_TRUE(Equal(RunOpAll("ShapeN", {x, Float(1)})[1], IntVector({})));
  EXPECT_TRUE(Equal(RunOp("Size", {x}), Int(6)));
  EXPECT_TRUE(Equal(RunOp("Rank", {x}), Int(2)));
  EXPECT_EQ(InferShape("Shape", {{kFloat, {kUnknown, 3}}}), (Shape{2}));
  EXPECT_TRUE(Refuses("Ask for int64", "Shape", {Tensor(kFloat, {0, int64_t{1} << 40})}));
}

TEST(Reshape, WorksOutOneSize) {
  EXPECT_TRUE(Equal(RunOp("Reshape", {Iota({2, 3}), IntVector({-1, 2})}), Iota({3, 2})));
  EXPECT_EQ(RunOp("Reshape", {Iota({0, 6}), IntVector({0, -1, 2})}).shape(), (Shape{0, 3, 2}));
  EXPECT_EQ(InferShape("Reshape", {{kFloat}, {DType::kInt32, {3}}}), Shape::OfRank(3));
  EXPECT_TRUE(Refuses("has 6 elements", "Reshape", {Iota({2, 3}), IntVector({4, -1})}));
  EXPECT_TRUE(Refuses("one size may be -1", "Reshape", {Iota({2}), IntVector({-1, -1})}));
}

TEST(Squeeze, UndoesExpandDims) {
  const Tensor expanded = RunOp("ExpandDims", {Iota({1, 3}), Int(-1)});
  EXPECT_EQ(expanded.shape(), (Shape{1, 3, 1}));
  EXPECT_EQ(RunOp("Squeeze", {expanded}).shape(), (Shape{3}));
  EXPECT_EQ(RunOp("Squeeze", {expanded}, {{"squeeze_dims", Ints{-1}}}).shape(), (Shape{1, 3}));
  EXPECT_TRUE(Refuses("must be 1", "Squeeze", {expanded}, {{"squeeze_dims", Ints{1}}}));
}

TEST(Bitcast, CopiesOnlyToAlign) {
  const Tensor x = FloatVector({1, -2});
  const Tensor bytes = RunOp("Bitcast", {x}, {{"type", DType::kUInt8}});
  EXPECT_EQ(bytes.shape(), (Shape{2, 4}));
  EXPECT_EQ(bytes.bytes(), x.bytes());
  EXPECT_TRUE(Equal(RunOp("Bitcast", {bytes}, {{"type", kFloat}}), x));
  EXPECT_TRUE(Refuses("must be 8", "Bitcast", {bytes}, {{"type", DType::kDouble}}));
}

TEST(ShapeArithmetic, FollowsBroadcastsAndConcatenations) {
  const std::vector<Tensor> shapes = {IntVector({2, 1, 3}), IntVector({4, 3})};
  EXPECT_TRUE(Equal(RunOp("BroadcastArgs", shapes), IntVector({2, 4, 3})));
  EXPECT_TRUE(Refuses("cannot broadcast", "BroadcastArgs", {IntVector({-1}), IntVector({3})}));
  EXPECT_TRUE(Equal(RunOp("BroadcastArgs", {IntVector({6, -1}), IntVector({3, 1, 1})}),
                    IntVector({3, 6, -1})));
  const std::vector<Tensor> axes = RunOpAll("BroadcastGradientArgs", shapes);
  EXPECT_TRUE(Equal(axes[0], IntVector({1})));
  EXPECT_TRUE(Equal(axes[1], IntVector({0})));
  EXPECT_TRUE(Equal(RunOpAll("ConcatOffset", {Int(1), IntVector({2, 3}), IntVector({2, 5})})[1],
                    IntVector({0, 3})));
}

TEST(Views, CopyNothing) {
  const Tensor x = Iota({1, 4, 3});
  const auto offset = [&](const Tensor& view) { return view.data<float>() - x.data<float>(); };
  EXPECT_EQ(offset(RunOp("Transpose", {x, IntVector({1, 0, 2})})), 0);
  EXPECT_EQ(offset(RunOp("Tile", {x, IntVector({1, 1, 1})})), 0);
  EXPECT_EQ(offset(RunOp("Pad", {x, Tensor::Zeros(DType::kInt32, {3, 2})})), 0);
  EXPECT_EQ(offset(RunOp("Pack", {x})), 0);
  EXPECT_EQ(offset(RunOp("ConcatV2", {Iota({0, 4, 3}), x, Int(0)})), 0);
  EXPECT_EQ(offset(RunOp("Slice", {x, IntVector({0, 1, 0}), IntVector({1, 2, -1})})), 3);
  EXPECT_EQ(
      offset(RunOp("StridedSlice", {x, IntVector({0, -1}), IntVector({1, 4}), IntVector({1, 1})})),
      9);
  EXPECT_EQ(offset(RunOpAll("Split", {Int(1), x}, {{"num_split", 2}})[1]), 6);
  EXPECT_EQ(offset(RunOpAll("Unpack", {x}, {{"num", 4}, {"axis", 1}})[2]), 6);
  EXPECT_NE(RunOp("DeepCopy", {x}).bytes(), x.bytes());
}

TEST(Transpose, PermutesAxes) {
  EXPECT_TRUE(Equal(RunOp("Transpose", {Iota({2, 3}), IntVector({1, 0})}),
                    FloatArray({3, 2}, {0, 3, 1, 4, 2, 5})));
  EXPECT_TRUE(Equal(RunOp("ConjugateTranspose",
                          {Tensor::Of<Complex64>({1, 2}, {{1, 2}, {3, -4}}), IntVector({1, 0})}),
                    Tensor::Of<Complex64>({2, 1}, {{1, -2}, {3, 4}})));
  EXPECT_EQ(InferShape("Transpose", {{kFloat, {kUnknown, 3}}, Known(IntVector({1, 0}))}),
            (Shape{3, kUnknown}));
  EXPECT_TRUE(Refuses("twice", "Transpose", {Iota({2, 3}), IntVector({0, 0})}));
}

TEST(Reverse, TakesAxesOrFlagsOrLengths) {
  const Tensor x = Iota({2, 3});
  EXPECT_TRUE(
      Equal(RunOp("ReverseV2", {x, IntVector({-1})}), FloatArray({2, 3}, {2, 1, 0, 5, 4, 3})));
  EXPECT_TRUE(Equal(RunOp("Reverse", {x, Tensor::Vector<bool>({true, false})}),
                    FloatArray({2, 3}, {3, 4, 5, 0, 1, 2})));
  EXPECT_TRUE(Equal(RunOp("ReverseSequence", {x, IntVector({2, 0})}, {{"seq_dim", 1}}),
                    FloatArray({2, 3}, {1, 0, 2, 3, 4, 5})));
  EXPECT_TRUE(
      Refuses("not in [0, 3]", "ReverseSequence", {x, IntVector({4, 0})}, {{"seq_dim", 1}}));
}

TEST(Roll, AddsUpTheShiftsOfAnAxis) {
  EXPECT_TRUE(Equal(RunOp("Roll", {Iota({2, 3}), IntVector({1, -4, 2}), IntVector({0, 1, -1})}),
                    FloatArray({2, 3}, {5, 3, 4, 2, 0, 1})));
}

TEST(Tile, RepeatsAnyType) {
  EXPECT_TRUE(Equal(RunOp("Tile", {Tensor::Vector<String>({"a", "b"}), IntVector({2})}),
                    Tensor::Vector<String>({"a", "b", "a", "b"})));
  EXPECT_TRUE(Refuses("overflows", "Tile", {Iota({4}), Tensor::Vector<int64_t>({INT64_MAX})}));
}

TEST(BroadcastTo, RepeatsSingleAxes) {
  EXPECT_TRUE(Equal(RunOp("BroadcastTo", {Iota({2, 1}), IntVector({1, 2, 2})}),
                    FloatArray({1, 2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(Refuses("3 must be 1 or 2", "BroadcastTo", {Iota({3}), IntVector({2})}));
}

TEST(SpaceToDepth, IsUndoneByDepthToSpaceInEachFormat) {
  EXPECT_TRUE(Equal(RunOp("SpaceToDepth", {Iota({1, 2, 4, 1})}, {{"block_size", 2}}),
                    FloatArray({1, 1, 2, 4}, {0, 1, 4, 5, 2, 3, 6, 7})));
  for (const std::string format : {"NHWC", "NCHW", "NCHW_VECT_C"}) {
    const Attrs attrs = {{"block_size", 3}, {"data_format", format}};
    const Tensor x = Iota(format.size() == 4 ? Shape{2, 3, 6, 3} : Shape{2, 3, 6, 3, 4});
    EXPECT_TRUE(Equal(RunOp("DepthToSpace", {RunOp("SpaceToDepth", {x}, attrs)}, attrs), x));
  }
}

TEST(SpaceToBatch, PadsAndIsUndoneByBatchToSpace) {
  EXPECT_TRUE(Equal(RunOp("SpaceToBatchND", {FloatArray({1, 3}, {1, 2, 3}), IntVector({2}),
                                             IntArray({1, 2}, {1, 0})}),
                    FloatArray({2, 2}, {0, 2, 1, 3})));
  const Tensor x = Iota({2, 9, 4, 3});
  const Tensor margins = IntArray({2, 2}, {2, 1, 1, 3});
  const Tensor blocked = RunOp("SpaceToBatchND", {x, IntVector({4, 4}), margins});
  EXPECT_TRUE(Equal(RunOp("SpaceToBatch", {x, margins}, {{"block_size", 4}}), blocked));
  EXPECT_TRUE(Equal(RunOp("BatchToSpaceND", {blocked, IntVector({4, 4}), margins}), x));
  EXPECT_TRUE(Equal(RunOp("BatchToSpace", {blocked, margins}, {{"block_size", 4}}), x));
  EXPECT_TRUE(Refuses("multiple of 5", "SpaceToBatch", {x, margins}, {{"block_size", 5}}));
}

TEST(Slice, StaysInside) {
  EXPECT_TRUE(Equal(RunOp("Slice", {Iota({2, 3}), IntVector({0, 1}), IntVector({-1, 1})}),
                    FloatArray({2, 1}, {1, 4})));
  EXPECT_TRUE(
      Refuses("does not lie inside [3]", "Slice", {Iota({3}), IntVector({2}), IntVector({2})}));
}

TEST(StridedSlice, ReadsLikePython) {
  // x[..., None, ::-2] and x[-1].
  const Attrs masks = {
      {"ellipsis_mask", 1}, {"new_axis_mask", 2}, {"begin_mask", 4}, {"end_mask", 4}};
  const Tensor zeros = IntVector({0, 0, 0});
  EXPECT_TRUE(
      Equal(RunOp("StridedSlice", {Iota({2, 3}), zeros, zeros, IntVector({1, 1, -2})}, masks),
            FloatArray({2, 1, 2}, {2, 0, 5, 3})));
  const Attrs shrink = {{"shrink_axis_mask", 1}};
  const Tensor one = IntVector({1});
  EXPECT_TRUE(
      Equal(RunOp("StridedSlice", {Iota({3}), IntVector({-1}), one, one}, shrink), Float(2)));
  EXPECT_TRUE(Refuses("out of range", "StridedSlice", {Iota({1}), one, one, one}, shrink));
  const Fact unknown = {DType::kInt32, {1}};
  EXPECT_EQ(InferShape("StridedSlice", {{kFloat, {5, 3}}, unknown, unknown, unknown}, shrink),
            (Shape{3}));
}

TEST(StridedSlice, SurvivesExtremeBounds) {
  const auto bound = [](int64_t value) { return Tensor::Vector<int64_t>({value}); };
  EXPECT_TRUE(Equal(
      RunOp("StridedSlice", {Iota({3, 2}), bound(INT64_MAX), bound(INT64_MIN), bound(INT64_MIN)}),
      FloatArray({1, 2}, {4, 5})));
}

TEST(StridedSlice, CanBeWritten) {
  const Tensor begin = IntVector({1});
  const Tensor end = IntVector({4});
  const Tensor step = IntVector({2});
  EXPECT_TRUE(Equal(RunOp("StridedSliceGrad", {end, begin, end, step, FloatVector({7, 8})}),
                    FloatVector({0, 7, 0, 8})));
  const Tensor x = Iota({4});
  EXPECT_TRUE(Equal(RunOp("TensorStridedSliceUpdate", {x, begin, end, step, Float(9)}),
                    FloatVector({0, 9, 2, 9})));
  EXPECT_TRUE(Equal(x, Iota({4})));
  EXPECT_TRUE(Refuses("cannot broadcast", "TensorStridedSliceUpdate", {x, begin, end, step, x}));
}

TEST(Concat, IsUndoneBySplit) {
  const Tensor a = Iota({2, 1});
  const Tensor b = Iota({2, 2});
  const Tensor joined = FloatArray({2, 3}, {0, 0, 1, 1, 2, 3});
  EXPECT_TRUE(Equal(RunOp("ConcatV2", {a, b, Int(-1)}), joined));
  EXPECT_TRUE(Equal(RunOp("Concat", {Int(1), a, b}), joined));
  EXPECT_TRUE(
      Equal(RunOpAll("SplitV", {joined, IntVector({1, -1}), Int(1)}, {{"num_split", 2}})[1], b));
  EXPECT_TRUE(Equal(RunOp("Split", {Int(1), joined}, {{"num_split", 3}}), a));
  EXPECT_EQ(InferShape("ConcatV2", {{kFloat}, {kFloat, {2, 3}}, Known(Int(0))}),
            (Shape{kUnknown, 3}));
  EXPECT_TRUE(Refuses("may differ only on axis 0", "ConcatV2", {a, b, Int(0)}));
  EXPECT_TRUE(
      Refuses("do not add up", "SplitV", {joined, IntVector({1, 1}), Int(1)}, {{"num_split", 2}}));
}

TEST(Pack, IsUndoneByUnpack) {
  const Tensor packed =
      RunOp("Pack", {FloatVector({0, 2, 4}), FloatVector({1, 3, 5})}, {{"axis", -1}});
  EXPECT_TRUE(Equal(packed, Iota({3, 2})));
  EXPECT_TRUE(
      Equal(RunOpAll("Unpack", {packed}, {{"num", 2}, {"axis", 1}})[1], FloatVector({1, 3, 5})));
  EXPECT_TRUE(Refuses("into 2 tensors", "Unpack", {packed}, {{"num", 2}}));
}

TEST(Pad, FillsEveryBorder) {
  const Tensor x = FloatArray({1, 2}, {1, 2});
  const Tensor paddings = IntArray({2, 2}, {1, 0, 1, 1});
  EXPECT_TRUE(Equal(RunOp("Pad", {x, paddings}), FloatArray({2, 4}, {0, 0, 0, 0, 0, 1, 2, 0})));
  EXPECT_TRUE(
      Equal(RunOp("PadV2", {x, paddings, Float(9)}), FloatArray({2, 4}, {9, 9, 9, 9, 9, 1, 2, 9})));
  EXPECT_TRUE(Refuses("negative", "Pad", {Iota({2}), IntArray({1, 2}, {-1, 0})}));
}

TEST(MirrorPad, MirrorsCornersToo) {
  const Tensor paddings = IntArray({2, 2}, {1, 0, 0, 1});
  const Attrs reflect = {{"mode", std::string("REFLECT")}};
  const Attrs symmetric = {{"mode", std::string("SYMMETRIC")}};
  EXPECT_TRUE(Equal(RunOp("MirrorPad", {Iota({2, 2}), paddings}, reflect),
                    FloatArray({3, 3}, {2, 3, 2, 0, 1, 0, 2, 3, 2})));
  EXPECT_TRUE(Equal(RunOp("MirrorPad", {Iota({2, 2}), paddings}, symmetric),
                    FloatArray({3, 3}, {0, 1, 1, 0, 1, 1, 2, 3, 3})));
  EXPECT_TRUE(Equal(RunOp("MirrorPadGrad", {Iota({3, 3}), paddings}, reflect),
                    FloatArray({2, 2}, {8, 4, 16, 8})));
  EXPECT_TRUE(Refuses("the most is 0", "MirrorPad", {Iota({1, 2}), paddings}, reflect));
}

TEST(Diag, IsUndoneByDiagPart) {
  const Tensor diagonal = FloatVector({1, 2});
  const Tensor matrix = FloatArray({2, 2}, {1, 0, 0, 2});
  for (const std::string family : {"Diag", "MatrixDiag"}) {
    EXPECT_TRUE(Equal(RunOp(family, {diagonal}), matrix));
    EXPECT_TRUE(Equal(RunOp(family + "Part", {matrix}), diagonal));
  }
  EXPECT_TRUE(Equal(RunOp("MatrixSetDiag", {Tensor::Zeros(kFloat, {2, 2}), diagonal}), matrix));
}

TEST(MatrixDiag, AlignsShortDiagonalsByVersion) {
  const Tensor matrix = FloatArray({3, 3}, {0, 1, 9, 3, 4, 5, 9, 7, 8});
  const Tensor k = IntVector({-1, 1});
  const std::pair<std::string, Tensor> versions[] = {
      {"V2", FloatArray({3, 3}, {1, 5, 9, 0, 4, 8, 3, 7, 9})},
      {"V3", FloatArray({3, 3}, {9, 1, 5, 0, 4, 8, 3, 7, 9})}};
  const Tensor nines = RunOp("Fill", {IntVector({3, 3}), Float(9)});
  for (const auto& [version, packed] : versions) {
    EXPECT_TRUE(Equal(RunOp("MatrixDiagPart" + version, {Iota({3, 3}), k, Float(9)}), packed));
    EXPECT_TRUE(
        Equal(RunOp("MatrixDiag" + version, {packed, k, Int(-1), Int(-1), Float(9)}), matrix));
    EXPECT_TRUE(Equal(RunOp("MatrixSetDiag" + version, {nines, packed, k}), matrix));
  }
  EXPECT_TRUE(Refuses("no diagonal 3", "MatrixDiagPartV3", {matrix, Int(3), Float(0)}));
}

TEST(MatrixBandPart, KeepsAWholeSideForANegativeCount) {
  EXPECT_TRUE(Equal(RunOp("MatrixBandPart", {Iota({3, 2}), Int(-1), Int(0)}),
                    FloatArray({3, 2}, {0, 0, 2, 3, 4, 5})));
  EXPECT_TRUE(Refuses("no band", "MatrixBandPart", {Iota({3, 2}), Int(0), Int(3)}));
}

}  // namespace
}  // namespace ab
