// tensorflow/c/eager/: contexts, executors and cancellation.
#include "base/text.h"
#include "capi/eager/types.h"
#include "capi/graph/types.h"
#include "runtime/eager/op_cache.h"

using namespace ab;
using namespace ab::capi;

struct TFE_Executor {
  std::shared_ptr<OpQueue> queue;
};

namespace {

constexpr std::string_view kLocalTask = "/job:localhost/replica:0/task:0";

}  // namespace

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }

void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t length,
                                 TF_Status* status) {
  Guard(status, [&] { MergeConfig(BytesOf(proto, length), NotNull(options, "`options`").config); });
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable) {
  options->is_async = enable != 0;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy) {
  options->policy = policy;
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Guard(status, [&] {
    const TFE_ContextOptions chosen = options == nullptr ? TFE_ContextOptions() : *options;
    return new TFE_Context(chosen.config, chosen.is_async, chosen.policy);
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return Guard(status, [&] {
    auto list = std::make_unique<TF_DeviceList>();
    Unwrap(context).AddAccelerators();
    for (const Context::Device& device : Unwrap(context).devices()) {
      if (device.custom == nullptr) list->devices.push_back(device.name);
    }
    return list.release();
  });
}

void TFE_SetLogicalCpuDevices(TFE_Context* context, int count, const char* prefix,
                              TF_Status* status) {
  Guard(status, [&] {
    Require(DeviceName::Of(Text(prefix)).Matches(DeviceName::Host()),
            "logical devices can be added only to {}, not to '{}'", kLocalTask, Text(prefix));
    Require(count > 0, "the number of CPU devices must be positive, not {}", count);
    Unwrap(context).AddCpus(count);
  });
}

void TFE_ContextSetSoftDevicePlacement(TFE_Context* context, unsigned char enable,
                                       TF_Status* status) {
  Guard(status, [&] { Unwrap(context).set_soft_placement(enable != 0); });
}

void TFE_HostAddressSpace(TFE_Context* /*context*/, TF_Buffer* name) {
  Guard(nullptr, [&] { Fill(name, kLocalTask); });
}

void TFE_ContextClearCaches(TFE_Context* context) {
  Guard(nullptr, [&] { Unwrap(context).functions().ClearCaches(); });
  ClearThisThreadsOpCache();
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context,
                                                    TFE_ContextDevicePlacementPolicy policy) {
  Guard(nullptr, [&] { context->thread_policies.Set(policy); });
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context) {
  return context->thread_policies.Get().value_or(context->default_policy);
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* definition, size_t size,
                               TF_Status* status) {
  Guard(status, [&] {
    const FunctionDef def = ParseFunctionDef(BytesOf(definition, size));
    Unwrap(context).functions().Add(std::make_shared<Function>(def));
  });
}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  Guard(status,
        [&] { Unwrap(context).functions().Add(NotNull(function, "the function").function); });
}

void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status) {
  Guard(status, [&] { Unwrap(context).functions().Remove(Text(name)); });
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  return Guard(nullptr, [&] { return Unwrap(context).functions().Find(Text(name)) ? 1 : 0; });
}

void TFE_ContextGetFunctionDef(TFE_Context* context, const char* name, TF_Buffer* function_def,
                               TF_Status* status) {
  Guard(status, [&] {
    Fill(function_def, Unwrap(context).functions().library().Get(Text(name))->bytes());
  });
}

TF_Function* TFE_ContextGetFunction(TFE_Context* context, const char* name, TF_Status* status) {
  return Guard(status, [&] {
    return new TF_Function{Unwrap(context).functions().library().Get(Text(name))};
  });
}

void TFE_ContextEnableRunMetadata(TFE_Context* context) { context->is_tracing = true; }

void TFE_ContextDisableRunMetadata(TFE_Context* context) {
  context->is_tracing = false;
  const std::lock_guard lock(context->trace_mutex);
  context->trace.clear();
}

void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* run_metadata,
                                  TF_Status* status) {
  Guard(status, [&] {
    Unwrap(context).QueueForThread()->Wait();
    const std::lock_guard lock(context->trace_mutex);
    Fill(run_metadata, SerializeRunMetadata(DeviceName::Host().text(), context->trace));
    context->trace.clear();
  });
}

void TFE_ContextEnableGraphCollection(TFE_Context* context) {
  TFE_ContextEnableRunMetadata(context);
}

