#include <thread>

#include "api/helpers.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::CallForText;
using detail::Owned;

TEST(EagerContext, KeepsFunctionsUntilTheyAreRemoved) {
  using proto::Bytes;
  const auto argument = [](const char* name) { return Bytes(1, name) + proto::Int(3, TF_FLOAT); };
  const std::string definition =
      Bytes(1, Bytes(1, "negate") + Bytes(2, argument("x")) + Bytes(3, argument("y"))) +
      Bytes(3, Bytes(1, "n") + Bytes(2, "Neg") + Bytes(3, "x") +
                   proto::Attr(5, "T", proto::Int(6, TF_FLOAT))) +
      Bytes(4, Bytes(1, "y") + Bytes(2, "n:y:0"));
  const Context context;
  Call(TFE_ContextAddFunctionDef, context.get(), definition.data(), definition.size());
  EXPECT_EQ(TFE_ContextHasFunction(context.get(), "negate"), 1);
  EXPECT_EQ(Values(Apply(context, "negate", {Vector({2})})), Floats{-2});
  TFE_ContextClearCaches(context.get());
  EXPECT_EQ(Values(Apply(context, "negate", {Vector({3})})), Floats{-3});
  EXPECT_EQ(CallForText(TFE_ContextGetFunctionDef, context.get(), "negate"), definition);
  EXPECT_EQ(CallForText(TFE_ContextGetGraphDebugInfo, context.get(), "negate"), "");
  const Owned<TF_Function, TF_DeleteFunction> function(
      Call(TFE_ContextGetFunction, context.get(), "negate"));

  Call(TFE_ContextRemoveFunction, context.get(), "negate");
  EXPECT_EQ(TFE_ContextHasFunction(context.get(), "negate"), 0);
  for (const auto get : {TFE_ContextGetFunctionDef, TFE_ContextGetGraphDebugInfo})
    EXPECT_TRUE(Fails(TF_NOT_FOUND, "negate", [&] { CallForText(get, context.get(), "negate"); }));
  EXPECT_EQ(CallForText(TF_FunctionToFunctionDef, function.get()), definition);
}

TEST(EagerContext, RecordsOpsWhileItIsAskedTo) {
  for (const auto& [enable, disable] :
       {std::pair(&TFE_ContextEnableRunMetadata, &TFE_ContextDisableRunMetadata),
        std::pair(&TFE_ContextEnableGraphCollection, &TFE_ContextDisableGraphCollection)}) {
    const Context context;
    const auto recorded = [&] { return CallForText(TFE_GetExecutedOpNames, context.get()); };
    const Handle x = Apply(context, "Abs", {Vector({1})});
    enable(context.get());
    Apply(context, "Exp", {Apply(context, "Neg", {x})});
    EXPECT_EQ(recorded(), "Neg, Exp");
    EXPECT_TRUE(proto::Has(CallForText(TFE_ContextExportRunMetadata, context.get()),
                           proto::Bytes(1, "Exp")));
    EXPECT_EQ(recorded(), "");
    disable(context.get());
    Apply(context, "Neg", {x});
    EXPECT_EQ(recorded(), "");
  }
}

TEST(EagerContext, AThreadMayHaveItsOwnPlacementPolicy) {
  const Owned<TFE_ContextOptions, TFE_DeleteContextOptions> options(TFE_NewContextOptions());
  TFE_ContextOptionsSetDevicePlacementPolicy(options.get(), TFE_DEVICE_PLACEMENT_WARN);
  const Owned<TFE_Context, TFE_DeleteContext> context(Call(TFE_NewContext, options.get()));
  TFE_ContextSetThreadLocalDevicePlacementPolicy(context.get(), TFE_DEVICE_PLACEMENT_EXPLICIT);
  EXPECT_EQ(TFE_ContextGetDevicePlacementPolicy(context.get()), TFE_DEVICE_PLACEMENT_EXPLICIT);
  std::thread([&] {
    EXPECT_EQ(TFE_ContextGetDevicePlacementPolicy(context.get()), TFE_DEVICE_PLACEMENT_WARN);
  }).join();
}

TEST(EagerContext, SoftPlacementFallsBackToTheHost) {
  const Context context;
  const auto place = [&] { return Constant(context, Vector({1}), "GPU:0").device(); };
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "GPU:0", place));
  Call(TFE_ContextSetSoftDevicePlacement, context.get(), 1);
  const Owned<TF_Buffer, TF_DeleteBuffer> host(TF_NewBuffer());
  TFE_HostAddressSpace(context.get(), host.get());
  EXPECT_EQ(place(),
            std::string(static_cast<const char*>(host->data), host->length) + "/device:CPU:0");
}

TEST(EagerContext, GivesTheExecutorOfItsThread) {
  for (const bool is_async : {false, true}) {
    const Context context({.is_async = is_async});
    const Owned<TFE_Executor, TFE_DeleteExecutor> executor(
        TFE_ContextGetExecutorForThread(context.get()));
    EXPECT_EQ(TFE_ExecutorIsAsync(executor.get()), is_async);
  }
}

TEST(EagerContext, OtherRuntimesAndStepsChangeNothing) {
  const Owned<TFE_ContextOptions, TFE_DeleteContextOptions> options(TFE_NewContextOptions());
  TFE_ContextOptionsSetTfrt(options.get(), true);
  const Owned<TFE_Context, TFE_DeleteContext> made(Call(TFE_NewContext, options.get()));
  EXPECT_NE(made, nullptr);

  const Context context;
  Call(TFE_ContextSetJitCompileRewrite, context.get(), 1);
  Call(TFE_ContextSetRunEagerOpAsFunction, context.get(), 1);
  TFE_ContextStartStep(context.get());
  const Variable variable(context, Vector({4}));
  TFE_ContextEndStep(context.get());
  EXPECT_EQ(Values(Apply(context, "Sqrt", {variable.Read()})), Floats{2});
}

TEST(CancellationManager, IsCancellingWhileItsCallbacksRun) {
  struct Listener {
    TFE_CancellationManager* manager;
    std::vector<bool> was_cancelling{};
  };
  const Cancellation cancellation;
  TFE_CancellationManager* manager = cancellation.get();
  Listener listener{manager};
  const TFE_CancelCallback callback{
      [](void* self) {
        auto& called = *static_cast<Listener*>(self);
        called.was_cancelling.push_back(TFE_CancellationManagerIsCancelling(called.manager));
      },
      &listener};
  const TFE_CancellationToken kept = TFE_CancellationManagerGetToken(manager);
  const TFE_CancellationToken dropped = TFE_CancellationManagerGetToken(manager);
  for (const TFE_CancellationToken token : {kept, dropped})
    EXPECT_TRUE(TFE_CancellationManagerRegisterCallback(manager, token, &callback, ""));
  EXPECT_TRUE(TFE_CancellationManagerTryDeregisterCallback(manager, dropped));
  EXPECT_FALSE(TFE_CancellationManagerIsCancelling(manager));
  cancellation.Cancel();
  EXPECT_EQ(listener.was_cancelling, std::vector{true});
  EXPECT_FALSE(TFE_CancellationManagerIsCancelling(manager));
  EXPECT_FALSE(TFE_CancellationManagerTryDeregisterCallback(manager, kept));
}

}  // namespace
}  // namespace anabranch
