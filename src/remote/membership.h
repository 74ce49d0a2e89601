#pragma once

#include <map>
#include <mutex>

#include "format/proto/server_def.h"
#include "framework/resources.h"
#include "remote/protocol.h"

namespace ab::remote {

class Leader;

// One context's place in a cluster: how its collectives, its _Recv ops and its coordination calls
// reach other tasks. Any thread may use it.
class Membership : public std::enable_shared_from_this<Membership> {
 public:
  // Contexts with one `context_id` meet each other. `own_leader` is this process's, if it serves.
  Membership(ServerDef cluster, Settings settings, uint64_t context_id,
             std::shared_ptr<Leader> own_leader)
      : cluster_(std::move(cluster)),
        settings_(std::move(settings)),
        context_id_(context_id),
        own_leader_(std::move(own_leader)) {}

  // Leads a context's meeting place and rendezvous here.
  void Attach(Resources& shared);

  wire::CoordinationResponse Coordinate(wire::CoordinationRequest request);
  // Throws unless the task answers in time.
  void CheckHealth(const std::string& task, double seconds);

  const ServerDef& cluster() const { return cluster_; }
  const Settings& settings() const { return settings_; }

 private:
  bool leads() const { return own_leader_ && cluster_.leader == cluster_.task; }
  const Peer& PeerOf(const std::string& task);

  const ServerDef cluster_;
  const Settings settings_;
  const uint64_t context_id_;
  const std::shared_ptr<Leader> own_leader_;
  std::mutex mutex_;
  std::map<std::string, Peer> peers_;
};

}  // namespace ab::remote
