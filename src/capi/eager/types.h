// What the opaque types of tensorflow/c/eager/ are.
#pragma once

#include <memory>

#include "base/fork.h"
#include "capi/common/values.h"
#include "format/proto/messages.h"
#include "runtime/eager/context.h"
#include "tensorflow/c/eager/c_api_experimental.h"

namespace ab::remote {
class Cluster;
}

struct TFE_ContextOptions {
  ab::Config config;
  bool is_async = false;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

struct TFE_Context : ab::Context {
  TFE_Context(const ab::Config& config, bool is_async, TFE_ContextDevicePlacementPolicy policy)
      : Context(config, is_async, ab::FileAccess::OfHost()), default_policy(policy) {}

  const TFE_ContextDevicePlacementPolicy default_policy;
  ab::PerThread<TFE_ContextDevicePlacementPolicy> thread_policies;

  std::atomic<bool> logs_placement{false};
  std::atomic<bool> is_tracing{false};
  ab::Mutex trace_mutex;
  std::vector<ab::StepTime> trace;

  std::once_flag cluster_made;
  std::shared_ptr<ab::remote::Cluster> cluster;  // Made on first use.
};

struct TFE_CancellationManager {
  std::shared_ptr<ab::Cancellation> cancellation = std::make_shared<ab::Cancellation>();
};

namespace ab::capi {

// A TFE_TensorHandle is a Handle, and holds one reference to it.
inline Handle& Unwrap(TFE_TensorHandle* handle) {
  return NotNull(reinterpret_cast<Handle*>(handle), "a tensor handle");
}
inline TFE_TensorHandle* Lend(Handle& handle) {
  return reinterpret_cast<TFE_TensorHandle*>(&handle);
}
inline TFE_TensorHandle* Wrap(HandlePtr handle) { return Lend(*handle.release()); }

inline Handles UnwrapAll(TFE_TensorHandle* const* handles, int count) {
  Handles all;
  for (TFE_TensorHandle* handle : Items(handles, count)) all.push_back(HandlePtr(Unwrap(handle)));
  return all;
}

// A TFE_Op is an Operation, so that a custom device can be shown one that the library made.
inline Operation& Unwrap(const TFE_Op* op) {
  return NotNull(reinterpret_cast<Operation*>(const_cast<TFE_Op*>(op)), "the op");
}
inline const TFE_Op* Lend(const Operation& op) { return reinterpret_cast<const TFE_Op*>(&op); }

inline Context& Unwrap(TFE_Context* context) { return NotNull(context, "the context"); }
// Every Context is made by TFE_NewContext.
inline TFE_Context* Lend(Context& context) { return static_cast<TFE_Context*>(&context); }

// Hands `handles` to the client, whose array has room for them.
inline void Give(Handles handles, TFE_TensorHandle** outputs, int* count) {
  *count = 0;
  for (Handle* handle : handles.release()) outputs[(*count)++] = Lend(*handle);
}

// The `data` of a handle from TFE_NewCustomDeviceTensorHandle. Throws for any other.
void* ClientDataOf(const Handle& handle);

}  // namespace ab::capi
