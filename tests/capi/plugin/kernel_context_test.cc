#include <algorithm>
#include <thread>

#include "capi/fixture.h"
#include "capi/plugin/define.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::CallForText;

TEST(KernelContext, DescribesTheInputsAndOutputs) {
  DefineOp("Arguments", {"xs: N * float", "last: int32"}, {"copy: int32"}, {"N: int"});
  DefineKernel("Arguments", [](void*, TF_OpKernelContext* context) {
    EXPECT_EQ(TF_NumInputs(context), 3);
    EXPECT_EQ(TF_NumOutputs(context), 1);
    EXPECT_EQ(TF_InputDatatype(context, 1), TF_FLOAT);
    EXPECT_EQ(TF_InputDatatype(context, 2), TF_INT32);
    EXPECT_EQ(TF_ExpectedOutputDataType(context, 0), TF_INT32);
    EXPECT_EQ(TextOf(TF_GetOpKernelRequestedInput(context, 1)), "xs");
    EXPECT_EQ(TextOf(TF_GetOpKernelRequestedInput(context, 2)), "last");
    EXPECT_FALSE(Call(TF_IsRefInput, context, 0));
    for (const auto is_on_host : {TF_IsHostMemoryInput, TF_IsHostMemoryOutput}) {
      EXPECT_TRUE(Call(is_on_host, context, 0));
      EXPECT_TRUE(Fails(TF_OUT_OF_RANGE, "3", [&] { Call(is_on_host, context, 3); }));
    }
    const auto range_of = [&](const char* name) {
      return Call([&](TF_Status* status) {
        TF_InputRange_Args range{sizeof(range), nullptr, 0, 0, status};
        TF_InputRange(context, name, &range);
        return std::pair(range.start, range.stop);
      });
    };
    EXPECT_EQ(range_of("xs"), std::pair(0, 2));
    EXPECT_EQ(range_of("last"), std::pair(2, 3));
    EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "absent", [&] { range_of("absent"); }));
    TF_Tensor* input = nullptr;
    EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "is a list",
                      [&] { Call(TF_GetInputByName, context, "xs", &input); }));
    Call(TF_GetInputByName, context, "last", &input);
    Give(context, Tensor(input));
  });
  Op op(Context(), "Arguments");
  EXPECT_EQ(op.InputList({Vector({1}), Vector({2})}).Input(Tensor::Scalar(7)).Run().Resolve(),
            Tensor::Scalar(7));
}

TEST(KernelContext, AllocatesOutputsAndScratchWithoutTouchingAnInput) {
  DefineOp("Allocate", {"x: float"}, {"y: float"});
  DefineKernel("Allocate", [](void*, TF_OpKernelContext* context) {
    const int64_t size = 2;
    TF_AllocatorAttributes attributes{TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE, 1};
    const Tensor scratch(Call(TF_AllocateTemp, context, TF_INT64, &size, 1, &attributes));
    EXPECT_EQ(scratch.dtype(), TF_INT64);
    EXPECT_EQ(scratch.shape(), Shape{2});
    const auto output = [&] { return Tensor(Call(TF_GetMutableOutput, context, 0)); };
    EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "has not been set", output));
    const int candidate = 0;
    int forwarded = 0;
    Tensor(Call(TF_ForwardInputOrAllocateOutput, context, &candidate, 1, 0, &size, 1, &forwarded))
        .values<float>()[0] = 8;
    EXPECT_EQ(forwarded, -1);
    output().values<float>()[1] = 9;
  });
  const Tensor x = Vector({1, 2});
  EXPECT_EQ(Values(Apply(Context(), "Allocate", {x})), (Floats{8, 9}));
  EXPECT_EQ(Values(x), (Floats{1, 2}));
}

