#include <cmath>

#include "capi/fixture.h"
#include "capi/proto.h"

namespace capi_test {
namespace {

using Edits = Fixture;

TEST_F(Edits, AddAndRemoveControlInputs) {
  const TF_Output y = Add(graph_, "Neg", "y", {Constant(graph_, "one", 1)});
  TF_Operation* check =
      Add(graph_, "CheckNumerics", "check", {Constant(graph_, "nan", NAN)}, [](auto* d) {
        TF_SetAttrString(d, "message", "it has run", 10);
      }).oper;
  TF_AddOperationControlInput(graph_, y.oper, check);
  EXPECT_EQ(TF_OperationNumControlInputs(y.oper), 1);
  EXPECT_EQ(TF_OperationNumControlOutputs(check), 1);
  TF_Operation* input = nullptr;
  EXPECT_EQ(TF_OperationGetControlInputs(y.oper, &input, 1), 1);
  EXPECT_EQ(input, check);
  Fetch(y);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "it has run"));

  TF_RemoveAllControlInputs(graph_, y.oper);
  EXPECT_EQ(TF_OperationNumControlInputs(y.oper), 0);
  EXPECT_EQ(TF_OperationNumControlOutputs(check), 0);
  EXPECT_EQ(Fetch(y), Floats{-1});
}

TEST_F(Edits, SetAnAttributeAndClearItToItsDefault) {
  const TF_Output y = Add(graph_, "LeakyRelu", "y", {Constant(graph_, "x", -10)});
  const std::string half = proto::Varint(4 << 3 | 5) + proto::Packed<float>({0.5});
  TF_SetAttr(graph_, y.oper, "alpha", Buffer(TF_NewBufferFromString(half.data(), half.size())),
             status_);
  EXPECT_EQ(Fetch(y), Floats{-5});
  TF_ClearAttr(graph_, y.oper, "alpha", status_);
  EXPECT_EQ(Fetch(y), Floats{-2});
}

TEST_F(Edits, SetTheDeviceAndTheFullType) {
  TF_Operation* node = Add(graph_, "NoOp", "node").oper;
  TF_SetRequestedDevice(graph_, node, "/device:CPU:0");
  const std::string type = proto::Int(1, 3);  // TFT_PRODUCT
  TF_SetFullType(graph_, node, Buffer(TF_NewBufferFromString(type.data(), type.size())));
  EXPECT_EQ(Filled(TF_OperationToNodeDef, node), proto::Bytes(1, "node") + proto::Bytes(2, "NoOp") +
                                                     proto::Bytes(4, "/device:CPU:0") +
                                                     proto::Bytes(7, type));
}

TEST_F(Edits, GiveALoopAnotherInput) {
  const TF_Output x = Placeholder(graph_, "x"), more = Placeholder(graph_, "more");
  TF_Operation* loop = Add(graph_, "While", "loop", {}, [&](auto* d) {
                         TF_AddInputList(d, &x, 1);
                         for (const char* part : {"cond", "body"})
                           TF_SetAttrFuncName(d, part, part, 4);
                       }).oper;
  ASSERT_TRUE(Is(TF_OK));
  TF_AddWhileInputHack(graph_, more, loop, status_);
  EXPECT_EQ(TF_OperationInput({loop, 1}).oper, more.oper);
  EXPECT_EQ(TF_OperationNumOutputs(loop), 2);
  TF_AddWhileInputHack(graph_, more, x.oper, status_);
  EXPECT_TRUE(Is(TF_INTERNAL, "only a While"));
}

TEST_F(Edits, ShapesAreCheckedWhetherOrNotTheirFunctionsAreRequired) {
  TF_SetRequireShapeInferenceFns(graph_, false);
  const TF_Output x = Placeholder(graph_, "x", {2, 3});
  Add(graph_, "MatMul", "y", {x, x});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "[2,3]"));
}

}  // namespace
}  // namespace capi_test
