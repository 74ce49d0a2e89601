#include "framework/prepared.h"
#include "ops/array/literals.h"

namespace ab {
namespace {

constexpr DType kFloat = DType::kFloat;

Tensor Handle(const char* op, const std::string& name) {
  return RunOp(op, {}, {{"dtype", kFloat}, {"shape", Shape{2}}, {"shared_name", name}});
}

// Runs an op whose first input is a reference, which no tensor's type can say.
Tensor RunOnReference(std::string_view op, std::vector<Tensor> inputs, Attrs attrs = {}) {
  attrs.Set(op == "IsVariableInitialized" ? "dtype" : "T", kFloat);
  return RunOnce(Instantiate(GetOp(op), std::move(attrs)), std::move(inputs))[0];
}

TEST(VarHandleOp, FindsANamedVariableAgain) {
  EXPECT_TRUE(Identical(Handle("VarHandleOp", "v"), Handle("VarHandleOp", "v")));
  EXPECT_FALSE(Identical(Handle("VarHandleOp", "v"), Handle("VarHandleOp", "w")));
  EXPECT_FALSE(Identical(Handle("VarHandleOp", ""), Handle("VarHandleOp", "")));
}

TEST(Variable, HasAValueFromAssignmentToDestruction) {
  const Tensor v = Handle("VarHandleOp", "v");
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "'v' has no value", [&] { ValueOf(v); }));
  RunOp("AssignVariableOp", {v, Iota({2})});
  RunOp("DisableCopyOnRead", {v});
  EXPECT_TRUE(RunOp("VarIsInitializedOp", {v}).scalar<bool>());
  EXPECT_TRUE(Equal(RunOp("VariableShape", {v}), IntVector({2})));
  RunOp("DestroyResourceOp", {v});
  EXPECT_FALSE(RunOp("VarIsInitializedOp", {v}).scalar<bool>());
  EXPECT_TRUE(Fails(Code::kNotFound, "no value", [&] {
    RunOp("DestroyResourceOp", {v}, {{"ignore_lookup_error", false}});
  }));
}

TEST(Variable, LeavesEarlierReadsAlone) {
  const Tensor v = VariableWith(FloatVector({1, 2}));
  const Tensor before = ValueOf(v);
  RunOp("AssignAddVariableOp", {v, FloatVector({10, 20})});
  RunOp("AssignSubVariableOp", {v, FloatVector({1, 1})});
  EXPECT_TRUE(Equal(before, FloatVector({1, 2})));
  EXPECT_TRUE(Equal(ValueOf(v), FloatVector({10, 21})));
}

TEST(Variable, RefusesOtherTypesAndShapes) {
  const Tensor v = VariableWith(Iota({2}));
  EXPECT_TRUE(Refuses("holds float, not int32", "AssignVariableOp", {v, IntVector({1, 2})}));
  EXPECT_TRUE(Refuses("must be equal", "AssignAddVariableOp", {v, Iota({3})}));
  EXPECT_TRUE(
      Refuses("validate_shape", "AssignVariableOp", {v, Iota({3})}, {{"validate_shape", true}}));
  RunOp("AssignVariableOp", {v, Iota({3})});
  EXPECT_EQ(ValueOf(v).shape(), (Shape{3}));
}

TEST(Variable, WrapsIntegers) {
  const Tensor v = VariableWith(IntVector({INT32_MAX}));
  RunOp("AssignAddVariableOp", {v, IntVector({1})});
  RunOp("ResourceScatterDiv", {v, Int(0), Int(-1)});
  EXPECT_TRUE(Equal(ValueOf(v, DType::kInt32), IntVector({INT32_MIN})));
  EXPECT_TRUE(Refuses("division by zero", "ResourceScatterDiv", {v, Int(0), Int(0)}));
}

