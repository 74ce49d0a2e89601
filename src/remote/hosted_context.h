#pragma once

#include <chrono>
#include <map>
#include <set>

#include "remote/protocol.h"
#include "runtime/eager/context.h"

namespace ab::remote {

// One client's context on a server, with the tensors that the client holds handles to.
class HostedContext {
 public:
  using Cancelled = std::function<bool()>;

  HostedContext(const Config& config, std::string task, FileAccess files)
      : context_(config, false, std::move(files)), task_(std::move(task)) {}

  wire::EnqueueResponse Enqueue(const wire::EnqueueRequest& request, const Cancelled& is_cancelled);
  // `numbers`, unless empty, are what the client calls the outputs.
  wire::Outputs Execute(const wire::Operation& message, std::span<const int> numbers,
                        const Cancelled& is_cancelled);
  // Returns when the ops that the client has cancelled have ended.
  void AwaitCancelled();
  // Cancels the ops that are running.
  void Close() { is_closed_ = true; }

  Resources& shared_resources() { return context_.shared_resources(); }

 private:
  using HandleId = std::pair<int64_t, int>;

  const DeviceName& LocalDevice(const std::string& name) const;
  HandlePtr InputOf(const wire::Operation::Input& input);
  Handles Run(Operation& operation, const Cancelled& is_cancelled);
  void StoreTensor(const HandleId& id, HandlePtr tensor);
  void Register(const std::string& function_def);

  Context context_;
  const std::string task_;
  std::atomic<bool> is_closed_{false};
  std::mutex mutex_;
  std::condition_variable ended_;
  std::map<HandleId, HandlePtr> tensors_;
  std::set<const Cancellation*> running_;
};

}  // namespace ab::remote
