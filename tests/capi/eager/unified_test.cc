#include "api/helpers.h"
#include "capi/proto.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;
using AbstractTensor = Owned<TF_AbstractTensor, TF_DeleteAbstractTensor>;

AbstractTensor ExecuteAbstractly(TF_ExecutionContext* context, const char* type,
                                 const std::vector<TF_AbstractTensor*>& inputs) {
  const Owned<TF_AbstractOp, TF_DeleteAbstractOp> op(TF_NewAbstractOp(context));
  const Owned<TF_OutputList, TF_DeleteOutputList> outputs(TF_NewOutputList());
  Call(TF_AbstractOpSetOpType, op.get(), type);
  Call(TF_ExecuteOperation, op.get(), static_cast<int>(inputs.size()), inputs.data(),
       outputs.get());
  return AbstractTensor(TF_OutputListGet(outputs.get(), 0));
}

AbstractTensor SquarePlusItself(TF_ExecutionContext* context, TF_AbstractTensor* x) {
  return ExecuteAbstractly(context, "AddN", {ExecuteAbstractly(context, "Mul", {x, x}).get(), x});
}

TEST(Unified, TheSameCallsRunOrTrace) {
  TF_ExecutionContext* tracing = Call(TF_CreateFunction, "f");
  const AbstractTensor parameter(
      Call(TF_AddFunctionParameter, tracing, TF_FLOAT, TF_Shape{-1, nullptr}));
  const AbstractTensor traced = SquarePlusItself(tracing, parameter.get());
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "no value",
                    [&] { Call(TF_AbstractTensorGetEagerTensor, traced.get()); }));
  const Owned<TF_OutputList, TF_DeleteOutputList> outputs(TF_NewOutputList());
  Call(TF_OutputListPushBack, outputs.get(), traced.get());
  const Owned<TF_AbstractFunction, TF_DeleteAbstractFunction> function(
      Call(TF_FinalizeFunction, tracing, outputs.get()));

  const Owned<TF_ExecutionContext, TF_DeleteExecutionContext> eager(
      Call(TF_NewEagerExecutionContext, nullptr));
  Call(TF_ExecutionContextRegisterFunction, eager.get(), function.get());
  const AbstractTensor x(
      Call(TF_CreateAbstractTensorFromEagerTensor, Call(TFE_NewTensorHandle, Vector({3}).get())));
  for (const AbstractTensor& y :
       {SquarePlusItself(eager.get(), x.get()), ExecuteAbstractly(eager.get(), "f", {x.get()})})
    EXPECT_EQ(Values(Tensor(
                  Call(TFE_TensorHandleResolve, Call(TF_AbstractTensorGetEagerTensor, y.get())))),
              Floats{12});
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "traced",
                    [&] { SquarePlusItself(eager.get(), parameter.get()); }));
}

TEST(Unified, ATracedOpKeepsItsNameAndAttributes) {
  Call(TF_SetTracingImplementation, "graphdef");
  TF_ExecutionContext* tracing = Call(TF_CreateFunction, "to_int");
  const AbstractTensor parameter(
      Call(TF_AddFunctionParameter, tracing, TF_FLOAT, TF_Shape{-1, nullptr}));
  const Owned<TF_OutputList, TF_DeleteOutputList> outputs(TF_NewOutputList());
  {
    const Owned<TF_AbstractOp, TF_DeleteAbstractOp> op(TF_NewAbstractOp(tracing));
    const auto name = [&] { Call(TF_AbstractOpSetOpName, op.get(), "truncated"); };
    EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "type before its name", name));
    Call(TF_AbstractOpSetOpType, op.get(), "Cast");
    name();
    Call(TF_AbstractOpSetAttrType, op.get(), "DstT", TF_INT32);
    TF_AbstractTensor* input = parameter.get();
    Call(TF_ExecuteOperation, op.get(), 1, &input, outputs.get());
  }
  const AbstractTensor traced(TF_OutputListGet(outputs.get(), 0));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "not eager",
                    [&] { Call(TF_ExecutionContextGetTFEContext, tracing); }));
  const Owned<TF_AbstractFunction, TF_DeleteAbstractFunction> function(
      Call(TF_FinalizeFunction, tracing, outputs.get()));

  const Owned<TF_ExecutionContext, TF_DeleteExecutionContext> eager(
      Call(TF_NewEagerExecutionContext, nullptr));
  Call(TF_ExecutionContextRegisterFunction, eager.get(), function.get());
  const std::string definition = detail::CallForText(
      TFE_ContextGetFunctionDef, Call(TF_ExecutionContextGetTFEContext, eager.get()), "to_int");
  // The function's output takes the name, so the node has a suffix.
  EXPECT_TRUE(proto::Has(definition, proto::Bytes(1, "truncated_0") + proto::Bytes(2, "Cast")));
  EXPECT_TRUE(proto::Has(definition, proto::Attr(5, "DstT", proto::Int(6, TF_INT32))));
}

TEST(Unified, RefusesAnUnknownWayOfTracing) {
  EXPECT_TRUE(
      Fails(TF_INVALID_ARGUMENT, "'tape'", [] { Call(TF_SetTracingImplementation, "tape"); }));
}

TEST(Unified, AnOutputListHasTheLengthThatItIsGiven) {
  const Owned<TF_OutputList, TF_DeleteOutputList> list(TF_NewOutputList());
  EXPECT_EQ(TF_OutputListNumOutputs(list.get()), 0);
  Call(TF_OutputListSetNumOutputs, list.get(), 3);
  EXPECT_TRUE(
      Fails(TF_INVALID_ARGUMENT, "-1", [&] { Call(TF_OutputListSetNumOutputs, list.get(), -1); }));
  EXPECT_EQ(TF_OutputListNumOutputs(list.get()), 3);
}

}  // namespace
}  // namespace anabranch