TEST(ResourceGather, TakesItsShapeFromTheVariable) {
  const Tensor v = VariableWith(Iota({3, 2}));
  const Attrs attrs = {{"dtype", kFloat}};
  EXPECT_TRUE(Equal(RunOp("ResourceGather", {v, IntVector({2, 0})}, attrs),
                    FloatArray({2, 2}, {4, 5, 0, 1})));
  EXPECT_TRUE(Equal(RunOp("ResourceGatherNd", {v, IntVector({2, 1})}, attrs), Float(5)));
  EXPECT_TRUE(Refuses("not in [0, 3)", "ResourceGather", {v, Int(3)}, attrs));
  const Fact handle = {
      DType::kResource, {}, {}, std::make_shared<const Contents>(Contents{kFloat, {3, 2}})};
  EXPECT_EQ(InferShape("ResourceGather", {handle, {DType::kInt32, {7}}}, attrs), (Shape{7, 2}));
}

TEST(ResourceScatter, CombinesRowsInOrder) {
  const std::pair<std::string, float> results[] = {
      {"Add", 14}, {"Sub", -6}, {"Mul", 64}, {"Div", 0.25}, {"Max", 8}, {"Min", 2}, {"Update", 2}};
  for (const auto& [kind, result] : results) {
    std::vector<std::string> ops = {"ResourceScatter" + kind};
    if (kind != "Mul" && kind != "Div") ops.push_back("ResourceScatterNd" + kind);
    for (const std::string& op : ops) {
      const Tensor v = VariableWith(FloatVector({4, 4}));
      RunOp(op, {v, IntVector({1, 1}), FloatVector({8, 2})});
      EXPECT_TRUE(Equal(ValueOf(v), FloatVector({4, result}))) << op;
    }
  }
}

TEST(ResourceScatter, ChangesNothingIfAnIndexIsBad) {
  const Tensor v = VariableWith(Iota({2, 2}));
  EXPECT_TRUE(Refuses("not in [0, 2)", "ResourceScatterUpdate", {v, IntVector({0, 2}), Float(9)}));
  RunOp("ResourceScatterUpdate", {v, IntVector({1}), Float(9)});
  EXPECT_TRUE(Equal(ValueOf(v), FloatArray({2, 2}, {0, 1, 9, 9})));
}

TEST(ResourceStridedSliceAssign, WritesTheSlice) {
  const Tensor v = VariableWith(Iota({3}));
  RunOp("ResourceStridedSliceAssign",
        {v, IntVector({2}), IntVector({0}), IntVector({-1}), FloatVector({7, 8})});
  EXPECT_TRUE(Equal(ValueOf(v), FloatVector({0, 8, 7})));
}

TEST(Reference, IsPassedOnByEachWriter) {
  const Tensor v = Handle("VariableV2", "v");
  EXPECT_TRUE(Identical(Handle("Variable", "v"), v));
  EXPECT_FALSE(RunOnReference("IsVariableInitialized", {v}).scalar<bool>());
  const Attrs indexed = {{"Tindices", DType::kInt32}};
  Tensor ref = RunOnReference("Assign", {v, FloatVector({1, 2})});
  ref = RunOnReference("ScatterUpdate", {ref, Int(0), Float(5)}, indexed);
  ref = RunOnReference("AssignAdd", {ref, FloatVector({10, 20})});
  ref = RunOnReference("AssignSub", {ref, FloatVector({1, 1})});
  ref = RunOnReference("ScatterAdd", {ref, Int(1), Float(100)}, indexed);
  ref = RunOnReference("ScatterSub", {ref, Int(0), Float(100)}, indexed);
  ref = RunOnReference("ScatterMul", {ref, Int(1), Float(2)}, indexed);
  ref = RunOnReference("ScatterDiv", {ref, Int(0), Float(2)}, indexed);
  EXPECT_TRUE(Identical(ref, v));
  EXPECT_TRUE(Equal(ValueOf(v), FloatVector({-43, 242})));
}

}  // namespace
}  // namespace ab
