#include "capi/fixture.h"
#include "capi/plugin/define.h"

namespace anabranch {
namespace {

using detail::Call;
using KernelVariables = capi_test::Fixture;

// Calls a function of the context, whose error becomes the kernel's.
template <class F, class... Args>
void CallOrFail(F function, TF_OpKernelContext* context, Args... args) {
  const detail::Owned<TF_Status, TF_DeleteStatus> status(TF_NewStatus());
  function(context, args..., status.get());
  TF_OpKernelContext_Failure(context, status.get());
}

TEST_F(KernelVariables, AreUpdatedByACallback) {
  DefineOp("AddTimesTen", {"variable: resource", "value: float"}, {});
  DefineKernel("AddTimesTen", [](void*, TF_OpKernelContext* context) {
    const auto update = [](TF_OpKernelContext*, TF_Tensor* variable, TF_Tensor* value, int factor) {
      Tensor(variable).values<float>()[0] += static_cast<float>(factor) * Values(Tensor(value))[0];
    };
    CallOrFail(TF_AssignUpdateVariable, context, 0, 1, 10, 0, nullptr, update);
  });
  const Variable variable(Context(), Vector({1}));
  const auto add = [&](const Floats& values) {
    Op(variable.context(), "AddTimesTen").Input(variable.handle()).Input(Vector(values)).RunAll(0);
  };
  add({2});
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "cannot be updated", [&] { add({1, 2}); }));
  EXPECT_EQ(Values(variable.Read()), Floats{21});
}

TEST_F(KernelVariables, AreAssignedThroughAForwardedReference) {
  DefineOp("ForwardRef", {"ref: Ref(float)"}, {"same: Ref(float)"});
  DefineKernel("ForwardRef", [](void*, TF_OpKernelContext* context) {
    EXPECT_TRUE(Call(TF_IsRefInput, context, 0));
    TF_OpKernelContext_ForwardRefInputToRefOutput(context, 0, 0);
  });
  DefineOp("AssignRef", {"ref: Ref(float)", "value: float"}, {"same: Ref(float)"});
  DefineKernel("AssignRef", [](void*, TF_OpKernelContext* context) {
    CallOrFail(TF_AssignRefVariable, context, 0, 0, 1, true, true, nullptr);
  });
  const TF_Output variable = Add(graph_, "VariableV2", "variable", {}, [](auto* node) {
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    TF_SetAttrShape(node, "shape", nullptr, -1);
  });
  const TF_Output x = Placeholder(graph_, "x", {-1});
  const TF_Output assigned =
      Add(graph_, "AssignRef", "assigned", {Add(graph_, "ForwardRef", "forwarded", {variable}), x});
  EXPECT_EQ(Fetch(assigned, {{x, Vector({1, 2}).get()}}), (Floats{1, 2}));
  Fetch(assigned, {{x, Vector({3}).get()}});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "has the shape [2]"));
  EXPECT_EQ(Fetch(variable), (Floats{1, 2}));
}

TEST_F(KernelVariables, ATemporaryOneIsNewInEachRun) {
  static TF_StringView name{"scratch", 7};
  DefineOp("MakeTemporary", {}, {"ref: Ref(float)"});
  DefineKernel("MakeTemporary", [](void*, TF_OpKernelContext* context) {
    Call(TF_TemporaryVariable, context, TF_FLOAT, Shape{2}.data(), 1, &name, nullptr);
  });
  DefineOp("EndTemporary", {"ref: Ref(float)"}, {"value: float"});
  DefineKernel("EndTemporary", [](void*, TF_OpKernelContext* context) {
    Call(TF_DestroyTemporaryVariable, context, 0, &name);
  });
  const TF_Output x = Placeholder(graph_, "x", {2});
  const TF_Output sum = Add(graph_, "AssignAdd", "sum", {Add(graph_, "MakeTemporary", "made"), x});
  const TF_Output value = Add(graph_, "EndTemporary", "value", {sum});
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(Fetch(value, {{x, Vector({1, 2}).get()}}), (Floats{1, 2}));
}

TEST(KernelVariants, TensorListsAreAddedAndZeroed) {
  DefineOp("AddLists", {"a: variant", "b: variant"}, {"sum: variant"});
  DefineKernel("AddLists",
               [](void*, TF_OpKernelContext* context) { Call(TF_AddNVariant, context, nullptr); });
  DefineOp("ZeroList", {"list: variant"}, {"zeros: variant"});
  DefineKernel("ZeroList", [](void*, TF_OpKernelContext* context) {
    Call(TF_ZerosLikeVariant, context, nullptr);
  });
  const Context context;
  const Tensor scalar_shape = Tensor::Zeros(TF_INT32, {0});
  const auto stacked = [&](const Handle& list) {
    return Values(Op(context, "TensorListStack")
                      .Input(list)
                      .Input(scalar_shape)
                      .Attr("element_dtype", TF_FLOAT)
                      .Run());
  };
  const Handle list = Apply(context, "TensorListFromTensor", {Vector({1, 2}), scalar_shape});
  EXPECT_EQ(stacked(Apply(context, "AddLists", {list, list})), (Floats{2, 4}));
  EXPECT_EQ(stacked(Apply(context, "ZeroList", {list})), (Floats{0, 0}));
}

}  // namespace
}  // namespace anabranch