TEST(KernelContext, ReadsAnInputAndFillsAnOutput) {
  DefineOp("Backwards", {"x: float"}, {"y: float"});
  DefineKernel("Backwards", [](void*, TF_OpKernelContext* context) {
    TF_Tensor* input = nullptr;
    Call(TF_GetInput, context, 0, &input);
    const Floats x = Values(Tensor(input));
    const int64_t size = std::ssize(x);
    const Tensor y(Call(TF_AllocateOutput, context, 0, TF_FLOAT, &size, 1, size * sizeof(float)));
    std::ranges::reverse_copy(x, y.values<float>().begin());
  });
  EXPECT_EQ(Values(Apply(Context(), "Backwards", {Vector({1, 2, 3})})), (Floats{3, 2, 1}));
}

TEST(KernelContext, ARunWaitsForDeferredWork) {
  static std::thread worker;
  DefineOp("Deferred", {}, {"out: float"});
  DefineKernel("Deferred", [](void*, TF_OpKernelContext* context) {
    TF_IncNumDeferredOps(context);
    worker = std::thread([=] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      Give(context, Vector({7}));
      TF_DecNumDeferredOps(context);
    });
  });
  EXPECT_EQ(Values(Apply(Context(), "Deferred", {})), Floats{7});
  worker.join();
}

TEST(KernelContext, NamesTheVariableBehindAHandle) {
  DefineOp("Locate", {"variable: resource"}, {"proto: string"});
  DefineKernel("Locate", [](void*, TF_OpKernelContext* context) {
    Give(context, Tensor::Scalar(CallForText(TF_GetSerializedResourceHandleProto, context, 0)));
  });
  const Context context;
  Op variable(context, "VarHandleOp");
  variable.Attr("shared_name", "weights").Attr("dtype", TF_FLOAT).ShapeAttr("shape", {});
  EXPECT_EQ(Apply(context, "Locate", {variable.Run()}).Resolve().strings()[0],
            proto::Bytes(1, context.devices()[0]) + proto::Bytes(2, "localhost") +
                proto::Bytes(3, "weights"));
}

using KernelInASession = capi_test::Fixture;

TEST_F(KernelInASession, KnowsWhereItRuns) {
  static const std::string config = proto::Int(2, 1);
  DefineOp("Whereabouts", {}, {"version: float"});
  DefineKernel("Whereabouts", [](void*, TF_OpKernelContext* context) {
    EXPECT_EQ(TextOf(TF_GetOpKernelName(context)), "node");
    EXPECT_EQ(TextOf(TF_GetDeviceName(context)), "/job:localhost/replica:0/task:0/device:CPU:0");
    EXPECT_EQ(TextOf(TF_GetResourceMgrDefaultContainerName(context)), "localhost");
    EXPECT_EQ(TF_GetFrameId(context), 0);
    EXPECT_EQ(TF_GetIterId(context), 0);
    // Only a run that a cluster's client asks for is a numbered step.
    EXPECT_EQ(TF_StepId(context), -1);
    EXPECT_EQ(TF_GetStepId(context), -1);
    EXPECT_EQ(CallForText(TF_GetSerializedConfigProto, context), config);
    EXPECT_TRUE(proto::Has(CallForText(TF_GetSerializedFunctionDefLibrary, context),
                           proto::Bytes(1, "bystander")));
    Give(context, Vector({static_cast<float>(TF_GetGraphDefVersion(context))}));
  });
  const TF_Output x = Placeholder(graph_, "x");
  const capi_test::Function function(Call(TF_GraphToFunction, graph_.get(), "bystander", 0, -1,
                                          nullptr, 1, &x, 1, &x, nullptr, nullptr, nullptr));
  Call(TF_GraphCopyFunction, graph_.get(), function.get(), nullptr);
  const capi_test::SessionOptions options(TF_NewSessionOptions());
  Call(TF_SetConfig, options.get(), config.data(), config.size());
  session_ = Call(TF_NewSession, graph_.get(), options.get());
  EXPECT_EQ(Fetch(Add(graph_, "Whereabouts", "node")), Floats{2129});
}

}  // namespace
}  // namespace anabranch