void TFE_ContextDisableGraphCollection(TFE_Context* context) {
  TFE_ContextDisableRunMetadata(context);
}

void TFE_GetExecutedOpNames(TFE_Context* context, TF_Buffer* names, TF_Status* status) {
  Guard(status, [&] {
    const std::lock_guard lock(NotNull(context, "the context").trace_mutex);
    std::vector<std::string_view> ops;
    for (const StepTime& step : context->trace) ops.push_back(step.op);
    Fill(names, Join(ops));
  });
}

void TFE_ContextSetLogDevicePlacement(TFE_Context* context, unsigned char enable,
                                      TF_Status* status) {
  Guard(status, [&] { NotNull(context, "the context").logs_placement = enable != 0; });
}

void TFE_ContextGetGraphDebugInfo(TFE_Context* context, const char* function, TF_Buffer* info,
                                  TF_Status* status) {
  Guard(status, [&] {
    if (!Unwrap(context).functions().Find(Text(function)))
      throw NotFound("there is no function '{}'", Text(function));
    Fill(info, "");
  });
}

void TFE_ContextOptionsSetTfrt(TFE_ContextOptions* /*options*/, bool /*use_tfrt*/) {}

void TFE_ContextSetRunEagerOpAsFunction(TFE_Context* /*context*/, unsigned char /*enable*/,
                                        TF_Status* status) {
  ReportSuccess(status);
}

void TFE_ContextSetJitCompileRewrite(TFE_Context* /*context*/, unsigned char /*enable*/,
                                     TF_Status* status) {
  ReportSuccess(status);
}

void TFE_ContextStartStep(TFE_Context* /*context*/) {}

void TFE_ContextEndStep(TFE_Context* /*context*/) {}

TFE_Executor* TFE_NewExecutor(bool is_async, bool /*enable_streaming_enqueue*/, int most_pending) {
  return Guard(nullptr,
               [&] { return new TFE_Executor{std::make_shared<OpQueue>(is_async, most_pending)}; });
}

void TFE_DeleteExecutor(TFE_Executor* executor) { delete executor; }

bool TFE_ExecutorIsAsync(TFE_Executor* executor) { return executor->queue->is_async(); }

void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor* executor, TF_Status* status) {
  Guard(status, [&] { NotNull(executor, "the executor").queue->Wait(); });
}

void TFE_ExecutorClearError(TFE_Executor* executor) {
  Guard(nullptr, [&] { executor->queue->ClearError(); });
}

void TFE_ContextSetExecutorForThread(TFE_Context* context, TFE_Executor* executor) {
  Guard(nullptr, [&] { context->SetQueueForThread(NotNull(executor, "the executor").queue); });
}

TFE_Executor* TFE_ContextGetExecutorForThread(TFE_Context* context) {
  return Guard(nullptr, [&] { return new TFE_Executor{context->QueueForThread()}; });
}

void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status) {
  Guard(status, [&] { Unwrap(context).WaitForAll(); });
}

TFE_CancellationManager* TFE_NewCancellationManager() {
  return Guard(nullptr, [] { return new TFE_CancellationManager; });
}

void TFE_DeleteCancellationManager(TFE_CancellationManager* manager) { delete manager; }

void TFE_CancellationManagerStartCancel(TFE_CancellationManager* manager) {
  Guard(nullptr, [&] { manager->cancellation->Cancel(); });
}

bool TFE_CancellationManagerIsCancelling(TFE_CancellationManager* manager) {
  return manager->cancellation->requested() && !manager->cancellation->finished();
}

bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager* manager) {
  return manager->cancellation->finished();
}

TFE_CancellationToken TFE_CancellationManagerGetToken(TFE_CancellationManager* manager) {
  return manager->cancellation->NewToken();
}

bool TFE_CancellationManagerRegisterCallback(TFE_CancellationManager* manager,
                                             TFE_CancellationToken token,
                                             const TFE_CancelCallback* callback,
                                             const char* /*callback_name*/) {
  return Guard(nullptr, [&] {
    return manager->cancellation->Register(token, [c = *callback] { c.callback(c.context); });
  });
}

bool TFE_CancellationManagerDeregisterCallback(TFE_CancellationManager* manager,
                                               TFE_CancellationToken token) {
  return manager->cancellation->Deregister(token);
}

bool TFE_CancellationManagerTryDeregisterCallback(TFE_CancellationManager* manager,
                                                  TFE_CancellationToken token) {
  return manager->cancellation->TryDeregister(token);
}
