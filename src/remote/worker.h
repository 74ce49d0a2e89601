// Another task, as a client sees it.
#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "base/cancellation.h"
#include "format/proto/server_def.h"
#include "graph/function_library.h"
#include "remote/flow.h"

namespace ab::remote {

// How the functions that a client exports are named. No name is used twice.
inline constexpr std::string_view kExportedPrefix = "anabranch_function_";

// The client's context in one life of the worker's process. Tensors last no longer than it does.
struct Tenancy {
  std::mutex mutex;
  std::vector<std::pair<int64_t, int>>
      dropped;  // Ops whose outputs are to be freed, with their count.
  // The worker has them.
  std::map<std::string, std::weak_ptr<const Function>> registered;

  // Asks the worker to free the tensors and the exported functions that are gone here.
  void MoveDropsTo(wire::EnqueueRequest& request);
};

// It watches over the worker, and makes a new tenancy after a restart. Any thread may use it.
class Worker {
 public:
  struct Terms {
    ServerDef cluster;
    uint64_t context_id;
    int keep_alive_seconds;
    Settings settings;
  };

  // Waits up to `seconds` for the worker to come up.
  Worker(const std::string& task, Terms terms, double seconds, bool clears_others);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { Close(); }

  // Ends the client's context there. Every use fails from now on.
  void Close();
  // Tells it of a changed cluster, in which it has kept its address.
  void Update(const ServerDef& cluster);

  // After a failure, this first finds out what has become of the worker, and throws if it is away.
  std::shared_ptr<Tenancy> tenancy();
  bool IsAlive();
  void NoteFailure() { is_suspect_ = true; }

  // A flow that nothing else uses, and the way to give it back.
  std::shared_ptr<Flow> TakeFlow();
  void ReturnFlow(std::shared_ptr<Flow> flow);

  // Returns when the ops that were cancelled have ended there, if it can tell.
  void AwaitCancelled();
  void SendDrops();

  const std::string& task() const { return task_; }
  uint64_t context_id() const { return context_id_; }
  const std::vector<std::string>& devices() const { return devices_; }

 private:
  std::shared_ptr<const Peer> peer();
  wire::ContextRequest AboutContext() const;
  wire::Devices CreateContext(const Peer& peer, double seconds, bool clears_others);
  void Reconnect();
  void BreakFlows(const Error& reason);
  void Watch();

  const std::string task_;
  const uint64_t context_id_;
  const double timeout_seconds_;
  std::vector<std::string> devices_;
  std::atomic<bool> is_suspect_{false};
  std::atomic<uint64_t> view_id_{0};

  std::mutex connecting_;
  Terms terms_;  // Under `connecting_`.

  std::mutex mutex_;
  std::condition_variable closing_;
  Cancellation closed_;
  std::shared_ptr<const Peer> peer_;
  std::shared_ptr<Tenancy> tenancy_ = std::make_shared<Tenancy>();
  std::vector<std::weak_ptr<Flow>> flows_;
  std::vector<std::shared_ptr<Flow>> idle_;
  std::thread watcher_;
};

}  // namespace ab::remote
