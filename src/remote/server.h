#pragma once

#include <condition_variable>
#include <thread>

#include "format/proto/server_def.h"
#include "parallel/rendezvous.h"
#include "remote/hosted_context.h"
#include "remote/leader.h"

namespace ab::remote {

// One task of a cluster. It runs what clients send, with TensorFlow's protocol.
class Server {
 public:
  // It listens on every interface, unless its address in the cluster is a loopback one or the
  // settings name a host. Throws FAILED_PRECONDITION if others could then reach it, unless the
  // settings have TLS or allow doing without.
  Server(ServerDef cluster, Settings settings);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { Stop(); }

  void Start();
  void Stop();
  // Waits until it is stopped.
  void Join();

  const std::string& target() const { return target_; }
  const std::shared_ptr<Leader>& leader() const { return leader_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Client {
    std::shared_ptr<HostedContext> context;
    uint64_t view_id;
    std::chrono::seconds keep_alive;  // Zero: for ever.
    Clock::time_point last_heard;
  };

  std::vector<Method> Methods();
  wire::Devices Devices() const;
  wire::CreateContextResponse CreateContext(const wire::CreateContextRequest& request);
  void Attach(HostedContext& context, const std::string& server_def, uint64_t id) const;
  Client RenewLease(uint64_t id);
  void CloseContexts(FunctionRef<bool(uint64_t, const Client&)> is_chosen);
  void CloseSilentContexts();
  wire::TensorResponse RecvTensor(const wire::RecvTensorRequest& request, Environment environment);

  const ServerDef cluster_;
  const Settings settings_;
  const uint64_t incarnation_ = RandomId();
  const std::shared_ptr<Leader> leader_;
  // TensorFlow asks for a tensor without naming a context, so all of them send here.
  const std::shared_ptr<Rendezvous> rendezvous_ = std::make_shared<Rendezvous>();
  std::string address_;  // As the cluster knows it.
  std::string listen_address_;
  std::string target_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Client> clients_;
  bool is_stopped_ = false;
  std::unique_ptr<Listener> listener_;
  std::thread reaper_;
};

}  // namespace ab::remote
