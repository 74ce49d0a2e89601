#include "capi/fixture.h"
#include "capi/plugin/define.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;
using ShapeHandle = capi_test::Owned<TF_ShapeHandle, TF_DeleteShapeHandle>;

class OpBuilder : public capi_test::Fixture {
 protected:
  // Defines an op of one input and one output, and adds it to the graph.
  TF_Output Infer(const char* name, const Shape& input,
                  void (*infer)(TF_ShapeInferenceContext*, TF_Status*)) {
    TF_OpDefinitionBuilder* op = DescribeOp(name, {"x: T"}, {"y: T"}, {"T: type"});
    TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer);
    Call(TF_RegisterOpDefinition, op);
    return Add(graph_, name, "y", {Placeholder(graph_, "x", input)});
  }

  static ShapeHandle InputOf(TF_ShapeInferenceContext* context) {
    ShapeHandle input(TF_NewShapeHandle());
    Call(TF_ShapeInferenceContextGetInput, context, 0, input.get());
    return input;
  }
};

TEST_F(OpBuilder, PutsItsFlagsInTheOpDef) {
  for (const auto& [name, set, field] :
       {std::tuple("Aggregate", &TF_OpDefinitionBuilderSetIsAggregate, 16),
        std::tuple("Stateful", &TF_OpDefinitionBuilderSetIsStateful, 17),
        std::tuple("Commutative", &TF_OpDefinitionBuilderSetIsCommutative, 18),
        std::tuple("Uninitialized", &TF_OpDefinitionBuilderSetAllowsUninitializedInput, 19)}) {
    for (const bool value : {false, true}) {
      const std::string op = std::string(value ? "Is" : "IsNot") + name + "Flagged";
      TF_OpDefinitionBuilder* builder = DescribeOp(op.c_str(), {}, {});
      set(builder, !value);
      set(builder, value);
      Call(TF_RegisterOpDefinition, builder);
      EXPECT_EQ(detail::CallForText(TF_GraphGetOpDef, graph_.get(), op.c_str()),
                proto::Bytes(1, op) + (value ? proto::Int(field, 1) : ""));
    }
  }
}

TEST_F(OpBuilder, PutsADeprecationInTheOpDef) {
  TF_OpDefinitionBuilder* builder = DescribeOp("Outdated", {}, {});
  TF_OpDefinitionBuilderDeprecated(builder, 9000, "Use NoOp");
  Call(TF_RegisterOpDefinition, builder);
  EXPECT_EQ(detail::CallForText(TF_GraphGetOpDef, graph_.get(), "Outdated"),
            proto::Bytes(1, "Outdated") +
                proto::Bytes(8, proto::Int(1, 9000) + proto::Bytes(2, "Use NoOp")));
}

TEST_F(OpBuilder, RegistersNothingIfItIsDeleted) {
  TF_DeleteOpDefinitionBuilder(DescribeOp("NeverRegistered", {}, {}));
  Add(graph_, "NeverRegistered", "node");
  EXPECT_TRUE(Is(TF_NOT_FOUND, "NeverRegistered"));
}

TEST_F(OpBuilder, AShapeFunctionSeesItsInputsAndAttributes) {
  const TF_Output y = Infer("Inspect", {2, -1, 5}, [](auto* context, TF_Status* status) {
    EXPECT_EQ(TF_ShapeInferenceContextNumInputs(context), 1);
    TF_DataType type{};
    Call(TF_ShapeInferenceContext_GetAttrType, context, "T", &type);
    EXPECT_EQ(type, TF_FLOAT);
    const ShapeHandle input = InputOf(context);
    EXPECT_EQ(TF_ShapeInferenceContextRank(context, input), 3);
    EXPECT_EQ(TF_ShapeInferenceContextRankKnown(context, input), 1);
    EXPECT_EQ(TF_ShapeInferenceContextRankKnown(context, ShapeHandle(TF_NewShapeHandle())), 0);
    const capi_test::Owned<TF_DimensionHandle, TF_DeleteDimensionHandle> dim(
        TF_NewDimensionHandle());
    for (const auto& [axis, size] : {std::pair(0, 2), {1, -1}, {-1, 5}, {3, -1}}) {
      TF_ShapeInferenceContextDim(context, input, axis, dim);
      EXPECT_EQ(TF_DimensionHandleValue(dim), size);
      EXPECT_EQ(TF_DimensionHandleValueKnown(dim), size >= 0 ? 1 : 0);
    }
    TF_ShapeInferenceContextSetOutput(context, 0,
                                      ShapeHandle(TF_ShapeInferenceContextScalar(context)), status);
  });
  EXPECT_EQ(Call(TF_GraphGetTensorNumDims, graph_.get(), y), 0);
}

TEST_F(OpBuilder, AShapeFunctionCutsAndJoinsShapes) {
  const TF_Output y = Infer("Rearrange", {2, -1, 5, 6}, [](auto* context, TF_Status* status) {
    const ShapeHandle middle(TF_NewShapeHandle()), joined(TF_NewShapeHandle());
    TF_ShapeInferenceContextSubshape(context, InputOf(context), 1, -1, middle, status);
    const ShapeHandle seven(TF_ShapeInferenceContextVectorFromSize(context, 7));
    TF_ShapeInferenceContextConcatenateShapes(context, middle, seven, joined, status);
    TF_ShapeInferenceContextSetOutput(context, 0, joined, status);
  });
  EXPECT_EQ(ShapeOf(y), (Shape{-1, 5, 7}));
}

TEST_F(OpBuilder, AShapeFunctionBoundsTheRank) {
  const TF_Output y = Infer("MatrixOrCube", {2, 3}, [](auto* context, TF_Status* status) {
    const ShapeHandle high(TF_NewShapeHandle()), bounded(TF_NewShapeHandle());
    TF_ShapeInferenceContextWithRankAtLeast(context, InputOf(context), 2, high, status);
    if (TF_GetCode(status) == TF_OK)
      TF_ShapeInferenceContextWithRankAtMost(context, high, 3, bounded, status);
    if (TF_GetCode(status) == TF_OK) TF_ShapeInferenceContextSetOutput(context, 0, bounded, status);
  });
  EXPECT_EQ(ShapeOf(y), (Shape{2, 3}));
  Add(graph_, "MatrixOrCube", "low", {Placeholder(graph_, "vector", {2})});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "at least 2"));
  Add(graph_, "MatrixOrCube", "high", {Placeholder(graph_, "images", {1, 2, 3, 4})});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "at most 3"));
}

TEST_F(OpBuilder, AShapeFunctionMayTakeBackWhatItHasSaid) {
  const TF_Output y = Infer("Unsure", {2}, [](auto* context, TF_Status* status) {
    TF_ShapeInferenceContextSetOutput(context, 0, InputOf(context), status);
    TF_ShapeInferenceContextSetUnknownShape(context, status);
  });
  EXPECT_EQ(Call(TF_GraphGetTensorNumDims, graph_.get(), y), -1);
}

TEST_F(OpBuilder, AShapeFunctionGivesAnUnknownShapeItsRank) {
  const TF_Output y = Infer("AnyMatrix", {}, [](auto* context, TF_Status* status) {
    const ShapeHandle matrix(TF_NewShapeHandle());
    TF_ShapeInferenceContextWithRank(context, ShapeHandle(TF_NewShapeHandle()), 2, matrix, status);
    TF_ShapeInferenceContextSetOutput(context, 0, matrix, status);
  });
  EXPECT_EQ(ShapeOf(y), (Shape{-1, -1}));
}

}  // namespace
}  // namespace anabranch
